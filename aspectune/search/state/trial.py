"""A trial: one run within a sweep, and what became of it."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal

from aspectune.data.split import DEV_FOLD
from aspectune.models.config import Config
from aspectune.planning.cost import Timing
from aspectune.tasks.metrics import Metrics, overall_scores
from aspectune.trainables.job import Epoch, Finishing, Run

State = Literal["complete", "pruned", "failed", "running", "waiting"]

TrialKind = Literal["search", "rerun", "fold", "refit", "first stage"]
"""`confirm` reruns a config on another seed. A race trains without one fold, and refits on all texts.

The search's trials in `auto` are the race's runs on its first fold, which is dev.

A first stage learns weak labels, and trials of any other kind go on from its model."""

ON_DEV: tuple[TrialKind, ...] = ("search", "rerun")
"""The kinds that are scored on dev. The others have no score."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """The study stores these fields by name, so none may be renamed."""

    number: int = 0  # until the study gives it one
    state: State = "waiting"
    run: Run
    started: float  # Unix time
    baseline: bool = False
    epochs: list[Epoch] = field(default_factory=list)  # without the scores of each label
    best_epoch: int | None = None
    dev: Metrics | None = None  # the best epoch's
    attempts: int = 0  # how often a worker has begun it
    host: str = ""
    finished: float | None = None
    error: str | None = None
    too_big: bool = False  # pruned without training
    objective: str = "f1"
    cut_short: bool = False  # ended by the sweep's time, so its config would train further
    was_lost: bool = False  # failed because its workers died
    confirms: int | None = None  # the trial whose config this one runs again, with another seed
    has_won_race: bool = field(default=False, compare=False)  # not stored here, as it is known only after its end

    @property
    def config(self) -> Config:
        return self.run.config

    @property
    def kind(self) -> TrialKind:
        if self.run.is_first_stage:
            return "first stage"
        if finishing := self.run.finishing:
            if finishing.fold == DEV_FOLD and self.run.weak_file is None:
                return "search"
            return "refit" if finishing.fold is None else "fold"
        return "search" if self.confirms is None else "rerun"

    @property
    def role(self) -> str:
        """What a first stage or a run of `finish` is for, in words."""
        finishing = self.run.finishing
        if finishing is None or self.kind == "search":
            return "on weak labels" if self.run.is_first_stage else ""
        if finishing.fold == DEV_FOLD:
            return "on dev"
        data = "on all texts" if finishing.fold is None else f"on fold {finishing.fold + 1}"
        return f"student {data}" if finishing.teachers else data

    @property
    def ended(self) -> bool:
        return self.state not in ("running", "waiting")

    @property
    def has_failed(self) -> bool:
        """Whether it has ended without a model, through no fault of the machines or of the time."""
        return self.too_big or (self.state == "failed" and not self.was_lost)

    @property
    def score(self) -> float | None:
        """The dev score so far: the best epoch's, and in a race the last's. A failed trial has none."""
        return None if self.dev is None or self.state == "failed" else float(self.dev[self.objective])

    @property
    def curve(self) -> list[float]:
        """The dev score of each epoch."""
        return [epoch.dev[self.objective] for epoch in self.epochs if epoch.dev]

    @property
    def is_in_budget(self) -> bool:
        was_given_up = self.cut_short and self.state == "pruned"  # the time ran out before it had a model
        return self.kind == "search" and not (self.too_big or was_given_up)

    @property
    def epochs_run(self) -> int:
        return self.epochs[-1].number if self.epochs else 0

    @property
    def seconds(self) -> float:
        return float(sum(epoch.seconds for epoch in self.epochs))

    @property
    def peak_memory(self) -> int:
        return max((epoch.peak_memory for epoch in self.epochs), default=0)

    def with_epoch(self, epoch: Epoch) -> "Trial":
        if self.kind not in ON_DEV:
            return replace(self, epochs=[*self.epochs, replace(epoch, dev={})], best_epoch=epoch.number)
        trial = replace(self, epochs=[*self.epochs, replace(epoch, dev=overall_scores(epoch.dev))])
        if self.score is None or self.run.finishing or epoch.dev[self.objective] > self.score:
            return replace(trial, best_epoch=epoch.number, dev=epoch.dev)
        return trial

    def to_stored(self) -> dict[str, Any]:
        names = (member.name for member in fields(self) if member.name not in ("run", "has_won_race"))
        stored = {name: getattr(self, name) for name in names}
        epochs = [asdict(epoch) for epoch in self.epochs]
        if self.run.finishing:
            stored["finishing"] = asdict(self.run.finishing)
        if self.run.weak_file or self.run.is_first_stage:
            stored |= {"weak_file": self.run.weak_file, "is_first_stage": self.run.is_first_stage}
        return stored | {"params": self.config.to_json(), "seed": self.run.seed, "epochs": epochs}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Trial":
        others = dict(stored)
        finishing = others.pop("finishing", None)
        if finishing:
            finishing = Finishing(**finishing | {"teachers": tuple(finishing["teachers"])})
        of_weak_labels = {key: others.pop(key) for key in ("weak_file", "is_first_stage") if key in others}
        run = Run(Config(**others.pop("params")), others.pop("seed"), finishing, **of_weak_labels)
        epochs = [Epoch(**epoch) for epoch in others.pop("epochs")]
        return cls(run=run, epochs=epochs, **others)


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """The search's complete trials, best first: the winner of a race, and then by score. The earlier of equals wins."""
    complete = (trial for trial in trials if trial.state == "complete" and trial.kind == "search")
    return sorted(complete, key=lambda trial: (not trial.has_won_race, -(trial.score or 0.0), trial.number))


def best_by_encoder(trials: Iterable[Trial]) -> dict[str, Trial]:
    """Each encoder's best trial, best first."""
    best: dict[str, Trial] = {}
    for trial in ranked(trials):
        best.setdefault(trial.config.model, trial)
    return best


def timings(trials: Iterable[Trial], learnt: Callable[[Trial], float] = lambda trial: 1.0) -> dict[int, Timing]:
    """How long the whole epochs of these trials took, by trial. `learnt` gives its texts, as a multiple of train."""
    timed = (trial for trial in trials if trial.epochs and not trial.cut_short)
    return {trial.number: Timing(trial.config, trial.epochs_run, trial.seconds, learnt(trial)) for trial in timed}
