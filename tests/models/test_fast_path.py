"""The fast path must compute what the encoder's own forward pass and a plain AdamW would."""

import copy

import pytest
import torch
from helpers import FAST_FAMILIES, TINY, epochs_of, random_encoder, saved, worker_cache

from aspectune.models import cpu
from aspectune.models.config import Config
from aspectune.models.dropout import keyed_dropout, token_keys
from aspectune.models.fast import linear
from aspectune.trainables import worker_cache as cache_module
from aspectune.trainables.job import Run
from aspectune.trainables.stepper import Stepper


def gradients(network):
    return {name: p.grad for name, p in network.named_parameters() if p.grad is not None}


@pytest.mark.parametrize("family", FAST_FAMILIES)
@pytest.mark.parametrize(("task", "pooling"), [("aspects", "mean"), ("targets", "cls"), ("pair-aspect", "cls")])
def test_packed_equals_plain(tokenizer, tmp_path, family, task, pooling):
    kind, sizes = FAST_FAMILIES[family]
    encoder = random_encoder(tmp_path, tokenizer, kind, initializer_range=0.2, **sizes)
    cache, config = worker_cache(encoder, task), Config(model=encoder.name, pooling=pooling, dropout=1e-9)
    fast, rows = cache.new_network(Run(config, 1)).train(), cache.train_rows(config)[:60]
    assert max(map(len, rows)) > 16  # beyond the local window, and in the distances that share a bucket
    plain = copy.deepcopy(fast)
    assert fast.fast_family
    plain.fast_family = None
    for network in (fast, plain):
        network.head.loss(network(rows)[0], cache.targets(config)[0][:60]).backward()
    torch.testing.assert_close(gradients(fast), gradients(plain), atol=1e-3, rtol=1e-4)
    torch.testing.assert_close(fast.eval()(rows), plain.eval()(rows))


@pytest.mark.parametrize("kind", ["albert", "deberta-v2"])  # this DeBERTa has no attention to distances
def test_other_architectures_take_the_plain_path(tokenizer, tmp_path, kind):
    encoder = random_encoder(tmp_path / "encoder", tokenizer, kind)
    cache = worker_cache(encoder, "targets")
    epochs = epochs_of(cache, Config(model=encoder.name, learning_rate=3e-3, epochs=2), tmp_path / "model")
    assert not encoder.has_fast_path
    assert epochs[1].loss < epochs[0].loss
    assert saved(tmp_path / "model").evaluate(cache.job.data.dev) == max(epochs, key=lambda e: e.dev["f1"]).dev


def test_training_only_the_seen_rows_equals_training_the_whole_embedding(tiny):
    cache, config = worker_cache(tiny), Config(model=TINY, learning_rate=1e-2, weight_decay=0.5, dropout=0)
    rows, tables = cache.train_rows(config), []
    for is_fast in (True, False):
        network = cache.new_network(Run(config, 1))
        network.fast_family = network.fast_family if is_fast else None
        stepper = Stepper(network, config, rows, cache.micro_batch_plan(network, config), "fp32")
        for group in stepper.optimizer.param_groups:
            group["eps"] = 1e-3  # so that Adam does not magnify rounding errors
        for step in range(3):
            stepper.step(
                rows[8 * step :][:8],
                [own[8 * step :][:8] for own in cache.targets(config)],
                rate_factor=1 - step / 3,
                seed=[step],
            )
            with stepper.paused():
                table = network.encoder.get_input_embeddings().weight.detach().clone()
        tables.append(table)
    torch.testing.assert_close(*tables, atol=1e-5, rtol=1e-4)
    assert not torch.allclose(
        tables[0][-1], cache.new_network(Run(config, 1)).encoder.get_input_embeddings().weight[-1]
    )


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch was built without oneDNN")
def test_onednn_equals_torchs_linear(monkeypatch):
    monkeypatch.setattr(cpu, "USE_ONEDNN", True)
    layer, values = torch.nn.Linear(24, 40), torch.randn(32, 24, requires_grad=True)
    results = [run(values).square().sum() for run in (layer, lambda v: linear.linear(v, layer))]
    found = [torch.autograd.grad(result, [values, *layer.parameters()]) for result in results]
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)


def test_dropout_masks_are_unbiased_and_independent():
    keys = token_keys(torch.arange(4000) // 40 * 7919, torch.arange(4000) % 40)
    first, second = (keyed_dropout(torch.ones(4000, 64), keys, site=site, rate=0.25) for site in (1, 2))
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert (first.mean(0) - 1).abs().max() < 0.05
    for a, b in ((first, second), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1])):
        assert ((a == 0) & (b == 0)).float().mean() == pytest.approx(0.25**2, abs=0.005)


def test_a_worker_tokenises_loads_and_measures_once(tiny, tmp_path, monkeypatch):
    calls = []
    for name in ("tokenize", "load_weights", "measure_memory"):
        real = getattr(cache_module, name)
        monkeypatch.setattr(
            cache_module, name, lambda *a, name=name, real=real, **k: calls.append(name) or real(*a, **k)
        )
    cache = worker_cache(tiny)
    for rate in (1e-3, 1e-4):
        epochs_of(cache, Config(model=TINY, learning_rate=rate, epochs=1), tmp_path)
    assert calls == ["tokenize", "tokenize", "load_weights", "measure_memory"]  # train and dev


def test_mixed_precision_learns(tiny, tmp_path):
    config = Config(model=TINY, learning_rate=1e-3, epochs=2)
    for precision in ("bf16", "fp16"):  # fp16 with its loss scaling, which is meant for GPUs
        losses = [e.loss for e in epochs_of(worker_cache(tiny, precision=precision), config, tmp_path)]
        assert losses == pytest.approx([e.loss for e in epochs_of(worker_cache(tiny), config, tmp_path)], rel=0.03)
    assert epochs_of(worker_cache(tiny, "targets", precision="bf16"), config.replace(crf=True), tmp_path)[1].loss < 3
