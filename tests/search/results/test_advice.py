"""What the closing lines advise, and what they say counts as right."""

from dataclasses import replace

import pytest
from helpers import play

import aspectune
from aspectune.inference.metadata import DomainRecord, read_metadata, write_metadata
from aspectune.search.results import advice
from aspectune.search.results.right_answers import what_counts_as_right

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
START = (DomainRecord(name="phones", texts=900, language="en", files={}, terms=None),)


@pytest.mark.parametrize(
    ("texts", "encoder", "sources", "recall_of_rare", "expected"),
    [
        (500, MINILM, (), 0.0, "A start"),
        (100, MINILM, START, 0.0, "Weak labels"),
        (500, "FacebookAI/roberta-base", (), 0.0, "More examples"),
        (500, MINILM, START, 0.8, None),
        (3000, MINILM, (), 0.8, None),
    ],
)
def test_advice_follows_from_the_sweeps_figures(start, monkeypatch, texts, encoder, sources, recall_of_rare, expected):
    monkeypatch.setattr(advice, "_labelled_count", lambda folder: texts)
    driver = start()
    per_label = {"common": {"support": 80, "recall": 0.8}, "rare": {"support": 9, "recall": recall_of_rare}}
    play(driver, driver.next_trial(), [0.5], per_label)
    best = aspectune.open(driver.folder.path).best()
    metadata = read_metadata(best.model)
    params = metadata.params | {"model": encoder}
    write_metadata(best.model, replace(metadata, task="opinions", params=params, sources=sources))
    said = advice.what_would_help(driver.folder, best, "DIR")
    assert [sentence.partition(":")[0] for sentence in said] == ([expected] if expected else [])
    assert advice.what_would_help(driver.folder, replace(best, cut_short=True), "DIR")[0].startswith("More time")


@pytest.mark.parametrize(
    ("objective", "parts", "words"),
    [
        ("f1", ["f1_aspect", "f1_aspect_polarity", "f1_span", "f1_labelled_span"], "its polarity and its exact words"),
        ("f1", ["f1_aspect", "f1_aspect_polarity", "accuracy_text"], "its category and its polarity both"),
        ("f1_macro", ["f1_aspect"], "A category counts"),
        ("f1", ["accuracy_text", "accuracy_relevance"], "A text counts as right if its polarity"),
        ("f1_span", ["f1_aspect_polarity", "f1_span"], "A target counts"),
    ],
)
def test_a_right_opinion_has_as_much_as_the_gold_and_the_objective(objective, parts, words):
    assert words in what_counts_as_right("opinions", objective, dict.fromkeys(parts, 0.5))[0]
    assert what_counts_as_right("opinions", "my_function", dict.fromkeys(parts, 0.5)) == []
