import itertools
import json
import shutil

import numpy as np
import pytest
import torch
from helpers import TINY, epochs_of, workshop
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

import aspectune
from aspectune import InputError
from aspectune.models.batching import fill, similar
from aspectune.models.encoder import load_weights, resolve
from aspectune.models.heads import ManyLabels, TokenCrf
from aspectune.models.network import Network
from aspectune.models.params import Params
from aspectune.models.tokens import tokenize
from aspectune.tasks.base import Example
from aspectune.tasks.targets import may_follow
from aspectune.tasks.words import find_words

descending = st.lists(st.integers(1, 512), max_size=40).map(lambda lengths: sorted(lengths, reverse=True))


def rows_of(tokenizer, texts, max_length=64):
    examples = [Example(text, find_words(text)) for text in texts]
    return [row for rows in tokenize(tokenizer, examples, max_length) for row in rows]


@given(descending)
def test_similar_groups_hold_each_example_once_and_waste_little(lengths):
    groups = [lengths[group] for group in similar(lengths)]
    assert list(itertools.chain(*groups)) == lengths
    assert all(len(group) * max(group) - sum(group) <= 96 for group in groups)


@given(descending, st.integers(1, 2000))
def test_filled_runs_are_as_long_as_the_limit_allows(lengths, tokens):
    runs = [lengths[run] for run in fill(lengths, lambda part: sum(part) <= tokens)]
    assert list(itertools.chain(*runs)) == lengths
    assert all(len(run) == 1 or sum(run) <= tokens for run in runs)
    assert all(sum(run) + following[0] > tokens for run, following in itertools.pairwise(runs))


@given(text=st.text("abz -,ü😊", max_size=120), max_length=st.integers(8, 40))
def test_each_word_is_tagged_once_at_the_piece_that_holds_its_start(tokenizer, text, max_length):
    rows, (whole,) = rows_of(tokenizer, [text], max_length), tokenizer([text]).encodings
    pieces = [whole.char_to_token(start) for start, _ in find_words(text)]
    tagged = [(row, word) for row in rows for word in row.words]
    assert all(len(row) <= max_length for row in rows)
    for piece, (row, word) in zip(pieces, tagged, strict=True):
        start, context = piece - word + 1, (max_length - 2) // 8
        assert row.ids.tolist() == [whole.ids[0], *whole.ids[start : start + len(row) - 2], whole.ids[-1]]
        assert word > min(context, piece - 1)
        assert len(row) - word - 1 > min(context, len(whole) - piece - 2)


@given(text=st.text("abz ,ü", min_size=1, max_size=120), max_length=st.integers(24, 60))
def test_pairs_are_what_the_tokenizer_makes_of_them(tokenizer, text, max_length):
    phrases = ["food, style options", "price"]
    (rows,) = tokenize(tokenizer, [Example(text, phrases=phrases)], max_length)
    expected = tokenizer([text] * 2, phrases, truncation="only_first", max_length=max_length).encodings
    for row, encoding in zip(rows, expected, strict=True):
        assert row.ids.tolist() == encoding.ids
        assert [0] * (len(row) - row.second) + [1] * row.second == encoding.type_ids


def test_a_text_and_a_phrase_are_tokenised_once_for_all_their_pairs(tokenizer):
    first, second = tokenize(tokenizer, [Example(text, phrases=["food", "price"]) for text in ("a b", "c")], 64)
    assert first[0].text is first[1].text
    assert first[1].tail is second[1].tail


def test_a_pair_gets_the_encoders_own_states(tiny, tokenizer):
    network = Network(load_weights(tiny.folder), "label", 2, Params(TINY)).eval()
    (rows,) = tokenize(tokenizer, [Example("Cold soup.", phrases=["food"])], 64)
    states = network.encoder(**tokenizer(["Cold soup."], ["food"], return_tensors="pt")).last_hidden_state
    torch.testing.assert_close(network(rows), network.head(states[:, 0]))


def test_a_crf_decodes_legally_across_windows(tiny, tokenizer):
    torch.manual_seed(0)
    network = Network(load_weights(tiny.folder), "tags", 7, Params(TINY, crf=True))
    network.head.linear.weight.data *= 100
    text = " ".join(tokenizer.convert_ids_to_tokens(range(3000, 3400)))
    (output,) = network.infer([rows_of(tokenizer, [text], 8)])
    assert len(output.tags) == len(find_words(text)) > len(set(output.tags)) > 3
    assert all(may_follow(*pair) for pair in itertools.pairwise([0, *output.tags]))


def test_a_special_token_in_a_text_stays_text(tokenizer):
    (row,) = rows_of(tokenizer, ["good [SEP] food"])
    assert list(row.ids).count(tokenizer.sep_token_id) == 1


