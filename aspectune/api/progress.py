"""Progress on stderr: live bars on a terminal, and plain lines in a notebook or a log."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING

from aspectune.search.state.trial import ON_DEV, Trial, ranked
from aspectune.stderr_log import LogToStderr
from aspectune.terminal import format_score, tell, trial_name
from aspectune.trainables.job import TrialUpdate, is_worth_telling
from aspectune.units import format_duration

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from aspectune.labelling.teacher import OnProgress, Usage

_SECONDS_BETWEEN_LINES = 30  # where there are no bars


@contextmanager
def sweep_progress(is_shown: bool) -> Iterator[list["SweepProgress"]]:
    """Yield the observers to give a sweep."""
    if not is_shown:
        yield []
        return
    with _bars() as bars:
        yield [SweepProgress(bars)]


@contextmanager
def training_progress(is_shown: bool, objective_name: str) -> Iterator[Callable[[TrialUpdate], None]]:
    """Yield the function to call with each update of a single run."""
    if not is_shown:
        yield lambda update: None
        return
    with _bars() as bars:
        bar = bars.add_task("training", total=1, note="")

        started = last_told = monotonic()

        def on_update(update: TrialUpdate) -> None:
            nonlocal last_told
            bars.start()
            bars.update(bar, completed=update.progress)
            if epoch := update.epoch:
                score = f", dev {objective_name} {format_score(epoch.dev[objective_name])}" if epoch.dev else ""
                tell(f"epoch {epoch.number}: loss {epoch.loss:.4f}{score}")
            elif bars.disable and monotonic() - last_told > _SECONDS_BETWEEN_LINES:
                tell(f"  {update.progress:.0%} after {format_duration(monotonic() - started)}")
            else:
                return
            last_told = monotonic()

        yield on_update


@contextmanager
def labelling_progress(is_shown: bool) -> Iterator["OnProgress"]:
    """Yield the function to call after each text."""
    if not is_shown:
        yield lambda done, total, usage: None
        return
    with _bars() as bars:
        bar, last_told = bars.add_task("labelling", note=""), monotonic()

        def on_progress(done: int, total: int, usage: "Usage") -> None:
            nonlocal last_told
            note = f"{done:,} of {total:,} texts, {usage.prompt_tokens + usage.completion_tokens:,} tokens"
            bars.start()
            bars.update(bar, completed=done, total=total, note=note)
            if bars.disable and (done == total or monotonic() - last_told > _SECONDS_BETWEEN_LINES):
                tell(f"  {note}")
                last_told = monotonic()

        yield on_progress


@contextmanager
def _bars() -> Iterator["Progress"]:
    """Yield bars that are not yet started. Meanwhile the log is shown too, unless the program has a log of its own."""
    from rich.console import Console  # slow to import
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    bars = Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}"),
        console=console,
        transient=True,
        refresh_per_second=2,
        redirect_stdout=False,
        disable=console.is_jupyter or not console.is_terminal,
    )
    logger, handler = logging.getLogger("aspectune"), LogToStderr()
    level = logger.level
    if not logger.hasHandlers():
        logger.addHandler(handler)
        logger.setLevel(level or logging.INFO)
    try:
        yield bars
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        if not bars.disable:
            bars.stop()


class SweepProgress:
    """An observer that shows a line for each trial that has ended, and bars for the sweep and the running trials."""

    def __init__(self, bars: "Progress") -> None:
        self._bars = bars
        self._bar_of_trial: dict[int, TaskID] = {}
        self._epochs_told: dict[int, int] = {}
        self._best_score: float | None = None

    def begin(self, trials: Sequence[Trial], budget: int | None) -> None:
        for bar in self._bars.task_ids:  # of the task before
            self._bars.remove_task(bar)
        self._bar_of_trial, self._epochs_told = {}, {}
        self._best_score = next((trial.score for trial in ranked(trials)), None)
        done = len([trial for trial in trials if trial.ended and not trial.too_big])
        reruns = len([trial for trial in trials if trial.kind == "rerun"])
        total = budget + reruns if budget else None
        self._sweep_bar = self._bars.add_task("sweep", total=total, completed=done, note="")

    def update(self, trial: Trial, progress: float) -> None:
        self._bars.start()
        name = "trial " + trial_name(
            trial.number, is_baseline=trial.baseline, confirms=trial.confirms, seed=trial.run.seed, role=trial.role
        )
        if trial.state == "running":
            self._show_running(name, trial, progress)
        elif trial.number in self._bar_of_trial:
            self._bars.remove_task(self._bar_of_trial.pop(trial.number))
        if trial.ended:
            self._tell_outcome(name, trial)
        if trial.ended and not trial.too_big and trial.kind != "first stage":
            self._bars.advance(self._sweep_bar)
        if trial.kind in ON_DEV:
            self._bars.update(self._sweep_bar, note=f"best dev {trial.objective} {format_score(self._best_score)}")

    def _show_running(self, name: str, trial: Trial, progress: float) -> None:
        if trial.number not in self._bar_of_trial:
            self._bar_of_trial[trial.number] = self._bars.add_task(name, total=1, note="")
        if trial.kind not in ON_DEV:
            note = f"epoch {trial.epochs_run}/{trial.config.epochs}"
            self._bars.update(self._bar_of_trial[trial.number], completed=progress, note=note)
            return
        stage = f"epoch {trial.epochs_run}/{trial.config.epochs}, dev {trial.objective}"
        self._bars.update(
            self._bar_of_trial[trial.number], completed=progress, note=f"{stage} {format_score(trial.score)}"
        )
        is_news = len(trial.epochs) > self._epochs_told.get(trial.number, 0)
        if self._bars.disable and is_news and is_worth_telling(trial.epochs_run, trial.config.epochs):
            tell(f"  {name}: {stage} {format_score(trial.curve[-1])}")
        self._epochs_told[trial.number] = len(trial.epochs)

    def _tell_outcome(self, name: str, trial: Trial) -> None:
        outcome = trial.error or f"dev {trial.objective} {format_score(trial.score)} at epoch {trial.best_epoch}"
        if trial.kind not in ON_DEV:
            outcome = trial.error or f"{trial.epochs_run} epochs"
        if ranked([trial]) and trial.score is not None and (self._best_score is None or trial.score > self._best_score):
            self._best_score = trial.score
            outcome += ", the best so far"
        state = "ran out of time" if trial.cut_short else trial.state
        tell(f"{name} {state} after {format_duration(trial.seconds)}: {outcome}")
