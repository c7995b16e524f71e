"""The Ray Tune trainable: one reused worker that runs trial after trial."""

import shutil
import time
import traceback
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
from ray import tune

from aspectune.errors import SweepError, cause
from aspectune.models.params import Params
from aspectune.spaces.memory import DoesNotFit
from aspectune.trainables.job import Assignment, Job, Report

_REPORT_SECONDS = 5.0


class FineTuneTrainable(tune.Trainable):
    """A step ends with an epoch, or after a few seconds so that the driver can show progress."""

    def setup(self, config: dict[str, Any], job: Job) -> None:
        self._job = job
        self._workshop: Any = None
        self._model = Path(self.logdir).parent / f"model-{ray.get_runtime_context().get_actor_id()}"
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._reports = self._run(new_config["assignment"])
        self.cleanup()
        return True

    def _run(self, assignment: Assignment) -> Iterator[Report]:
        from aspectune.trainables.loop import fine_tune
        from aspectune.trainables.workshop import Workshop

        started = time.monotonic()
        self._workshop = self._workshop or Workshop(self._job)
        for report in fine_tune(self._workshop, Params(**assignment.params), assignment.seed, self._model):
            overdue = assignment.seconds is not None and time.monotonic() - started > assignment.seconds
            yield replace(report, done=True) if report.epoch and overdue else report

    def step(self) -> dict[str, Any]:
        until = time.monotonic() + _REPORT_SECONDS
        try:
            report = next(found for found in self._reports if found.epoch or time.monotonic() > until)
        except Exception as error:  # raised to Tune, it would cost the worker and its caches
            traceback.print_exc()
            message = str(error) if isinstance(error, SweepError) else cause(error)
            report = Report(0.0, done=True, error=message, too_big=isinstance(error, DoesNotFit))
        return {"report": report, "worker": ray.get_runtime_context().current_actor, "done": report.done}

    def model_files(self) -> dict[str, int]:
        """The best epoch's files and their sizes. The driver fetches them if the trial leads."""
        return {path.name: path.stat().st_size for path in self._model.iterdir() if path.is_file()}

    def read_model(self, name: str, offset: int, size: int) -> bytes:
        with (self._model / name).open("rb") as stream:
            stream.seek(offset)
            return stream.read(size)

    def cleanup(self) -> None:
        shutil.rmtree(self._model, ignore_errors=True)
