"""Texts that are blank, very long or damaged, for every task."""

import csv
import io
import json

import pytest
from helpers import ROOT, TINY, sample

import aspectune
from aspectune import Document
from aspectune.tasks import BUILT_IN_TASKS
from aspectune.tasks.words import find_words

CASES, STORED = ROOT / "tests" / "cases", ROOT / "tests" / "stored"
MODELS = [*sorted((STORED / "format-1-kinds" / "models").iterdir()), STORED / "format-3-auto" / "onnx"]
FILLER = "We came on a weekday with two friends and talked about work for a while. " * 8


def aspects_for(model):
    return ["food"] if model.name == "pair-polarity" else []


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_a_blank_text_gets_no_label(model):
    records = aspectune.load(model).predict(["", " \t", "\u200b"], aspects_for(model))
    assert [{key for key in record if key not in ("id", "text") and record[key] != []} for record in records] == [
        set()
    ] * 3


def test_blank_rows_keep_their_place_and_their_columns(cli, tmp_path):
    models = STORED / "format-1-kinds" / "models"
    (tmp_path / "in.csv").write_text((CASES / "empty-texts.csv").read_text().replace("1,The soup was cold.", "1,"))
    chain = [models / "relevance", "--then", models / "polarity", "--then", models / "aspects"]
    header, *rows = csv.reader(io.StringIO(cli("predict", *chain, tmp_path / "in.csv", "--format=csv")[1]))
    assert header[2:5] == ["predicted_relevant", "predicted_polarity", "predicted_labels"]
    assert [row[2:] for row in rows[:3]] == [[""] * 4] * 3
    assert (len(rows[3]), all(rows[3][2:4])) == (6, True)


def test_half_an_emoji_in_an_id(cli, tmp_path):
    assert cli("predict", MODELS[-1], CASES / "surrogate-id.json", "--out", tmp_path / "out.jsonl")[0] == 0
    assert [json.loads(line)["id"] for line in (tmp_path / "out.jsonl").open(encoding="utf-8")] == ["a\ufffd", "b"]


# The stored `decoder-cls` gives every text the same output, so it cannot show this.
@pytest.mark.parametrize("model", [own for own in MODELS if own.name != "decoder-cls"], ids=lambda model: model.name)
def test_every_task_reads_the_end_of_a_long_text(model):
    (predictor,), opinions = aspectune.load(model).stages, sample("dev")[0].opinions
    beginning = "We were there. " * predictor.metadata.max_length
    texts = [f"{beginning} {document.text * 3}" for document in sample("test")]
    outputs = predictor.outputs([Document(1, text, opinions=opinions) for text in texts], predictor.metadata.schema)
    assert len({output.probabilities.round(5).tobytes() for output in outputs}) > 1
    if BUILT_IN_TASKS[predictor.task.name].examples.head_kind != "tags":
        assert len({output.probabilities.shape for output in outputs}) == 1


@pytest.mark.parametrize(("task", "learning_rate"), [("aspects", 1e-3), ("pair-aspect", 4e-4)])
def test_a_category_in_the_last_sentence_is_found_and_scored(tmp_path, task, learning_rate):
    settings = {"space.max_length": 32, "space.epochs": 8, "space.learning_rate": learning_rate}
    long_texts = [Document(1, FILLER + own.text, opinions=own.opinions) for own in sample("dev") if own.opinions]
    trained = aspectune.train(
        out=tmp_path, task=task, model=TINY, train=sample("train"), dev=long_texts, settings=settings, progress=False
    )
    line = (CASES / "long-tail.txt").read_text().splitlines()[19]
    start, _, last_sentence = line.rpartition(". ")
    records = aspectune.load(tmp_path).predict([line, start, last_sentence])
    of_whole, of_start, of_last = ({opinion["category"] for opinion in record["opinions"]} for record in records)
    assert of_whole >= of_last - of_start != set()
    assert aspectune.evaluate(tmp_path, long_texts)["f1"] == trained.dev["f1"] > 0.45  # their starts are all the same


def test_a_million_marks_are_read_as_a_few(monkeypatch):
    model, token_counts = aspectune.load(MODELS[-1]), []
    infer = model.stages[0].engine.infer

    def counting(examples):
        token_counts.extend(len(row) for rows in examples for row in rows)
        assert sum(token_counts) < 500
        return infer(examples)

    monkeypatch.setattr(model.stages[0].engine, "infer", counting)
    text = "!" * 1_000_000 + " Our server remembered my nut allergy."
    (output,) = model.stages[0].outputs([Document(1, text)], model.stages[0].metadata.schema)
    assert len(output.tags) == len(find_words(text)) == 32 + 7
    assert text[slice(*find_words(text)[-2])] == "allergy"
