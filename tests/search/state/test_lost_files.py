"""A sweep's folder with a file that is missing or damaged."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from helpers import ROOT, play
from processes import check_record

from aspectune.files import sha256


@pytest.fixture
def finished(tmp_path):
    return shutil.copytree(ROOT / "tests/stored/format-1-kinds", tmp_path / "stored") / "sweeps" / "confirmed"


def contents(folder):
    return {path: sha256(path) for path in folder.rglob("*") if path.is_file()}


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])


def forget_trials(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM trials WHERE number > 0")


DAMAGES = {"deleted": lambda path: path.unlink(), "emptied": lambda path: path.write_text(""), "cut": cut_short}


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        *(pytest.param(name, damage, id=f"{name} {how}")
          for name in ("study.db", "sweep.json", "sweep.yaml") for how, damage in DAMAGES.items()),
        pytest.param("study.db", forget_trials, id="an older study"),
        pytest.param("sweep.json", lambda path: path.write_text('{"format": 1}'), id="no keys"),
    ],
)  # fmt: skip
def test_a_lost_file_is_named_and_nothing_is_changed(cli, finished, name, damage):
    damage(finished / name)
    before = contents(finished)
    for command in ("resume", "confirm", "best", "export"):
        code, _, stderr = cli(command, finished)
        assert (code, f"{finished / name} " in stderr, contents(finished)) == (2, True, before)
        assert "What is left: " in stderr
        assert "models/trial-4" in stderr
    assert cli("status", finished)[0] == 2
    assert cli("predict", finished / "models/trial-4", finished.parents[1] / "test.jsonl")[0] == 0


@pytest.mark.parametrize("name", ["tasks.json", "aspect-polarity/study.db"])
@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_no_task_is_resumed_while_another_has_lost_a_file(cli, finished, name, damage):
    path = finished.with_name("several-tasks")
    damage(path / name)
    before = contents(path)
    code, _, stderr = cli("resume", path, "--trials=3")
    assert (code, name in stderr, contents(path)) == (2, True, before)


@pytest.mark.parametrize("name", ["model.safetensors", "head.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_winner_never_leaves_the_folder(cli, finished, name, damage):
    damage(finished / "models/trial-4" / name)
    for command in (["export"], ["register", "damaged"], ["resume"]):
        code, _, stderr = cli(command[0], finished, *command[1:])
        assert (code, f"{name}: the model is damaged" in stderr) == (2, True)
    assert not finished.with_name("confirmed-model").exists()


def test_a_changed_byte_in_a_winner_shows_and_it_is_not_uploaded(cli, start):
    driver = start()
    play(driver, driver.next_trial(), [0.5])
    weights = driver.folder.models.of(driver.trials[0]).path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\0\1")
    assert "it has changed since it was saved" in cli("export", driver.folder.path)[2]
    assert "best.model_folder" not in check_record(driver.folder.path).data.tags


@pytest.mark.usefixtures("any_script")
def test_a_missing_winner_can_be_trained_again_as_the_error_says(cli, finished):
    shutil.rmtree(winner := finished / "models/trial-4")
    for command in ("export", "resume", "predict"):
        code, _, stderr = cli(command, finished, *([finished / "sweep.yaml"] if command == "predict" else []))
        assert (code, f"aspectune train CONFIG --out {winner}" in stderr) == (2, True)
    best, data = json.loads(cli("best", finished, "--json")[1]), finished.parents[1]
    flags = [f"--{split}={data / split}.jsonl" for split in ("train", "dev", "test")]
    again = cli("train", best["config"], *flags, "--model", data / "encoder", "--out", winner, "--json")[1]
    assert json.loads(again)["dev"]["f1"] == best["dev"]["f1"]
    assert cli("export", finished)[0] == 0
