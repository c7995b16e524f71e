"""The hyperparameters that can be searched, and the three ways to give one."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path
from typing import Any

from aspectune.spaces import values
from aspectune.spaces.tree import Node
from aspectune.tasks import TASKS
from aspectune.tasks.base import Task


@dataclass(frozen=True)
class Choice:
    """One of several values. A fixed value is a choice of one."""

    values: tuple[Any, ...]

    def __contains__(self, value: object) -> bool:
        return value in self.values

    def options(self) -> Sequence[Any]:
        """Every value, or none if they cannot be counted."""
        return self.values

    def landmarks(self) -> list[Any]:
        """The numbers that stand for this dimension in a plan, ascending."""
        return sorted(self.values)

    def plain(self) -> Any:
        return self.values[0] if len(self.values) == 1 else list(self.values)


@dataclass(frozen=True)
class Range:
    """Any number from `low` to `high`; whole numbers if the bounds are ints."""

    low: float
    high: float
    log: bool = False

    def __contains__(self, value: object) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def options(self) -> Sequence[Any]:
        return range(self.low, int(self.high) + 1) if isinstance(self.low, int) else ()

    def landmarks(self) -> list[Any]:
        return [self.low, self.high]

    def plain(self) -> Any:
        return asdict(self)

    def position_of(self, value: float) -> float:
        """Where a value lies, from 0 at the low end to 1 at the high end."""
        low, high = self._ends()
        return ((math.log(value) if self.log else value) - low) / (high - low)

    def value_at(self, position: float) -> float:
        """The value at a position from 0 to 1."""
        low, high = self._ends()
        value = low + position * (high - low)
        if self.log:
            value = math.exp(value)
        if isinstance(self.low, int):
            value = round(value)
        return min(max(value, self.low), self.high)

    def _ends(self) -> tuple[float, float]:
        """The bounds on the range's scale. Each whole number owns the half step to either side."""
        margin = 0.5 if isinstance(self.low, int) else 0.0
        low, high = self.low - margin, self.high + margin
        return (math.log(low), math.log(high)) if self.log else (low, high)


_COUNTABLE = 10_000
Dimension = Choice | Range
Space = dict[str, Dimension]


@dataclass(frozen=True)
class _Parameter:
    parser: values.Parser
    is_optional: bool = False  # only for tasks that list it


_RATE = values.number(0, 1, "a number above 0 and at most 1, such as 2e-5", above=True)
_SHARE = values.number(0, 0.99, "a share from 0 to 0.99, such as 0.1")
_PARAMETERS = {
    "model": _Parameter(values.text),
    "learning_rate": _Parameter(_RATE),
    "batch_size": _Parameter(values.whole(1)),
    "epochs": _Parameter(values.whole(1)),
    "max_length": _Parameter(values.whole(8)),
    "warmup": _Parameter(_SHARE),
    "weight_decay": _Parameter(values.number(0, 1, "a number from 0 to 1, such as 0.01")),
    "dropout": _Parameter(_SHARE),
    "head_learning_rate": _Parameter(values.either(None, _RATE)),
    "label_prior": _Parameter(values.switch),
    "class_weights": _Parameter(values.switch),
    "pooling": _Parameter(values.one_of("cls", "mean"), True),
    "threshold": _Parameter(values.either("fit", values.number(0, 1, "a number from 0 to 1")), True),
    "crf": _Parameter(values.switch, True),
    "undersample": _Parameter(
        values.either(None, values.number(0, 1e6, "the unrelated pairs per related one, such as 4", above=True)), True
    ),
    "oversample": _Parameter(values.number(0, 1, "a share of the commonest polarity's count, from 0 to 1"), True),
}


def names_for(task: Task) -> list[str]:
    return [name for name, parameter in _PARAMETERS.items() if not parameter.is_optional or name in task.options]


def fixed_values(space: Mapping[str, Dimension]) -> dict[str, Any]:
    return {name: d.values[0] for name, d in space.items() if isinstance(d, Choice) and len(d.values) == 1}


def plain_space(space: Mapping[str, Dimension]) -> dict[str, Any]:
    return {name: dimension.plain() for name, dimension in space.items()}


def parse_space(node: Node, *tasks: Task) -> Space:
    space = {}
    for name, child in node.section(_PARAMETERS).items():
        if not any(name in names_for(task) for task in tasks):
            users = ", ".join(other.name for other in TASKS.values() if name in names_for(other))
            raise child.error(f"{child.key} has no effect on the task '{tasks[0].name}', only on {users}. Remove it.")
        space[name] = _parse_dimension(child, name)
    return space


def _parse_dimension(node: Node, name: str) -> Dimension:
    parser = _PARAMETERS[name].parser
    if not isinstance(node.value, dict):
        found = [_model(item) if name == "model" else item.parse(parser) for item in node.each()]
        return Choice(tuple(dict.fromkeys(found)))
    keys = node.section(("low", "high", "log"))
    bounds = [keys[key].parse(parser) for key in ("low", "high") if key in keys]
    if len(bounds) < 2 or any(type(bound) not in (int, float) for bound in bounds):
        raise node.error(f"{node.key}: a range needs the numbers `low` and `high`. For a choice, write a list.")
    low, high = bounds
    log = keys["log"].parse(values.switch) if "log" in keys else False
    if low > high:
        raise node.error(f"{node.key}: low ({low}) is above high ({high}). Swap them.")
    if log and low == 0:
        raise node.error(f"{node.key}: a log range cannot start at 0. Raise `low`, or remove `log`.")
    return Range(low, high, log) if low < high else Choice((low,))


def _model(node: Node) -> str:
    """A folder becomes an absolute path, because trials do not run where the user stands."""
    name: str = node.parse(values.text)
    folder = node.base / Path(name).expanduser()
    if not folder.is_dir() and Path(name).is_dir():
        raise node.error(
            f"the model '{name}' is not beside the sweep file. Write its path from there, or pass --model."
        )
    return str(folder.resolve()) if folder.is_dir() or name.startswith((".", "~")) else name


def every_config(spaces: Iterable[Space]) -> list[dict[str, Any]] | None:
    """All configs of these spaces, or None if there are too many for a sweep ever to run out."""
    configs: list[dict[str, Any]] = []
    for space in spaces:
        options = [dimension.options() for dimension in space.values()]
        if math.prod(len(found) or math.inf for found in options) > _COUNTABLE:
            return None
        configs += [dict(zip(space, config, strict=True)) for config in product(*options)]
    return configs
