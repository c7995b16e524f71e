"""A sweep that exists: looking at it, going on with it, and taking its winner out."""

import logging
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from aspectune.api.arguments import File, SettingsArgument, as_path, checked, objective_of, overrides_of
from aspectune.api.progress import sweep_progress
from aspectune.data.in_memory import Data
from aspectune.errors import cause
from aspectune.result import ByTask
from aspectune.search.results import summary
from aspectune.search.results.picking import Constraints
from aspectune.search.results.status import Status, read_status
from aspectune.search.results.summary import Best
from aspectune.search.state import suite
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.layout import is_report
from aspectune.search.tracking.sync import repair_mlflow
from aspectune.settings import LARGEST_WHOLE_NUMBER, Bytes, Seconds, Settings
from aspectune.spaces.overrides import shortcuts
from aspectune.tasks.objective import ScoreFunction

if TYPE_CHECKING:
    import pandas as pd

    from aspectune.search.clean import Cleaned
    from aspectune.search.results.export import Exported
    from aspectune.search.tracking.registry import Registered

log = logging.getLogger(__name__)

BestOfEachTask = ByTask[Best | None]
"""A task without a finished trial has None."""


class _Arguments(Settings):
    within: Annotated[float, Field(ge=0, le=0.5, examples=["0.01"])]
    max_memory: Bytes
    max_size: Bytes
    max_latency: Seconds
    time: Seconds
    top: Annotated[int, Field(ge=1, le=LARGEST_WHOLE_NUMBER)]
    seeds: Annotated[int, Field(ge=1, le=100)]


def open(path: File) -> "Sweep":
    """Open the folder of a sweep, finished or not.

    Example:
        >>> aspectune.open("sweeps/first").trials().sort_values("score").tail(3)
    """
    sweep = Sweep(as_path(path))
    sweep.folders()  # raises if it is none
    return sweep


