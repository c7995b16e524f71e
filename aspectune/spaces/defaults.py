"""What a sweep searches where the user says nothing, and the configs that it starts from."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from aspectune.errors import InputError
from aspectune.models.config import Config, settings_of
from aspectune.models.encoder import Encoder
from aspectune.spaces.dimensions import Choice, Dimension, Range, Space, fixed_values
from aspectune.tasks.base import Task

_LENGTHS = (128, 256, 512)
USUAL_BATCH_SIZE = 16
_EXAMPLES_FOR_ALL_STEPS = 400  # fewer are learnt by heart in fewer steps
_PAIRS_PER_TEXT = 5  # about, after undersampling
_MOST_WEAK_TEXTS_READ = 20_000  # in all epochs of a first stage, unless one epoch has more
_TEXTS_FOR_USUAL_SECOND_STAGE = 250
_LEAST_SHARE_OF_RATE, _LEAST_SHARE_OF_STEPS = 0.2, 0.5  # in a second stage


@dataclass(frozen=True)
class _SizeClass:
    below: float  # parameters, without the embedding tables
    learning_rate: Range
    head_learning_rate: Range
    epochs: Range  # where they give enough steps
    enough_steps: int

    def enough_epochs(self, examples: float, batch_size: int) -> int:
        steps = self.enough_steps * min(1.0, math.sqrt(examples / _EXAMPLES_FOR_ALL_STEPS))
        return round(steps / max(1, math.ceil(examples / batch_size)))

    def after_weak_labels(self, text_count: int) -> "_SizeClass":
        """On few texts, the usual training would undo what the weak labels have taught."""
        share = min(1.0, text_count / _TEXTS_FOR_USUAL_SECOND_STAGE)
        of_rate, of_steps = max(share, _LEAST_SHARE_OF_RATE), max(share, _LEAST_SHARE_OF_STEPS)

        def lower(rates: Range) -> Range:
            low, high = (rates.rounded(of_rate * rate) for rate in (rates.low, rates.high))
            return Range(low, high, log=True)

        fewest, most = (math.ceil(of_steps * end) for end in (self.epochs.low, self.epochs.high))
        return replace(
            self,
            learning_rate=lower(self.learning_rate),
            head_learning_rate=lower(self.head_learning_rate),
            epochs=Range(fewest, most),
            enough_steps=round(of_steps * self.enough_steps),
        )


# A smaller encoder needs a higher rate and more epochs: BERT-tiny learns next to nothing at the papers' 5e-5.
_SIZE_CLASSES = (
    _SizeClass(4e6, Range(2e-4, 1.5e-3, log=True), Range(1e-3, 2e-2, log=True), Range(5, 10), 560),
    _SizeClass(30e6, Range(6e-5, 3e-4, log=True), Range(1e-3, 1e-2, log=True), Range(4, 8), 420),
    _SizeClass(150e6, Range(2e-5, 1e-4, log=True), Range(2e-4, 4e-3, log=True), Range(3, 5), 320),
    _SizeClass(math.inf, Range(7e-6, 3e-5, log=True), Range(1e-4, 2e-3, log=True), Range(2, 4), 320),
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
    limit = min(_LENGTHS[-1], *(encoder.max_length for encoder in encoders))
    return Choice((limit, *(length for length in _LENGTHS if length < min(limit, longest_text))))


def full_space(
    task: Task,
    encoder: Encoder,
    lengths: Choice,
    given: Space,
    examples_per_epoch: Callable[[Config], float],
    text_count: int = _TEXTS_FOR_USUAL_SECOND_STAGE,
) -> Space:
    """Every dimension of the task for one encoder. The first value of a default choice is the usual best."""
    size = _size_class(encoder.body_parameters)
    if "weak_epochs" in given and given["weak_epochs"].landmarks()[0]:  # so every config has them
        size = size.after_weak_labels(text_count)
    space: Space = {
        "learning_rate": size.learning_rate,
        "batch_size": Choice((USUAL_BATCH_SIZE, 8, 32)),
        "epochs": size.epochs,
        "max_length": lengths,
        "warmup": Range(0.0, 0.2),
        "weight_decay": Choice((0.01, 0.1)),
        "dropout": Range(0.0, 0.2),
        "head_learning_rate": size.head_learning_rate,
        "label_prior": Choice((True,)),
        "class_weights": Choice((False,)),
        "pooling": Choice(("mean", "cls")),
        "adversarial": Choice((0.0,)),
        "threshold": Choice(("auto",)),
        "crf": Choice((False, True)),
        "category_names": Choice((True,)),
        "undersample": Choice((None, 8.0)),
        "oversample": Choice((0.0, 0.25)),
    }
    if task.examples.is_paired:
        space |= {"class_weights": Choice((False, True)), "undersample": Choice((4.0, 2.0, 8.0))}
        space["threshold"] = Choice(("fit",))  # as both of these skew the probabilities
        if task.examples.unrelated_target:  # an epoch has several pairs for each opinion
            space["epochs"] = Range(2, max(3, math.ceil(size.epochs.high * 0.6)))
    if task.role == "opinions":  # over three tags, a CRF costs little
        space["crf"] = Choice((True, False))
    space |= {**given, "model": Choice((encoder.name,))}
    longest = space["max_length"].landmarks()[-1]
    if longest > encoder.max_length:
        raise InputError(
            f"space.max_length reaches {longest}, but '{encoder.name}' reads at most "
            f"{encoder.max_length} tokens. Lower it."
        )
    space = {name: space[name] for name in settings_of(task) if name in space}
    usual = centre(space)
    enough = size.enough_epochs(examples_per_epoch(usual), usual.batch_size)
    if "epochs" not in given and enough > usual.epochs:
        space["epochs"] = Range(enough - enough // 3, enough + enough // 3)
    return space


def _size_class(body_parameters: float) -> _SizeClass:
    return next(size for size in _SIZE_CLASSES if body_parameters < size.below)


def usual_epochs(body_parameters: float, examples: float) -> int:
    """The default config's epochs for an encoder of this size."""
    enough = enough_epochs(body_parameters, examples, USUAL_BATCH_SIZE)
    return max(enough, int(_middle(_size_class(body_parameters).epochs)))


