"""The contract that every family of encoders keeps, on tiny random configs."""

import json
from dataclasses import replace

import pytest
import torch
import transformers
from helpers import TINY, epochs_of, random_encoder, sample, sample_flags, saved, worker_cache

from aspectune import InputError
from aspectune.models.config import Config
from aspectune.models.encoder import describe, load_weights, resolve
from aspectune.models.infer import infer
from aspectune.models.tokens import tokenize
from aspectune.planning.memory import DoesNotFit, HeadSize, estimate, plan_micro_batches
from aspectune.spaces.defaults import full_space
from aspectune.spaces.dimensions import Choice
from aspectune.tasks import BUILT_IN_TASKS
from aspectune.tasks.values import Example
from aspectune.trainables.job import Run
from aspectune.trainables.probe import kept_bytes

RELATIVE = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_biased_input": False}
V3 = {**RELATIVE, "position_buckets": 16, "share_att_key": True, "norm_rel_ebd": "layer_norm"}
BASE = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072}
FAMILIES = {  # transformers' name for it, what a tiny one sets, what a base-size one sets, and the latter's length
    "BERT": ("bert", {}, {}, 512),
    "DistilBERT": ("distilbert", {"hidden_dim": 48}, {}, 512),
    "RoBERTa": ("roberta", {}, {"max_position_embeddings": 514}, 512),
    "XLM-R": ("xlm-roberta", {}, {"max_position_embeddings": 514, "vocab_size": 250002}, 512),
    "ELECTRA": ("electra", {}, BASE, 512),
    "DeBERTa": ("deberta", RELATIVE, RELATIVE, 512),
    "DeBERTa-v2": ("deberta-v2", {**RELATIVE, "conv_kernel_size": 3}, BASE | RELATIVE, 512),
    "DeBERTa-v3": ("deberta-v2", V3, BASE | V3, 512),
    "MPNet": ("mpnet", {}, {"max_position_embeddings": 514}, 512),
    "ALBERT": ("albert", {}, BASE, 512),
    "ModernBERT": ("modernbert", {}, {}, 8192),
    "EuroBERT": ("eurobert", {}, {}, 8192),
    "XLNet": ("xlnet", {"d_head": 16, "d_inner": 48}, {"d_model": 768, "n_layer": 12, "n_head": 12}, 512),
    "GPT-2": ("gpt2", {}, {}, 1024),
    "Llama": ("llama", {}, BASE, 2048),
}


@pytest.fixture(scope="module", params=FAMILIES)
def encoder(request, tokenizer, tmp_path_factory):
    kind, sizes, *_ = FAMILIES[request.param]
    return random_encoder(tmp_path_factory.mktemp(kind), tokenizer, kind, **sizes)


def small(encoder, task="aspects", **options):
    return worker_cache(encoder, task, sample("train")[:32], sample("dev")[:8], **options)


@pytest.mark.parametrize(("task", "precision"), [("opinions", "fp32"), ("pair-polarity", "bf16")])
def test_it_trains_and_reloads_to_the_same_output(encoder, tmp_path, task, precision):
    cache = small(encoder, task, precision=precision)
    epochs = epochs_of(cache, Config(model=encoder.name, learning_rate=3e-3, batch_size=16, epochs=2), tmp_path)
    assert epochs[1].loss < epochs[0].loss
    assert saved(tmp_path).evaluate(cache.job.data.dev) == max(epochs, key=lambda epoch: epoch.dev["f1"]).dev


def test_a_texts_output_does_not_depend_on_its_batch(encoder):
    cache, config = small(encoder), Config(model=encoder.name)
    network, rows = cache.new_network(Run(config, 1)), cache.dev_examples(config)
    for together, alone in zip(infer(network, rows)[0], (infer(network, [row])[0][0] for row in rows), strict=True):
        assert together.probabilities == pytest.approx(alone.probabilities, abs=1e-5)


@pytest.mark.parametrize("rate", [0, 0.3])
def test_dropout_acts_within_the_encoder(encoder, rate):
    network = small(encoder).new_network(Run(Config(model=encoder.name, dropout=rate), 1)).train()
    first, second = (network.encoder(input_ids=torch.arange(200, 216)[None]).last_hidden_state for _ in range(2))
    assert torch.equal(first, second) == (rate == 0)


def test_cls_pooling_sees_the_whole_text(encoder, tokenizer):
    network = small(encoder).new_network(Run(Config(model=encoder.name, pooling="cls"), 1)).eval()
    good, bad = (network(rows)[0] for rows in tokenize(tokenizer, [Example("It was good"), Example("It was bad")], 16))
    assert not torch.equal(good, bad)


