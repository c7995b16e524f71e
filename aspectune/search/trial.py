"""A trial as the study records it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from aspectune.tasks.metrics import Metrics
from aspectune.trainables.job import Epoch

State = Literal["complete", "pruned", "failed", "running", "waiting"]


@dataclass(frozen=True)
class Trial:
    number: int
    state: State
    params: dict[str, Any]
    seed: int
    started: float  # Unix time
    baseline: bool = False
    epochs: list[dict[str, Any]] = field(default_factory=list)  # `Epoch`s, without scores per label
    best_epoch: int | None = None
    dev: Metrics | None = None  # the best epoch's
    attempts: int = 0  # how often a worker has begun it
    host: str = ""
    finished: float | None = None
    error: str | None = None
    too_big: bool = False  # pruned without training, and not counted in the budget
    objective: str = "f1"
    cut_short: bool = False  # ended by the sweep's time, so its config would train further
    was_lost: bool = False  # failed because its workers died
    confirms: int | None = None  # the trial whose config this one runs again, with another seed

    @property
    def ended(self) -> bool:
        return self.state not in ("running", "waiting")

    @property
    def score(self) -> float | None:
        """The best epoch's dev score so far. A failed trial has none."""
        return None if self.dev is None or self.state == "failed" else float(self.dev[self.objective])

    @property
    def curve(self) -> list[float]:
        return [epoch["dev"][self.objective] for epoch in self.epochs]

    @property
    def is_in_budget(self) -> bool:
        was_given_up = self.cut_short and self.state == "pruned"  # the time ran out before it had a model
        return not self.too_big and not was_given_up and self.confirms is None

    @property
    def epochs_run(self) -> int:
        return int(self.epochs[-1]["number"]) if self.epochs else 0

    @property
    def seconds(self) -> float:
        return float(sum(epoch["seconds"] for epoch in self.epochs))

    @property
    def peak_memory(self) -> int:
        return max((epoch["peak_memory"] for epoch in self.epochs), default=0)

    def with_epoch(self, epoch: Epoch) -> "Trial":
        brief = replace(epoch, dev={name: value for name, value in epoch.dev.items() if name != "per_label"})
        trial = replace(self, epochs=[*self.epochs, asdict(brief)])
        if self.score is None or epoch.dev[self.objective] > self.score:
            return replace(trial, best_epoch=epoch.number, dev=epoch.dev)
        return trial


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """The search's complete trials, best first. The earlier of two equals wins."""
    complete = (trial for trial in trials if trial.state == "complete" and trial.confirms is None)
    return sorted(complete, key=lambda trial: (-(trial.score or 0.0), trial.number))


def best_by_encoder(trials: Iterable[Trial]) -> dict[str, Trial]:
    """Best first."""
    best: dict[str, Trial] = {}
    for trial in ranked(trials):
        best.setdefault(trial.params["model"], trial)
    return best
