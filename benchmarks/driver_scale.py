"""What a trial costs the driver, with real Ray, Optuna and MLflow, sleeping trials and logical CPUs."""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil
from common import TINY

from aspectune.planning.inputs import read_inputs
from aspectune.planning.memory_check import MemoryCheck
from aspectune.planning.resources import TrialResources
from aspectune.search.driver import Driver
from aspectune.search.policies.search import SearchPolicy
from aspectune.search.runners.ray_session import local_ray
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.study import Study
from aspectune.search.strategy.time_limit import budget_limit
from aspectune.search.tracking.sync import MlflowSync
from aspectune.search.tracking.uri import chosen_uri
from aspectune.spaces.overrides import Override
from aspectune.spaces.sweep_file import load_spec
from aspectune.trainables.job import Epoch, Job, TrialUpdate

EPOCHS, LABELS, WINDOW, REAL_SECONDS = 4, 12, 100, 300
WORKER_BYTES = 150 * 2**20


def sleeper(seconds, workers, arrived):
    from aspectune.trainables.trainable import FineTuneTrainable

    class Sleeper(FineTuneTrainable):
        """Reports about as often as a 5-minute trial among 256 would: each epoch, and progress once before it."""

        def updates(self, request):
            (arrived / str(os.getpid())).touch()
            while len(list(arrived.iterdir())) < workers:  # or Tune would reuse the first few and drop the others
                time.sleep(1)
            score = 1 - abs(request.run.config.dropout - 0.1) - abs(request.run.config.warmup - 0.1)
            for number in range(1, EPOCHS + 1):
                time.sleep(seconds / EPOCHS)
                row = {"f1": score * number / EPOCHS, "precision": 0.5, "recall": 0.5}
                dev = {
                    **row,
                    "f1_macro": 0.5,
                    "per_label": {f"label {n}": {**row, "support": 9} for n in range(LABELS)},
                }
                yield TrialUpdate(number / EPOCHS)
                yield TrialUpdate(number / EPOCHS, Epoch(number, 0.5, dev, 1.0, 1, time.time()), done=number == EPOCHS)

        def reset_config(self, new_config):
            from dataclasses import replace

            return super().reset_config({"request": replace(new_config["request"], seconds_between_updates=0)})

        def model_files(self):
            return {}

    return Sleeper


class Meter:
    """Notes the driver's CPU time, over all its threads, and its memory whenever a trial ends."""

    def begin(self, trials, budget):
        self.marks = []

    def update(self, trial, progress):
        if trial.ended:
            self.marks.append((time.process_time(), time.monotonic(), psutil.Process().memory_info().rss))

    def around(self, trial):
        first, last = self.marks[max(0, trial - WINDOW - 1)], self.marks[trial - 1]
        count = min(WINDOW, trial - 1)
        return (last[0] - first[0]) / count, (last[1] - first[1]) / count, last[2] / 2**20


def main(scratch, trials, workers, seconds):
    os.environ["ASPECTUNE_HOME"] = str(scratch)
    settings = {
        "task": "aspects",
        "space.model": TINY,
        "space.epochs": EPOCHS,
        "budget.trials": trials + workers,
    }  # no idle tail
    demo = Path(__file__).resolve().parents[1] / "aspectune" / "data" / "sample" / "demo.yaml"
    spec = load_spec(demo, [Override(key, value, "benchmark") for key, value in settings.items()])
    inputs, resources = read_inputs(spec), TrialResources(1, 0, 2**34, workers)
    folder = SweepFolder.create(scratch / "sweep", spec, inputs, tracking_uri=chosen_uri(), address="local")
    meter, sync = Meter(), MlflowSync(folder)
    (arrived := scratch / "workers").mkdir()
    with closing(Study(folder.study_file)) as study, local_ray(resources.cpus * resources.parallel) as temp:
        from aspectune.search.runners.tune import run_trials, ship

        memory_check = MemoryCheck.of(inputs, "auto", resources)
        policy = SearchPolicy(folder, study, memory_check, budget_limit(folder.spec, study, time.monotonic()))
        driver = Driver(folder, study, memory_check, [sync, meter], policy)
        shipment = ship(driver, Job.of(inputs, resources, "auto", in_ray=True), with_encoders=False)
        run_trials(driver, shipment, temp, lambda: workers, sleeper(seconds, workers, arrived))
        started = time.monotonic()
        sync.close("FINISHED", study)
        attempts = statistics.fmean(trial.attempts for trial in study.trials())
    print(f"{len(list(arrived.iterdir()))} workers started for {workers} slots")
    print(f"{attempts:.2f} attempts a trial; MLflow was {time.monotonic() - started:.0f} s behind")
    for trial in (100, trials // 2, trials):
        cpu, wall, memory = meter.around(trial)
        print(
            f"{WINDOW} trials up to {trial}: {cpu * 1000:.0f} ms of CPU and {wall * 1000:.0f} ms of wall time each, "
            f"{memory:.0f} MiB; the limit for 5-minute trials is {REAL_SECONDS / cpu:.0f} workers"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=int(psutil.virtual_memory().available * 0.7 / WORKER_BYTES))
    parser.add_argument("--seconds", type=float, default=4, help="how long a trial sleeps")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), args.trials, args.workers, args.seconds)
