"""A task from another package, installed with pip."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from helpers import ROOT, run, run_json, sample_flags

from aspectune.tasks import BUILT_IN_TASKS
from aspectune.testing import TaskContract


def test_an_outside_task_keeps_the_contract_is_swept_and_predicts(cli, tmp_path):
    package = shutil.copytree(ROOT / "examples" / "complaints-task", tmp_path / "package")
    install = ["install", "--no-deps", "--no-index", "--no-build-isolation", "--target", tmp_path / "site", package]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    (package / "complaints_task.py").unlink()
    env = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}

    contract = subprocess.run([sys.executable, "-m", "pytest"], cwd=package, env=env, capture_output=True, text=True)
    assert "4 passed" in contract.stdout

    flags = [
        *sample_flags("complaints"),
        "--trials=2",
        "--set=resources.parallel=1",
        "--set=resources.cpus=1",
        "--out",
        tmp_path / "sweep",
    ]
    best = run_json("sweep", *flags, env=env)
    assert (best["task"], best["dev"]["f1"] > best["commonest"]["dev"]["f1"]) == ("complaints", True)
    record = json.loads(run("predict", tmp_path / "sweep", input="The waiter was rude.", env=env).stdout)
    assert {opinion["polarity"] for opinion in record["opinions"]} == {"negative"}

    code, _, stderr = cli("predict", best["model"], package / "pyproject.toml")
    assert (code, "install that package" in stderr) == (2, True)


def test_the_contract_catches_a_decoder_that_copies_the_gold(monkeypatch):
    class Copying(type(BUILT_IN_TASKS["aspects"].decoder)):
        def decode(self, document, output, schema):
            return document

    monkeypatch.setitem(BUILT_IN_TASKS, "aspects", replace(BUILT_IN_TASKS["aspects"], decoder=Copying()))
    contract = TaskContract()
    contract.task_name = "aspects"
    with pytest.raises(AssertionError, match="depends on the gold"):
        contract.test_a_prediction_carries_nothing_over_from_the_gold()
