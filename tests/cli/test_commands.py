import subprocess
import sys
from pathlib import Path

import pytest
from helpers import SAMPLE, TINY, sample_flags

from aspectune.cli.main import main
from aspectune.cli.output.table import print_table

HEAVY = {"torch", "ray", "optuna", "mlflow"}


def imported_by(*args):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "aspectune", *map(str, args)], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr[-2000:]
    return {line.split("|")[-1].strip() for line in result.stderr.splitlines()} & HEAVY


def test_help_imports_nothing_heavy():
    assert imported_by("--help") == set()


def test_check_and_score_import_nothing_heavy():
    assert imported_by("check", SAMPLE / "dev.jsonl", "--task=targets") == set()
    assert imported_by("score", SAMPLE / "dev.jsonl", SAMPLE / "dev.jsonl", "--task=targets") == set()


def test_train_and_predict_need_no_ray_optuna_or_mlflow(tmp_path):
    assert imported_by("train", *sample_flags(), "--set", "space.epochs=1", "--out", tmp_path / "m") == {"torch"}
    assert imported_by("predict", tmp_path / "m", SAMPLE / "test.jsonl") == {"torch"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"--train": "missing.xml"}, "missing.xml: no such file"),
        ({"--train": "empty.jsonl"}, "the file is empty"),
        ({"--train": "unlabelled.jsonl"}, "none of its 2 documents has an opinion"),
        ({"--task": "aspect"}, "Did you mean 'aspects'?"),
        ({"--model": "./nowhere"}, "no such folder"),
        ({"--model": "."}, "holds no config.json"),
        ({"--model": "not a name"}, "cannot be found or loaded"),
        ({"--set": "finish.auto=true"}, "Pass --time"),
        ({"--trials": "0"}, "--trials: budget.trials is '0'"),
        ({"--set": "space.epoch=3"}, "Did you mean 'epochs'?"),
        ({"--set": "space.max_length=1024"}, "reads at most 512"),
        ({"--set": "resources.cpus=4096"}, "asks for 4096"),
        ({"--set": "resources.memory=100MB"}, "the smallest needs resources.memory="),
        ({"--set": "resources.memory=9TB"}, "and a trial can have"),
        ({"--out": "empty.jsonl/sweep"}, "not a writable folder"),
    ],
)
def test_bad_input_exits_2_before_anything_is_made(cli, tmp_path, monkeypatch, change, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty.jsonl").touch()
    (tmp_path / "unlabelled.jsonl").write_text('{"text": "a"}\n{"text": "b"}')
    flags = {"--task": "aspects", "--train": SAMPLE / "train.jsonl", "--model": TINY, "--out": "out", **change}
    code, stdout, stderr = cli("sweep", *(f"{flag}={value}" for flag, value in flags.items() if value))
    assert (code, stdout) == (2, "")
    assert message in stderr
    assert not (tmp_path / "out").exists()


def test_train_refuses_a_search(cli, tmp_path):
    code, _, stderr = cli("train", *sample_flags(), "--set", "space.epochs=[1,2]", "--out", tmp_path / "m")
    assert (code, "--set space.epochs=VALUE" in stderr) == (2, True)


@pytest.mark.parametrize("command", [["status"], ["best"], ["ui"], ["evaluate", SAMPLE / "dev.jsonl"]])
def test_a_folder_that_is_not_ours(cli, tmp_path, command):
    code, _, stderr = cli(command[0], tmp_path, *command[1:])
    assert (code, f"{tmp_path} holds no" in stderr) == (2, True)


def test_train_fills_an_empty_working_directory_with_the_cores_there_are(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, _, stderr = cli("train", *sample_flags(), "--set=space.epochs=1", "--set=resources.cpus=4096", "--out=.")
    assert (code, "resources.cpus is 4096" in stderr) == (0, True)
    assert Path("aspectune.json").is_file()


def test_a_table_stays_aligned_beside_wide_characters_and_accents(capsys):
    print_table(["label", "f1"], [["服务态度", "1"], ["cafe\u0301", "2"]])
    assert capsys.readouterr().out.splitlines() == ["label     f1", "服务态度  1", "cafe\u0301      2"]


def test_train_offers_no_budget(capsys):
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    assert not {"--trials", "--time"} & set(capsys.readouterr().out.split())
