"""The share of a 12-trial MiniLM sweep's wall time that goes to anything but training and evaluation."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import MINILM, RESTAURANTS, RESTAURANTS_TEST

from aspectune.search.state.study import Study


def main(folder):
    flags = ["--task", "aspects", "--train", RESTAURANTS, "--test", RESTAURANTS_TEST, "--model", MINILM]
    command = [sys.executable, "-m", "aspectune", "sweep", *flags, "--trials", "12", "--out", folder / "sweep"]
    started = time.time()
    subprocess.run(command, check=True, env={**os.environ, "ASPECTUNE_HOME": str(folder)})
    ended = time.time()
    trials = Study(folder / "sweep" / "study.db").trials()
    busy = sorted((e.finished - e.seconds, e.finished) for trial in trials for e in trial.epochs)
    covered, reached = 0.0, started
    for start, end in busy:
        covered += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    wall, workers = ended - started, sum(trial.started < trials[0].epochs[0].finished for trial in trials)
    print(f"wall time {wall:.0f} s, of which start {busy[0][0] - started:.0f} s and end {ended - reached:.0f} s")
    print(f"no trial training or evaluating: {1 - covered / wall:.1%} of wall time")
    print(f"{workers} workers not doing so: {1 - sum(t.seconds for t in trials) / workers / wall:.1%} of their time")
    print("peak memory by trial, MiB:", [trial.peak_memory >> 20 for trial in trials])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