def test_crf_loss_equals_brute_force_on_multi_piece_words(tiny, tokenizer):
    rows = rows_of(tokenizer, ["Verspätungen im Hauptbahnhof", "", "unappetising gnocchi"])
    targets = [[1, 2, 0], [], [0, 1]]
    assert np.diff(rows[0].words).max() > 1
    torch.manual_seed(0)
    network = Network(load_weights(tiny.folder), "tags", 3, Params(TINY, crf=True)).eval()
    crf, expected = network.head.crf, 0
    for row, target in zip(rows[::2], targets[::2], strict=True):
        states = network.encoder(torch.tensor(row.ids)[None].long()).last_hidden_state[0]
        emissions = network.head.linear(states[row.words])

        def score(path, emissions=emissions):
            moves = sum(crf.transitions[a, b] for a, b in itertools.pairwise(path))
            ends = crf.start_transitions[path[0]] + crf.end_transitions[path[-1]]
            return ends + moves + sum(emissions[word, tag] for word, tag in enumerate(path))

        paths = itertools.product(range(3), repeat=len(target))
        expected += torch.stack([score(path) for path in paths]).logsumexp(0) - score(target)
    assert network.head.loss(network(rows), targets).item() == pytest.approx(expected.item(), rel=1e-5)


def test_crf_loss_and_gradient_equal_pytorch_crfs():
    torch.manual_seed(0)
    head, logits, tags = TokenCrf(4, 21), (20 * torch.randn(2, 30, 21)).requires_grad_(), torch.randint(21, (2, 30))
    mask = torch.arange(30) < torch.tensor([[7], [30]])
    ours = head.loss(logits[mask], [tags[0, :7].tolist(), tags[1].tolist()])
    theirs = -head.crf(logits, tags, mask)
    torch.testing.assert_close(ours, theirs)
    inputs = [logits, *head.crf.parameters()]
    torch.testing.assert_close(*(torch.autograd.grad(loss, inputs) for loss in (ours, theirs)), atol=1e-3, rtol=1e-3)


def test_a_lone_label_is_weighed_against_its_absence():
    (head := ManyLabels(4, 1)).adapt([[0], [], [], []], prior=False, weighted=True)
    assert head.class_weights.tolist() == [3]


@torch.no_grad()
def test_crf_decodes_only_legal_sequences():
    torch.manual_seed(0)
    counts = [9, 0, 4, 1] * 10
    outputs = TokenCrf(4, 7).outputs(5 * torch.randn(sum(counts), 7), counts)
    assert [len(output.tags) for output in outputs] == counts
    assert all(may_follow(*pair) for output in outputs for pair in itertools.pairwise([0, *output.tags]))


@pytest.fixture(scope="module")
def model(tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    epochs_of(workshop(tiny, "targets"), Params(TINY, learning_rate=1e-3, batch_size=8, crf=True), out)
    return out


def test_every_text_gets_a_record_in_order(model):
    texts = ["😊 The pasta was wonderful.", "", " ", "soup " * 5000, "cut \ud83d"]
    predictor = aspectune.load(model)
    records = predictor.predict(texts)
    assert [record["text"] for record in records[:4]] == texts[:4]
    assert [texts[0][o["start"] : o["end"]] for o in records[0]["opinions"]] == ["pasta"]
    assert records[1] == {"id": 2, "text": "", "opinions": []}
    assert predictor.predict([""]) == [{"id": 1, "text": "", "opinions": []}]
    for wrong in ("one text", [None]):
        with pytest.raises(InputError):
            predictor.predict(wrong)


def test_a_saved_model_holds_only_json_and_safetensors(model):
    assert {path.suffix for path in model.iterdir()} == {".json", ".safetensors"}


@pytest.mark.parametrize("name", ["model.safetensors", "head.safetensors", "tokenizer.json", "aspectune.json"])
@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("{")])
def test_a_damaged_model_is_refused(model, tmp_path, name, damage):
    damage(shutil.copytree(model, tmp_path / "copy") / name)
    with pytest.raises(InputError, match="copy"):
        aspectune.load(tmp_path / "copy")


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "aspectune.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        aspectune.load(tmp_path)


@pytest.mark.parametrize(("missing", "message"), [("model.safetensors", "no weights"), ("tokenizer.json", "tokenizer")])
def test_an_incomplete_encoder_folder_is_refused(model, tmp_path, missing, message):
    (shutil.copytree(model, tmp_path / "copy") / missing).unlink()
    with pytest.raises(InputError, match=message):
        resolve(str(tmp_path / "copy"))


def test_weights_that_do_not_match_the_config_are_refused(model, tmp_path):
    path = shutil.copytree(model, tmp_path / "copy") / "model.safetensors"
    save_file({f"module.{name}": weight.clone() for name, weight in load_file(path).items()}, path)
    with pytest.raises(InputError, match="are not in its file"):
        resolve(str(path.parent))
    path.write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match="cannot be found or loaded"):
        resolve(str(path.parent))


def test_loading_a_model_runs_no_code_from_it(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    (copy / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((copy / "config.json").read_text())
    custom = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}}
    (copy / "config.json").write_text(json.dumps(config | custom))
    for load in (aspectune.load, resolve):
        with pytest.raises(InputError):
            load(str(copy))
    assert not (tmp_path / "ran").exists()
