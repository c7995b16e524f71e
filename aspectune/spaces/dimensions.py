"""A search space: for each hyperparameter a fixed value, a choice or a range."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from aspectune.models.config import Config, settings_of
from aspectune.settings import Settings
from aspectune.spaces.entries import Entry
from aspectune.tasks import BUILT_IN_TASKS
from aspectune.tasks.base import Task

_MOST_COUNTED_CONFIGS = 10_000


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

    def rounded(self, value: float) -> float:
        """A value of this range with three significant digits, which is finer than any score can tell apart."""
        return min(max(float(f"{value:.3g}"), self.low), self.high)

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


Dimension = Choice | Range
Space = dict[str, Dimension]


def fixed_values(space: Mapping[str, Dimension]) -> dict[str, Any]:
    choices = {name: dimension for name, dimension in space.items() if isinstance(dimension, Choice)}
    return {name: choice.values[0] for name, choice in choices.items() if len(choice.values) == 1}


def listed_values(space: Mapping[str, Dimension]) -> dict[str, tuple[Any, ...]]:
    """Of the settings that have a list of several."""
    choices = {name: dimension for name, dimension in space.items() if isinstance(dimension, Choice)}
    return {name: choice.values for name, choice in choices.items() if len(choice.values) > 1}


def untried_values(listed: Mapping[str, Sequence[Any]], tried: Sequence[Config]) -> dict[str, list[Any]]:
    """For each setting but the encoder, the listed values that none of these configs has, if there are any."""
    untried = {
        name: [value for value in values if all(getattr(config, name) != value for config in tried)]
        for name, values in listed.items()
        if name != "model"
    }
    return {name: values for name, values in untried.items() if values}


def searched_by_user(given: Mapping[str, Dimension]) -> dict[str, Dimension]:
    """The lists and ranges among the settings that a user has given, without the encoders."""
    return {name: dimension for name, dimension in given.items() if name not in ("model", *fixed_values(given))}


def space_to_json(space: Mapping[str, Dimension]) -> dict[str, Any]:
    """The space as a sweep file writes it."""
    return {name: dimension.plain() for name, dimension in space.items()}


def parse_space(entry: Entry, *tasks: Task) -> Space:
    space = {}
    for name, child in entry.as_mapping(Config.model_fields).items():
        if not any(name in settings_of(task) for task in tasks):
            users = ", ".join(other.name for other in BUILT_IN_TASKS.values() if name in settings_of(other))
            raise child.error(f"{child.key} has no effect on the task '{tasks[0].name}', only on {users}. Remove it.")
        space[name] = _parse_range(child, name) if isinstance(child.value, dict) else _parse_choice(child, name)
    return space


def _parse_choice(entry: Entry, name: str) -> Choice:
    parse = partial(Config.parse, name)
    values = [_encoder_name(item) if name == "model" else item.parse(parse) for item in entry.as_list()]
    return Choice(tuple(dict.fromkeys(values)))


def _parse_range(entry: Entry, name: str) -> Dimension:
    keys = entry.as_mapping(("low", "high", "log"))
    bounds = [keys[key].parse(partial(Config.parse, name)) for key in ("low", "high") if key in keys]
    if len(bounds) < 2 or any(type(bound) not in (int, float) for bound in bounds):
        raise entry.error(f"{entry.key}: a range needs the numbers `low` and `high`. For a choice, write a list.")
    low, high = bounds
    log = keys["log"].parse(partial(_Scale.parse, "log")) if "log" in keys else False
    if low > high:
        raise entry.error(f"{entry.key}: low ({low}) is above high ({high}). Swap them.")
    if log and low == 0:
        raise entry.error(f"{entry.key}: a log range cannot start at 0. Raise `low`, or remove `log`.")
    return Range(low, high, log) if low < high else Choice((low,))


class _Scale(Settings):
    log: bool = False


def _encoder_name(entry: Entry) -> str:
    """A hub name, or a folder's absolute path, because trials do not run where the user stands."""
    name, folder = entry.as_name(), entry.as_path()
    if not folder.is_dir() and Path(name).is_dir():
        raise entry.error(
            f"the model '{name}' is not beside the sweep file. Write its path from there, or pass --model."
        )
    return str(folder.resolve()) if folder.is_dir() or name.startswith((".", "~")) else name


def every_config(spaces: Iterable[Space]) -> list[Config] | None:
    """All configs of these spaces, or None if there are too many for a sweep ever to run out."""
    configs: list[Config] = []
    for space in spaces:
        options = [dimension.options() for dimension in space.values()]
        if math.prod(len(values) or math.inf for values in options) > _MOST_COUNTED_CONFIGS:
            return None
        configs += [Config(**dict(zip(space, values, strict=True))) for values in product(*options)]
    return configs
