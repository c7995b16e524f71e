"""What the study records beside its trials. Each study attribute has a stored key and a type."""

from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from aspectune.result import Result
from aspectune.search.state.costs import Costs
from aspectune.search.state.final import FinishPlan, MeasuredLimits, StoredFinal
from aspectune.search.state.models import SweepModel
from aspectune.tasks.metrics import Item, Metrics

Value = TypeVar("Value")
RunStatus = Literal["RUNNING", "FINISHED", "FAILED", "KILLED"]
"""MLflow's words for how a run stands."""


@dataclass(frozen=True)
class Attribute(Generic[Value]):
    key: str
    value_type: Any


@dataclass(frozen=True, eq=False)
class Scores(Result):
    dev: Metrics
    test: dict[str, Metrics]


@dataclass(frozen=True, eq=False, kw_only=True)
class Mistake(Result):
    """A held-out document that a model gets wrong."""

    confidence: float | None  # of its surest wrong answer; None if it only missed something
    location: str = field(metadata={"alias": "place"})
    text: str
    gold: list[str]
    predicted: list[str]
    gold_items: list[Item] = field(default_factory=list)  # the same, with their spans
    predicted_items: list[Item] = field(default_factory=list)


SECONDS_SPENT = Attribute[float]("seconds_spent", float)
STATUS = Attribute[RunStatus]("status", RunStatus)
RAN_ON_GPUS = Attribute[bool]("on_gpus", bool)
COMMONEST_LABEL_SCORES = Attribute[Scores]("commonest", Scores)
FINISH_PLAN = Attribute[FinishPlan]("finish_plan", FinishPlan)
MEASURED_LIMITS = Attribute[MeasuredLimits]("limits", MeasuredLimits)
AUTO_PLANNED_FOR = Attribute[float]("auto_searched_within", float)  # the time that it was last given
RACE_WINNER = Attribute[int]("race_winner", int)  # the trial of `auto` whose config the final model has
COSTS = Attribute[Costs]("costs", Costs)
FOLD_SCORES = Attribute[dict[str, float]]("fold_scores", dict[str, float])  # by the number of a run on a later fold
IS_CLEANED = Attribute[bool]("is_cleaned", bool)  # whether `clean` has left only the final model
FINAL = Attribute[StoredFinal]("final", StoredFinal)


def test_scores(model: SweepModel) -> Attribute[dict[str, Metrics]]:
    return Attribute(f"test.{model.key}", dict[str, Metrics])


def mistakes(model: SweepModel) -> Attribute[list[Mistake]]:
    return Attribute(f"errors.{model.key}", list[Mistake])


def warnings(model: SweepModel) -> Attribute[list[str]]:
    return Attribute(f"warnings.{model.key}", list[str])


def gain_interval(model: SweepModel, other: SweepModel) -> Attribute[tuple[float, float]]:
    return Attribute(f"gain.{model.key}.{other.key}", tuple[float, float])
