"""The main path, with nothing scripted: from a spreadsheet through `auto` on Ray to a light model."""

import csv
import json

from helpers import SAMPLE, TINY, sample
from processes import check_record, completed

import aspectune

CONFIG = {"epochs": 6, "batch_size": 8, "learning_rate": 1e-3, "head_learning_rate": 1e-2, "adversarial": 0}


def test_from_a_csv_file_to_an_onnx_model_of_whole_opinions(cli, tmp_path):
    rows = [
        [document.text, own.category, own.polarity, document.text[own.start : own.end] if own.end else ""]
        for document in sample("train")
        for own in document.opinions
    ]
    with (tmp_path / "reviews.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([["text", "category", "polarity", "target"], *rows])
    flags = ["--model", TINY, "--time=1h", "--test", SAMPLE / "test.jsonl", "--set=budget.trials=2"]
    flags += [f"--set=space.{name}={value}" for name, value in CONFIG.items()]
    code, output = completed("auto", "reviews.csv", *flags, "--set=resources.cpus=1", "--out=s", cwd=tmp_path)
    assert (code, "Expect f1" in output) == (0, True), output

    path = tmp_path / "s"
    best = aspectune.open(path).best()
    assert "trained again on all" in " ".join(best.final.made_by)
    assert best.final.test["test"]["f1_aspect"] > 0.5
    assert check_record(path).data.metrics["final_estimate"] == best.final.estimate.score
    assert "labelled spans" in cli("best", path)[1]
    assert "labelled spans" in (path / "report.html").read_text()

    assert cli("export", path, "--format=onnx", "--out", tmp_path / "light")[0] == 0
    (tmp_path / "new.txt").write_text("The soup was delicious.")
    for model in (path, tmp_path / "light"):
        surest, *_ = json.loads(cli("predict", model, tmp_path / "new.txt")[1])["opinions"]
        assert surest.items() >= {"category": "food", "polarity": "positive", "start": 4, "end": 8}.items()
