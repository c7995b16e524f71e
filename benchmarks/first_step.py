"""The seconds from `aspectune sweep` to its first training step, for MiniLM-L6 on SemEval restaurants."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import MINILM, RESTAURANTS, spread

from aspectune.search.state.study import Study

ROUNDS = 5


def seconds_to_first_step(folder):
    flags = ["--task", "aspects", "--train", RESTAURANTS, "--model", MINILM, "--trials", "2", "--set=space.epochs=1"]
    command = [sys.executable, "-m", "aspectune", "sweep", *flags, "--set=baseline=false", "--out", folder]
    started = time.time()
    subprocess.run(command, check=True, capture_output=True, env={**os.environ, "ASPECTUNE_HOME": str(folder.parent)})
    epochs = [epoch for trial in Study(folder / "study.db").trials() for epoch in trial.epochs]
    return min(epoch.finished - epoch.seconds for epoch in epochs) - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        seconds_to_first_step(Path(scratch, "first"))  # which also makes MLflow's store
        print(spread([seconds_to_first_step(Path(scratch, str(number))) for number in range(ROUNDS)]), "s")
