"""Splits that leak, tables given to `predict`, and warnings where a score means less than it seems."""

import json

import pandas as pd
import pyarrow as pa
import pytest
from helpers import ROOT, TINY, read, sample_flags

import aspectune
from aspectune import InputError
from aspectune.data.split import hold_out
from aspectune.data.write import WRITERS

CASES = ROOT / "tests" / "cases"
MODEL = ROOT / "tests/stored/format-1-kinds/models/aspects"


@pytest.mark.parametrize("name", ["review_id", "reviewId", "doc_id"])
def test_a_reviews_sentences_stay_on_one_side(name):
    documents = read((CASES / "review-id.csv").read_text().replace("review_id", name)).documents
    train, dev = ({document.group for document in side} for side in hold_out(documents))
    assert (len(documents), len(train | dev), train & dev) == (60, 20, set())


def test_a_review_id_that_is_each_texts_own_is_only_its_id():
    documents = read("review_id,text,label\na,Good.,positive\nb,Bad.,negative\n").documents
    assert [(document.id, document.group) for document in documents] == [("a", None), ("b", None)]


def test_a_review_of_one_sentence_is_still_submitted_at_sentence_level():
    from aspectune.data.read import DELIMITED
    from aspectune.data.source import Source

    documents = list(DELIMITED.read(Source(CASES / "review-id.csv", use="texts")))[:4]
    assert "".join(WRITERS["semeval-xml"](zip(documents, documents, strict=True))).count("        <Opinions>") == 4


@pytest.mark.parametrize("kind", [pd.DataFrame, dict, pa.table])
def test_predict_labels_the_text_column_of_a_table(kind):
    model, columns = aspectune.load(MODEL), {"stars": [5, 1, None], "Review": ["Good soup.", "Rude waiter.", None]}
    assert model.predict(kind(columns)) == model.predict(["Good soup.", "Rude waiter.", ""])


def test_predict_does_not_guess_between_two_columns():
    with pytest.raises(InputError, match=r"which of 'a', 'b' holds the text.*predict\(frame\['NAME'\]\)"):
        aspectune.load(MODEL).predict(pd.DataFrame({"a": ["Good soup."], "b": ["Rude waiter."]}))


def train(cli, task, name, out, *flags):
    code, _, stderr = cli("train", "--task", task, "--train", CASES / name, "--model", TINY, "--out", out, *flags)
    assert code == 0
    return stderr


@pytest.mark.parametrize("task", ["aspects", "pair-aspect"])
def test_cut_texts_are_counted(cli, tmp_path, task):
    flags, warning = ["--set=space.max_length=32", "--set=space.epochs=1"], "20 of 20 texts are cut at max_length 32"
    assert warning in train(cli, task, "long-texts.csv", tmp_path, *flags)
    for command in ("predict", "evaluate"):
        assert warning in cli(command, tmp_path, CASES / "long-texts.csv")[2]
    assert "are cut" not in cli("predict", tmp_path, CASES / "review-id.csv")[2]


def test_a_model_that_predicts_one_class_is_called_so(cli, tmp_path):
    flags = ["--set=space.learning_rate=1e-9", "--set=space.head_learning_rate=1e-9", "--set=space.epochs=1"]
    warning = "predicts one class only, 'negative', for all"
    assert warning in train(cli, "polarity", "mostly-negative.csv", tmp_path / "a", *flags)
    assert f"{warning} 60 texts" in cli("evaluate", tmp_path / "a", CASES / "mostly-negative.csv")[2]
    assert "one class" not in train(cli, "polarity", "mostly-negative.csv", tmp_path / "b")


def test_evaluate_names_unknown_labels_and_texts_that_were_trained_on(cli, tmp_path):
    train(cli, "polarity", "minus-one-train.csv", tmp_path, "--set=space.epochs=1")
    on_test = cli("evaluate", tmp_path, CASES / "minus-one-test.csv")[2]
    on_train = cli("evaluate", tmp_path, CASES / "minus-one-train.csv")[2]
    assert "labels that are unknown to the model count as misses: '-1'. It knows '0', '1'." in on_test
    assert "the model has trained on 8 of these 10 texts" in on_train
    assert ("has trained on" in on_test, "unknown" in on_train) == (False, False)


def test_a_plan_gives_a_range_and_knows_that_small_batches_take_longer(cli):
    plan = json.loads(cli("plan", *sample_flags(), "--gpu=16GiB", "--json")[1])
    low, high = plan["seconds_range"]
    assert low < plan["seconds"] < high
    assert plan["shapes"][0]["epoch_seconds"] > plan["shapes"][-1]["epoch_seconds"]
