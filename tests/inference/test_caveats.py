"""Warnings where a score means less than it seems."""

import json
import shutil

import pytest
from helpers import ROOT, TINY, read

import aspectune
from aspectune.tasks.opinions import OPINIONS

CASES = ROOT / "tests" / "cases"


def train(cli, task, name, out, *flags):
    code, _, stderr = cli("train", "--task", task, "--train", CASES / name, "--model", TINY, "--out", out, *flags)
    assert code == 0
    return stderr


@pytest.mark.parametrize("task", ["aspects", "pair-aspect"])
def test_cut_texts_are_counted(cli, tmp_path, task):
    flags, warning = ["--set=space.max_length=32", "--set=space.epochs=1"], "17 of 17 training texts are cut"
    assert warning in train(cli, task, "long-texts.csv", tmp_path, *flags)
    for command in ("predict", "evaluate"):  # which read them whole
        assert "are cut" not in cli(command, tmp_path, CASES / "long-texts.csv")[2]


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
    assert "the model has trained on 10 of these 10 texts" in on_train
    assert ("has trained on" in on_test, "unknown" in on_train) == (False, False)


def test_a_score_on_learnt_texts_says_so_wherever_it_is_printed(cli, tmp_path):
    learnt, models = CASES / "minus-one-train.csv", [tmp_path / "a", tmp_path / "b"]
    flags = ["--task=polarity", "--train", learnt, "--test", learnt, "--model", TINY, "--set=space.epochs=1"]
    trained = json.loads(cli("train", *flags, "--out", models[0], "--json")[1])
    assert (trained["test"]["test"]["learnt_texts"], "learnt_texts" in trained["dev"]) == (10, False)
    assert "In test, the model has trained on 10 of these 10 texts" in " ".join(trained["warnings"])
    shutil.copytree(*models)
    assert "learnt_texts" in cli("evaluate", models[0], learnt)[1]
    assert "(has learnt 10 of the texts)" in cli("evaluate", *models, learnt)[1]


def test_a_reason_only_for_complaints_leaves_the_texts_their_polarity(cli, tmp_path):
    train(cli, "opinions", "reason-only-if-negative.csv", tmp_path, "--set=space.epochs=12", "--set=space.batch_size=8")
    texts = ["Parcel 40 came three days late.", "Thanks for the quick help with order 40!", "Is order 40 sent by post?"]
    records = aspectune.load(tmp_path).predict(texts)
    assert [record["polarity"] for record in records] == ["negative", "positive", "neutral"]
    assert [[opinion["category"] for opinion in record["opinions"]] for record in records] == [["delivery"], [], []]
    scores = aspectune.evaluate(tmp_path, CASES / "reason-only-if-negative.csv")
    assert ("accuracy" in scores, "accuracy_text" in scores) == (False, True)  # all opinions have one polarity


def test_a_lone_column_of_polarities_and_another_name_keeps_them_all():
    documents = OPINIONS.select(read("text,label\na,positive\nb,negative\nc,spam").documents, "data")
    assert [OPINIONS.annotations.labels([own]) for own in documents] == [("positive",), ("negative",), ("spam",)]