@dataclass(frozen=True)
class Sweep:
    """A sweep's folder. Each method reads it afresh, and does what the command of its name does.

    Where the sweep has several tasks, a result holds that of each under `tasks`.
    """

    path: Path

    def folders(self) -> list[SweepFolder]:
        """The folder of each task. Not public."""
        return [SweepFolder(path) for path in suite.sweeps_in(self.path)]

    # Queries, which change nothing

    def status(self) -> Status | ByTask[Status]:
        """The trials as they stand."""
        return suite.ask_each(self.path, lambda path: read_status(SweepFolder(path)))

    def trials(self, *, reruns: bool = False) -> "pd.DataFrame":
        """A row for each trial, with its `score`, a column for each setting, and one for each dev score.

        With `reruns`, those of `confirm` follow, and `confirms` gives the trial that each runs again.
        """
        import pandas as pd  # slow to import

        rows: list[dict[str, Any]] = []
        for status in map(read_status, self.folders()):
            for trial in (*status.trials, *status.reruns) if reruns else status.trials:
                origin = {"confirms": trial.confirms} if reruns else {}
                rows.append(trial.to_row() | origin | {"task": status.task})
        return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["number", "state", "score"])

    def best(
        self,
        *,
        within: float | str | None = None,
        max_memory: str | None = None,
        max_size: str | None = None,
        max_latency: str | None = None,
    ) -> Best | BestOfEachTask:
        """The winner and the final model, or a cheaper config.

        Args:
            within: Of the configs whose score is this near the top, pick the cheapest to use.
            max_memory: Pick the best config whose peak in training stayed within this, such as "8GiB".
            max_size: The same for its model, such as "100MB".
            max_latency: The same for its time for one text, such as "20ms".
        """
        constraints = Constraints(
            within=checked(_Arguments, "within", within),
            max_memory=checked(_Arguments, "max_memory", max_memory),
            max_size=checked(_Arguments, "max_size", max_size),
            max_latency=checked(_Arguments, "max_latency", max_latency),
        )
        if not suite.members(self.path):
            return summary.require_best(SweepFolder(self.path), constraints)
        return ByTask({each.spec.task: summary.find_best(each, constraints) for each in self.folders()})

    # Going on

    def resume(
        self,
        *,
        trials: int | None = None,
        time: str | None = None,
        objective: ScoreFunction | None = None,
        settings: SettingsArgument = None,
        address: str | None = None,
        progress: bool = True,
    ) -> Best | BestOfEachTask:
        """Continue an interrupted sweep, or extend a finished one, and return the winner.

        Args:
            trials: The new number in all, those that have run included.
            time: The new time in all.
            objective: The sweep's own function again, if it has one.
            settings: Resources, storage, or where the data now lies.
            address: By default, where it last ran.
        """
        started = monotonic()
        from aspectune.search.reopening import Reopening  # slow to import
        from aspectune.search.resume import resume_sweep

        overrides = [*shortcuts("", trials=trials, time=time), *overrides_of(settings)]
        with sweep_progress(progress) as observers:
            resume_sweep(self.path, Reopening(overrides, objective_of(objective), address), observers, started)
        if all(folder.spec.finish.auto for folder in self.folders()):
            self.report()
        else:
            self._renew_reports()
        return self.best()

    def confirm(
        self,
        *,
        top: int | str = 3,
        seeds: int | str = 3,
        objective: ScoreFunction | None = None,
        settings: SettingsArgument = None,
        address: str | None = None,
        progress: bool = True,
    ) -> Best | BestOfEachTask:
        """Run the `top` configs and the baseline again on fresh `seeds`, and return the winner by their means.

        The other arguments are those of `resume`.
        """
        config_count, seed_count = checked(_Arguments, "top", top), checked(_Arguments, "seeds", seeds)
        from aspectune.search.confirm import confirm_sweep  # slow to import
        from aspectune.search.reopening import Reopening

        reopening = Reopening(overrides_of(settings), objective_of(objective), address)
        with sweep_progress(progress) as observers:
            confirm_sweep(self.path, reopening, observers, top=config_count, seeds=seed_count)
        self._renew_reports()
        return self.best()

    def finish(
        self,
        *,
        weak: Data = None,
        unlabelled: Data = None,
        time: str | None = None,
        max_size: str | None = None,
        max_latency: str | None = None,
        format: str | None = None,
        objective: ScoreFunction | None = None,
        settings: SettingsArgument = None,
        address: str | None = None,
        progress: bool = True,
    ) -> Best | BestOfEachTask:
        """Make the final model, for which the folder then stands. The result's `final` describes it.

        Args:
            weak: Labels that a model has made: a file, a table or a list of either. They stay if they win.
            unlabelled: The same with bare texts, for an encoder beyond the limits to label.
            time: When to end, counted from this call.
            max_size: Of the final model, such as "100MB".
            max_latency: For one text on this machine's CPU, such as "20ms".
            format: "onnx" if these two limits are for the ONNX form.

        The other arguments are those of `resume`.
        """
        started, seconds = monotonic(), checked(_Arguments, "time", time)
        from aspectune.search.finish import finish_sweep  # slow to import
        from aspectune.search.reopening import Reopening

        overrides = [*shortcuts("", max_size=max_size, max_latency=max_latency, format=format), *overrides_of(settings)]
        reopening = Reopening(overrides, objective_of(objective), address)
        with sweep_progress(progress) as observers:
            finish_sweep(
                self.path, reopening, observers, unlabelled=unlabelled, weak=weak, seconds=seconds, started=started
            )
        self._renew_reports()
        return self.best()

    # Writing results

    def _renew_reports(self) -> None:
        """So that none describes a model that the folder no longer stands for."""
        for folder in self.folders():
            if is_report(folder.report_file):
                Sweep(folder.path).report()

    def save_config(self, best: Best | BestOfEachTask) -> Best | BestOfEachTask:
        """Return this result with a `config` file. A pick whose model was not kept has none until then."""
        if isinstance(best, Best):
            return summary.save_config(SweepFolder(self.path), best)
        saved = dict(best.tasks)
        for task, of_task in best.tasks.items():
            if of_task:
                saved[task] = summary.save_config(SweepFolder(self.path / task), of_task)
        return ByTask(saved)

    def clean(self) -> "Cleaned | ByTask[Cleaned]":
        """Delete all models but the one that the folder stands for. With a final model, the sweep cannot go on."""
        from aspectune.search.clean import clean_sweep, require_cleanable  # slow to import

        for folder in self.folders():  # all of a suite's, before any is changed
            require_cleanable(folder)
        return suite.ask_each(self.path, clean_sweep)

    def sync_mlflow(self) -> None:
        """Write to MLflow what it lacks, as after an outage or a kill."""
        for folder in self.folders():
            repair_mlflow(folder)

    def report(self, out: File | None = None) -> Path:
        """Write one offline HTML page, and return its path. The MLflow run gets a copy that quotes no texts."""
        from aspectune.search.results.report import report_without_quotes, write_report  # matplotlib

        folder = SweepFolder(self.path)
        page = write_report(folder, as_path(out) if out else None)
        try:
            from aspectune.search.tracking.client import our_settings  # slow to import
            from aspectune.search.tracking.runs import MlflowRuns

            self.sync_mlflow()
            with our_settings():
                runs = MlflowRuns(SweepFolder(self.path))  # which the repair may have given other runs
                runs.client.log_text(runs.run_id, report_without_quotes(folder), folder.report_file.name)
        except Exception as error:  # the page is there, whatever is wrong with the store
            log.warning("the report could not be attached to the MLflow run (%.200s)", cause(error))
        return page

    def export(self, out: File | None = None, **options: Any) -> "Exported":
        """`aspectune.export` of this sweep."""
        from aspectune.api.shipping import export

        return export(self.path, out, **options)

    def register(self, name: str, **options: Any) -> "Registered":
        """`aspectune.register` of this sweep."""
        from aspectune.api.shipping import register

        return register(self.path, name, **options)