def test_the_memory_plan_counts_on_checkpointing_only_where_it_saves(encoder):
    network = small(encoder).new_network(Run(Config(model=encoder.name), 1)).train()
    footprint = estimate(replace(encoder, layers=12), HeadSize(6), device="cpu", precision="fp32", distinct_ids=1000)
    limit = footprint.peak([512]) - 1
    if encoder.can_checkpoint:
        before = kept_bytes(network, "fp32", row_count=4, length=32, token_id=200)
        network.enable_checkpointing()
        assert kept_bytes(network, "fp32", row_count=4, length=32, token_id=200) < before / 2
        assert plan_micro_batches(footprint, limit, 512).footprint.checkpointing
    else:
        assert network.encoder.config.model_type in ("mpnet", "albert", "xlnet")
        with pytest.raises(DoesNotFit):
            plan_micro_batches(footprint, limit, 512)
        assert plan_micro_batches(footprint, 2 * limit, 512).after_failure([512]) is None


@pytest.mark.parametrize("family", FAMILIES)
def test_a_base_size_encoder_has_its_length_and_the_rates_for_its_size(tmp_path, family):
    kind, _, sizes, length = FAMILIES[family]
    transformers.AutoConfig.for_model(kind, **sizes).save_pretrained(tmp_path)
    encoder = describe(family, tmp_path)
    rates = full_space(BUILT_IN_TASKS["aspects"], encoder, Choice((512,)), {}, lambda _: 5000)["learning_rate"]
    assert (encoder.max_length, rates.low, rates.high) == (length, 2e-5, 1e-4)


def test_deberta_v3_loads_from_a_sentencepiece_model_alone(tokenizer, tmp_path):
    import sentencepiece

    random_encoder(tmp_path, tokenizer, "deberta-v2", **V3)
    (tmp_path / "tokenizer.json").unlink()
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": false, "vocab_type": "spm"}')
    pieces = {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
    with (tmp_path / "spm.model").open("wb") as model:
        texts = (document.text for document in sample("train"))
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=texts, model_writer=model, vocab_size=300, pad_id=0, unk_id=3, minloglevel=2, **pieces
        )
    cache = small(resolve(str(tmp_path)), "targets")
    (epoch,) = epochs_of(cache, Config(model=str(tmp_path), epochs=1), tmp_path / "model")
    assert len(set(cache.train_rows(Config(model=str(tmp_path)))[0].ids.tolist())) > 8
    assert saved(tmp_path / "model").evaluate(cache.job.data.dev) == epoch.dev


def test_deberta_version_1_is_refused_in_mixed_precision(cli, tokenizer, tmp_path):
    flags = sample_flags(model=random_encoder(tmp_path, tokenizer, "deberta").name)
    code, _, stderr = cli("plan", *flags, "--set=precision=bf16")
    assert (code, "DeBERTa version 1, which overflows in bf16" in stderr) == (2, True)


@pytest.mark.parametrize("kind", ["t5", "vit", "clip", "mamba", "rwkv", "yoso", "mra", "nobody-knows"])
def test_a_family_that_cannot_work_is_refused_by_name(tmp_path, kind):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": kind}))
    with pytest.raises(InputError, match=f"is of the family '{kind}', which"):
        resolve(str(tmp_path))


def test_an_early_bert_whose_config_names_no_family_is_a_bert(tokenizer, tmp_path):
    expected = random_encoder(tmp_path, tokenizer, "bert")
    config = json.loads((tmp_path / "config.json").read_text())
    del config["model_type"]
    (tmp_path / "config.json").write_text(json.dumps(config | {"architectures": ["BertForMaskedLM"]}))
    assert resolve(str(tmp_path)) == expected


def test_a_family_that_needs_more_than_text_is_refused_by_name(tokenizer, tmp_path):
    with pytest.raises(InputError, match="is of the family 'xmod', which cannot read a plain text"):
        random_encoder(tmp_path, tokenizer, "xmod")


@pytest.mark.parametrize("key", ["attn_implementation", "_attn_implementation"])
def test_no_kernel_comes_from_the_hub_even_if_the_config_asks(tokenizer, tmp_path, monkeypatch, key):
    random_encoder(tmp_path, tokenizer, "modernbert")
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {key: "kernels-community/flash-attn2"}))
    for name in ("kernelize", "lazy_import_flash_attention"):
        monkeypatch.setattr(f"transformers.modeling_utils.{name}", lambda *_, **__: pytest.fail("a kernel is fetched"))
    assert not load_weights(resolve(str(tmp_path)).folder).train().eval().use_kernels
    assert not load_weights(resolve(TINY).folder).use_kernels
