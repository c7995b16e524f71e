"""Progress on stderr: live bars on a terminal, and plain lines in a log."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from aspectune.cli.display import score, trial_name
from aspectune.cli.terminal import tell
from aspectune.search.trial import Trial, ranked
from aspectune.trainables.job import Report
from aspectune.units import format_duration


def _bars() -> Progress:
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn(), TextColumn("{task.fields[note]}"))
    return Progress(
        *columns,
        console=console,
        transient=True,
        refresh_per_second=2,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )


class SweepProgress:
    """A bar for the sweep and one for each running trial, under a line for each that has ended."""

    def __init__(self) -> None:
        self._bars = _bars()
        self._running: dict[int, tuple[TaskID, int]] = {}
        self._best: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def begin(self, trials: Sequence[Trial], budget: int | None) -> None:
        for bar in self._bars.task_ids:  # of the task before
            self._bars.remove_task(bar)
        self._best = next((trial.score for trial in ranked(trials)), None)
        ended = sum(trial.ended and not trial.too_big for trial in trials)
        total = budget and budget + sum(trial.confirms is not None for trial in trials)
        self._sweep = self._bars.add_task("sweep", total=total, completed=ended, note="")

    def update(self, trial: Trial, progress: float) -> None:
        self._bars.start()
        name = f"trial {trial_name(trial.number, trial.baseline, trial.confirms, trial.seed)}"
        if trial.number not in self._running:
            self._running[trial.number] = self._bars.add_task(name, total=1, note=""), 0
        bar, shown = self._running.pop(trial.number)
        epochs = f"epoch {trial.epochs_run}/{trial.params['epochs']}"
        if trial.state == "running":
            self._running[trial.number] = bar, len(trial.epochs)
            self._bars.update(bar, completed=progress, note=f"{epochs}, dev {trial.objective} {score(trial.score)}")
            if self._bars.disable and len(trial.epochs) > shown:
                tell(f"  {name}: {epochs}, dev {trial.objective} {score(trial.curve[-1])}")
        else:
            self._bars.remove_task(bar)
        if trial.ended:
            self._announce(name, trial)
        self._bars.update(
            self._sweep,
            advance=trial.ended and not trial.too_big,
            note=f"best dev {trial.objective} {score(self._best)}",
        )

    def _announce(self, name: str, trial: Trial) -> None:
        outcome = trial.error or f"dev {trial.objective} {score(trial.score)} at epoch {trial.best_epoch}"
        if ranked([trial]) and trial.score is not None and (self._best is None or trial.score > self._best):
            self._best = trial.score
            outcome += ", the best so far"
        state = "ran out of time" if trial.cut_short else trial.state
        tell(f"{name} {state} after {format_duration(trial.seconds)}: {outcome}")


@contextmanager
def train_progress(objective: str) -> Iterator[Callable[[Report], None]]:
    bars = _bars()
    bar = bars.add_task("training", total=1, note="")

    def on_report(report: Report) -> None:
        bars.start()
        bars.update(bar, completed=report.progress)
        if epoch := report.epoch:
            tell(f"epoch {epoch.number}: loss {epoch.loss:.4f}, dev {objective} {score(epoch.dev[objective])}")

    try:
        yield on_report
    finally:
        if not bars.disable:
            bars.stop()
