"""What `check` finds."""

import json

import pytest
from sample_files import as_csv


@pytest.fixture
def check(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*flags, **files):
        for name, rows in files.items():
            (tmp_path / f"{name}.csv").write_text(as_csv(rows))
        code, out, _ = cli("check", *(f"{name}.csv" for name in files), *flags, "--json")
        found = json.loads(out)
        return code, found["files"], "\n".join(f"{f['level']}: {f['message']}" for f in found["findings"])

    return run


def reviews(count, name="text"):
    return [["text", "labels"], *([f"{name} {n}" + " word" * (n % 10), ("food", "mood")[n % 2]] for n in range(count))]


def test_clean_data_has_counts_and_no_findings(check):
    code, (train, _), findings = check("--task=aspects", train=reviews(100), dev=reviews(200, "other"))
    assert (code, findings, train["documents"], train["opinions"]) == (0, "", 100, 100)
    assert (train["labels"]["categories"], train["words"]["p50"], train["words"]["p100"]) == (
        {"food": 50, "mood": 50},
        6,
        11,
    )


def test_each_fault_is_found_with_its_file_and_line(check):
    train = [*reviews(20), ["a", "fodo"], ["b", "FOOD"], ["", "food"], ["text 0", "mood"]]
    findings = check(dev=[*reviews(3, "other"), ["Text  0", "wifi"]], train=train)[2]
    for expected in (
        "train.csv:22: labels with under 5 training examples: 'fodo' (1, line 22)",
        "train.csv:22: the label 'fodo' (1) looks like 'food'",
        "train.csv:23: 1 x label 'FOOD' read as 'food'",
        "train.csv:24: the text is empty",
        "train.csv:25: this text has other labels at line 2",
        "dev.csv:5: labels that are not in train, and so count as misses: 'wifi'",
        "dev.csv:5: this text is also at train.csv:",
        "dev.csv:2: dev has 4 labelled documents",
    ):
        assert f"warning: {expected}" in findings


def test_offsets_and_what_a_task_cannot_express(check):
    rows = [
        ["text", "category", "target", "start", "end"],
        ["icecream", "a", "ice", 0, 3],
        ["hot tea", "a", "tea", 0, 3],
    ]
    findings = check("--task=targets", train=[*rows, ["hot tea", "b", "hot tea", 0, 7], ["fine", "a", "", "", ""]])[2]
    for expected in (
        ":3: 1 x offsets miss",
        ":3: for 'targets', 1 documents have spans that overlap",
        ":5: for 'targets', 1 documents have an opinion without",
    ):
        assert f"train.csv{expected}" in findings


def test_neutral_in_every_aspect_column(check):
    rows = [["text", "fuel", "price"], ["a", "neutral", "positive"], ["b", "neutral", "neutral"]]
    assert "pass --drop neutral" in check(train=rows)[2]
    assert check("--drop=neutral", train=rows)[1][0]["opinions"] == 1


def test_a_bad_file_is_an_error_and_the_others_are_still_checked(check):
    code, files, findings = check(train=reviews(9), dev=[["text", "stars"], ["a", "5"]])
    assert (code, len(files), "error: dev.csv:1: none of the columns" in findings) == (2, 1, True)
