"""Warnings where a score means less than it seems."""

import pytest
from helpers import ROOT, TINY

CASES = ROOT / "tests" / "cases"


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
