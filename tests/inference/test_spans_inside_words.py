"""Spans that begin or end inside a word, or inside a piece of the tokenizer; and texts in an unknown script."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest
from helpers import ROOT, SAMPLE, SMALLEST, TINY, epochs_of, sample, saved, worker_cache
from hypothesis import given
from hypothesis import strategies as st

import aspectune
from aspectune import Document, InputError, Opinion
from aspectune.data.read import read_labelled
from aspectune.inference.onnx import conversion
from aspectune.models.config import Config
from aspectune.models.encoder import resolve
from aspectune.models.tokens import tokenize
from aspectune.planning import encoder_choice, known_script
from aspectune.spaces.overrides import Override
from aspectune.spaces.sweep_file import load_spec
from aspectune.tasks import BUILT_IN_TASKS
from aspectune.tasks.values import Example
from aspectune.tasks.words import find_words, needs_characters
from aspectune.testing import perfect_output

CASES = ROOT / "tests" / "cases"
CHARACTERS = ["a", "ü", "e\u0301", "국", "수", "面", "条", "あ", "ก็", "อ", "ម្ហូ", "ប", "😊", "-", " "]


def spans_of(document):
    return sorted((opinion.start, opinion.end) for opinion in document.opinions)


@pytest.mark.parametrize("task", [BUILT_IN_TASKS["opinions"], BUILT_IN_TASKS["targets"]], ids=lambda task: task.name)
@given(characters=st.lists(st.sampled_from(CHARACTERS), min_size=1, max_size=12), data=st.data())
def test_any_spans_of_characters_survive_targets_and_decoding(task, characters, data):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(characters)))))
    opinions = [
        Opinion("food", "positive", len("".join(characters[:first])), len("".join(characters[:stop])))
        for first, stop in pairwise(cuts)
        if " " not in (characters[first], characters[stop - 1]) and data.draw(st.booleans())
    ]
    gold = Document(1, "".join(characters), opinions=opinions)
    schema = task.examples.schema([Document(0, "Zugfahrt", opinions=[Opinion("food", "positive", 0, 3)])], {})
    assert spans_of(task.decoder.decode(gold, perfect_output(task, gold, schema), schema)) == spans_of(gold)


@pytest.mark.parametrize(("task", "crf"), [("opinions", True), ("targets", False)])
def test_random_spans_inside_pieces_are_learnt_and_exported(tiny, tmp_path, monkeypatch, task, crf):
    chance, gold = random.Random(task), []
    words = ["breakfast", "restaurant", "waitress", "东京", "wonderful", "expensive", "location", "kitchen", "garden"]
    for number in range(12):
        text = " ".join(chance.sample(words, 2))
        first, last = sorted(chance.choices([index for index, character in enumerate(text) if character != " "], k=2))
        gold.append(Document(number, text, opinions=(Opinion("food", "positive", first, last + 1),)))
    gold = list({document.text: document for document in gold}.values())
    config = Config(model=TINY, learning_rate=1e-3, head_learning_rate=3e-2, epochs=60, dropout=0, crf=crf)
    epochs_of(worker_cache(tiny, task, train=gold, dev=gold), config, tmp_path / "torch")
    monkeypatch.setattr(conversion, "PRECISIONS", ("fp32",))
    exported = aspectune.export(tmp_path / "torch", tmp_path / "onnx", format="onnx").model
    for folder in (tmp_path / "torch", exported):
        predicted = aspectune.load(folder).predict([document.text for document in gold])
        assert [[(one["start"], one["end"]) for one in own["opinions"]] for own in predicted] == list(
            map(spans_of, gold)
        )
    assert saved(exported).metadata.schema.tags_characters


def test_characters_are_tagged_only_where_the_gold_needs_them():
    english = sample("train")
    slip = replace(english[0], opinions=(Opinion("food", "positive", 1, 2),))
    others = (read_labelled(CASES / f"span-inside-{name}.jsonl").documents for name in ("word", "piece"))
    assert list(map(needs_characters, (english, [*english, slip], *others))) == [False, False, True, True]


@pytest.mark.parametrize("invisible", ["\u00ad", "\u200b", "\u2060\ufeff"])
def test_an_invisible_character_does_not_split_a_word(tokenizer, invisible):
    texts = ["the soup and the waiter", f"the so{invisible}up and the wai{invisible}ter"]
    assert [texts[1][start:end].replace(invisible, "") for start, end in find_words(texts[1])] == texts[0].split()
    (plain,), (marked,) = tokenize(tokenizer, [Example(text, find_words(text)) for text in texts], 32)
    assert (marked.ids.tolist(), marked.words.tolist()) == (plain.ids.tolist(), plain.words.tolist())


def test_a_space_without_width_still_parts_khmer_words():
    assert len(find_words("ម្ហូប\u200bឆ្ងាញ់")) > 1


def test_a_named_encoder_that_lacks_the_script_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(known_script, "can_read", lambda *_: True)
    monkeypatch.setattr(known_script, "SHORTLISTS", dict.fromkeys(known_script.SHORTLISTS, (resolve(TINY),)))
    with pytest.raises(InputError, match=f"reads 100% of the letters .* Pass --model {TINY}, which knows"):
        aspectune.train(out=tmp_path / "model", train=CASES / "unknown-script.jsonl", model=str(SMALLEST))
    assert not (tmp_path / "model").exists()


def test_a_listed_encoder_that_lacks_the_script_is_never_chosen(tiny):
    spec = load_spec(None, [Override("data.train", str(SAMPLE / "train.jsonl"), "test")])
    thai = read_labelled(CASES / "unknown-script.jsonl")
    with pytest.raises(InputError, match=r"no listed encoder .* reads these texts"):
        encoder_choice.with_encoders(spec, lambda _: tiny, lambda _: thai)
