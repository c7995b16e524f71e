"""Kill the driver of one sweep with SIGKILL at random moments, and check that no finished trial is lost or repeated."""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from helpers import sample_flags
from processes import Running, check_record, trials_in


def soak(scratch, kills, budget, rng):
    folder, ended = scratch / "sweep", {}
    os.environ["ASPECTUNE_HOME"] = str(scratch / "home")  # so that the store's making is exposed too
    flags = [*sample_flags(), f"--trials={budget}", "--set=space.epochs=4", f"--set=storage={scratch / 'storage'}"]

    def check():
        trials = trials_in(folder)
        assert all(trials[number] == trial for number, trial in ended.items()), "a finished trial has changed"
        ended.update({trial.number: trial for trial in trials if trial.ended})
        return trials

    def launch():
        return Running("resume", folder) if folder.exists() else Running("sweep", *flags, "--out", folder)

    for kill in range(1, kills + 1):
        with launch() as sweep:
            started = time.monotonic()
            if kill % 4 == 1:  # while it starts up
                time.sleep(rng.uniform(3, 12))
            else:  # while trials run
                lines = rng.randint(1, 16)
                sweep.until(lambda sweep=sweep, lines=lines: sweep.output.count("epoch") >= lines)
                time.sleep(rng.uniform(0, 0.5))
            assert sweep.process.poll() is None, f"the sweep ended before kill {kill}; raise --trials\n{sweep.output}"
            seconds = time.monotonic() - started
            sweep.stop(signal.SIGKILL)
        print(f"kill {kill} after {seconds:.1f} s: {len(check())} trials, {len(ended)} finished", flush=True)
        if folder.exists() and rng.random() < 0.3:  # else the next resume has to repair the record
            check_record(folder)
    with launch() as sweep:
        sweep.finish()
    trials = check()
    assert [trial.number for trial in trials if trial.state in ("complete", "pruned")] == list(range(budget))
    assert len({trial.config for trial in trials}) == budget
    assert check_record(folder).info.status == "FINISHED"
    restarts = sum(trial.attempts - 1 for trial in trials)
    print(f"{budget} trials complete or pruned after {kills} kills and {restarts} restarts; the study and MLflow agree")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--trials", type=int, default=45)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        soak(Path(name), args.kills, args.trials, random.Random(args.seed))