def enough_epochs(body_parameters: float, examples: float, batch_size: int) -> int:
    """The epochs in which an encoder of this size takes the steps that it needs. Six on 50 texts would be 20 steps."""
    return _size_class(body_parameters).enough_epochs(examples, batch_size)


def first_stage_config(task: Task, encoder: Encoder, text_count: int = 1) -> Config:
    """The config that learns the weak labels. No setting of a trial changes it, so all can share its model."""
    examples = text_count * (_PAIRS_PER_TEXT if task.examples.is_paired and task.examples.unrelated_target else 1)
    return centre(full_space(task, encoder, default_lengths([encoder], 0), {}, lambda _: examples))


def usual_weak_epochs(task: Task, encoder: Encoder, text_count: int) -> int:
    """As many as on the user's own labels, and fewer on very many texts."""
    return max(1, min(first_stage_config(task, encoder, text_count).epochs, _MOST_WEAK_TEXTS_READ // text_count))


def grid_space(space: Space, given: Space) -> Space:
    """The space in which only what the user lists varies. A range gives its middle and its ends."""

    def points(name: str, dimension: Dimension) -> Iterable[Any]:
        if name not in given:
            return [_middle(dimension)]
        if isinstance(dimension, Choice):
            return dimension.values
        return dict.fromkeys(_at_share(dimension, share) for share in (0.5, 0, 1))

    return {name: Choice(tuple(points(name, dimension))) for name, dimension in space.items()}


def baseline(task: Task, encoder: Encoder, given: Space) -> Config:
    """The paper's recipe, except for what the user fixed."""
    recipe = Config(model=encoder.name).model_dump(exclude={"weak_epochs"})
    recipe["max_length"] = min(recipe["max_length"], encoder.max_length)
    recipe |= {**task.recipe, **fixed_values(given)}
    return Config(**{name: recipe[name] for name in settings_of(task) if name in recipe})


def centre(space: Space) -> Config:
    """The middle of each range and the first of each choice."""
    return Config(**{name: _middle(dimension) for name, dimension in space.items()})


def priors(space: Space) -> list[Config]:
    """The configs to try first, in order. They keep to the space, so they follow the encoder's size."""
    return [
        centre(space).replace(**{name: _at_share(space[name], share) for name, share in prior.items() if name in space})
        for prior in _PRIORS
    ]


def nearest(config: Config, space: Space) -> Config:
    """The config of this space that is most like one from elsewhere."""

    def moved_into(dimension: Dimension, value: Any) -> Any:
        if value in dimension:
            return value
        allowed = [dimension.low, dimension.high] if isinstance(dimension, Range) else dimension.values
        numbers = [number for number in allowed if type(number) in (int, float)]
        if type(value) not in (int, float) or not numbers:
            return _middle(dimension)
        return min(numbers, key=lambda number: abs(number - value))

    given = config.to_json()
    return centre(space).replace(**{name: moved_into(space[name], given[name]) for name in space if name in given})


def _middle(dimension: Dimension) -> Any:
    return dimension.values[0] if isinstance(dimension, Choice) else _at_share(dimension, 0.5)


def _at_share(dimension: Dimension, share: float) -> Any:
    """The value that lies this far from the dimension's least (0) to its greatest (1)."""
    if isinstance(dimension, Choice):
        ascending = sorted(dimension.values, key=lambda value: value or 0)
        return ascending[round(share * (len(ascending) - 1))]
    low, high = dimension.low, dimension.high
    value = low * (high / low) ** share if dimension.log else low + share * (high - low)
    return round(value) if isinstance(low, int) else dimension.rounded(value)
