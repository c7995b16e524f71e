"""What a sweep searches where the user says nothing, and the configs that it starts from."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from aspectune.errors import InputError
from aspectune.models.encoder import Encoder
from aspectune.models.params import Params
from aspectune.spaces.dimensions import Choice, Dimension, Range, Space, fixed_values, names_for
from aspectune.tasks.base import Task

LENGTHS = (128, 256, 512)


@dataclass(frozen=True)
class _Size:
    below: float  # parameters, without the embedding tables
    learning_rate: Range
    head_learning_rate: Range
    epochs: Range


# A smaller encoder needs a higher rate and more epochs: BERT-tiny learns next to nothing at the papers' 5e-5.
_SIZES = (
    _Size(4e6, Range(2e-4, 1.5e-3, log=True), Range(1e-3, 2e-2, log=True), Range(5, 10)),
    _Size(30e6, Range(6e-5, 3e-4, log=True), Range(1e-3, 1e-2, log=True), Range(4, 8)),
    _Size(150e6, Range(2e-5, 1e-4, log=True), Range(2e-4, 4e-3, log=True), Range(3, 5)),
    _Size(math.inf, Range(7e-6, 3e-5, log=True), Range(1e-4, 2e-3, log=True), Range(2, 4)),
)

# Where each prior lies between a dimension's least value (0) and its greatest (1); the rest is at the centre.
# They follow the curves in benchmarks/curves: a CRF and more epochs help, and a larger batch takes a higher rate.
_PRIORS: tuple[dict[str, float], ...] = (
    {"crf": 1},
    {"crf": 1, "epochs": 1, "warmup": 0.25, "learning_rate": 0.7, "head_learning_rate": 0.8, "batch_size": 1},
    {"crf": 1, "epochs": 1, "warmup": 0.25, "learning_rate": 0.4, "head_learning_rate": 0.6},
)


def default_lengths(encoders: list[Encoder], longest_text: int) -> Choice:
    """The lengths that differ on this data. Of those that cut nothing the longest stays: it costs no more."""
    limit = min(LENGTHS[-1], *(encoder.max_length for encoder in encoders))
    return Choice((limit, *(length for length in LENGTHS if length < min(limit, longest_text))))


def full_space(task: Task, encoder: Encoder, lengths: Choice, given: Space) -> Space:
    """Every dimension of the task for one encoder. The first value of a default choice is the usual best."""
    size = next(size for size in _SIZES if encoder.body_parameters < size.below)
    space: Space = {
        "learning_rate": size.learning_rate,
        "batch_size": Choice((16, 8, 32)),
        "epochs": size.epochs,
        "max_length": lengths,
        "warmup": Range(0.0, 0.2),
        "weight_decay": Choice((0.01, 0.1)),
        "dropout": Range(0.0, 0.2),
        "head_learning_rate": size.head_learning_rate,
        "label_prior": Choice((True,)),
        "class_weights": Choice((False,)),
        "pooling": Choice(("mean", "cls")),
        "threshold": Choice(("fit",)),
        "crf": Choice((False, True)),
        "undersample": Choice((None, 8.0)),
        "oversample": Choice((0.0, 0.25)),
        **(_for_pairs(task, size) if task.is_paired else {}),
        **given,
        "model": Choice((encoder.name,)),
    }
    if (longest := space["max_length"].landmarks()[-1]) > encoder.max_length:
        raise InputError(
            f"space.max_length reaches {longest}, but '{encoder.name}' reads at most "
            f"{encoder.max_length} tokens. Lower it."
        )
    return {name: space[name] for name in names_for(task)}


def _for_pairs(task: Task, size: _Size) -> Space:
    space: Space = {"class_weights": Choice((False, True)), "undersample": Choice((4.0, 2.0, 8.0))}
    if task.unrelated:  # an epoch has several pairs for each opinion
        space["epochs"] = Range(2, math.ceil(size.epochs.high * 0.6))
    return space


def baseline(task: Task, encoder: Encoder, given: Space) -> dict[str, Any]:
    """The paper's recipe, except for what the user fixed."""
    recipe = asdict(Params(encoder.name, max_length=min(Params.max_length, encoder.max_length)))
    recipe |= task.recipe | fixed_values(given)
    return {name: recipe[name] for name in names_for(task)}


def centre(space: Space) -> dict[str, Any]:
    """The middle of each range and the first of each choice."""
    return {name: _at(dimension, 0.5) for name, dimension in space.items()}


def priors(space: Space) -> list[dict[str, Any]]:
    """The configs to try first, in order. They keep to the space, so they follow the encoder's size."""
    return [centre(space) | {name: _prior(space[name], at) for name, at in p.items() if name in space} for p in _PRIORS]


def _prior(dimension: Dimension, share: float) -> Any:
    if isinstance(dimension, Range):
        return _at(dimension, share)
    ordered = sorted(dimension.values, key=lambda value: value or 0)
    return ordered[round(share * (len(ordered) - 1))]


def _at(dimension: Dimension, share: float) -> Any:
    if isinstance(dimension, Choice):
        return dimension.values[0]
    low, high = dimension.low, dimension.high
    value = low * (high / low) ** share if dimension.log else low + share * (high - low)
    return round(value) if isinstance(low, int) else readable(value, dimension)


def grid(space: Space, given: Space) -> Space:
    """Only what the user lists varies. A range gives its ends and its middle."""

    def points(name: str, dimension: Dimension) -> Iterable[Any]:
        if name in given and isinstance(dimension, Choice):
            return dimension.values
        return dict.fromkeys(_at(dimension, share) for share in ((0.5, 0, 1) if name in given else (0.5,)))

    return {name: Choice(tuple(points(name, dimension))) for name, dimension in space.items()}


def nearest(params: dict[str, Any], space: Space) -> dict[str, Any]:
    """The config of this space that is most like one from elsewhere."""

    def moved(dimension: Dimension, value: Any, otherwise: Any) -> Any:
        if value in dimension:
            return value
        if type(value) not in (int, float):
            return otherwise
        numbers = [dimension.low, dimension.high] if isinstance(dimension, Range) else dimension.values
        return min((n for n in numbers if type(n) in (int, float)), key=lambda n: abs(n - value), default=otherwise)

    return {name: moved(space[name], params.get(name, value), value) for name, value in centre(space).items()}


def readable(value: float, bounds: Range) -> float:
    """Three significant digits, which is finer than any score can tell apart."""
    return min(max(float(f"{value:.3g}"), bounds.low), bounds.high)
