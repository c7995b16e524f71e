"""The plain values that a task exchanges with a model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aspectune.data.document import LabelKind

HeadKind = Literal["label", "labels", "tags"]
"""What a model gives for a text: one label, a set of labels, or a tag for each word."""

Probabilities = NDArray[np.float32]

DEFAULT_THRESHOLD = 0.5

MAIN_HEAD = "head"
"""The name of the head that every task has. A task names its auxiliary heads itself."""


@dataclass(frozen=True, slots=True)
class Example:
    """What a model reads of one document."""

    text: str
    words: Sequence[tuple[int, int]] = ()  # the spans that get a tag each; single characters if the schema says so
    phrases: Sequence[str] | None = None  # each is paired with the text and gets a label of its own


@dataclass(frozen=True, slots=True)
class Output:
    """What a model says of one example.

    `probabilities` has a row of class probabilities for the text, or one for each phrase. With `tags`, it has the
    probability of each word's tag instead.
    """

    probabilities: NDArray[np.float32]
    tags: Sequence[int] = ()
    auxiliary: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)  # the probabilities of any other heads

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(probabilities).all() for probabilities in (self.probabilities, *self.auxiliary.values()))


class HeadRow(NamedTuple):
    """What one row of a head's layer stands for. Rows that are equal in two models mean the same."""

    label: str
    role: str = "label"  # for a category, which has several rows: what this one says of it

    @property
    def is_of_category(self) -> bool:
        return self.role != "label"


@dataclass(frozen=True)
class SigmoidHeadSpec:
    """An auxiliary head, which gives a line of sigmoids for each row or for each word."""

    per: Literal["row", "word"]
    class_count: int
    layers: Mapping[str, Sequence[HeadRow]]  # the rows of each linear layer, by its attribute in the head
    category_count: int = 0  # if set, the classes belong to this many categories, and each attends over the tokens


@dataclass(frozen=True, kw_only=True, slots=True)
class SigmoidTarget:
    """What such a head learns from one row."""

    line_count: int  # of the row's logits
    lines: Sequence[int]  # those that `truth` and `weights` are for
    truth: NDArray[np.float32]
    weights: NDArray[np.float32]  # 0 where the truth is not known
    columns: NDArray[np.intp] | None = None  # the classes that `truth` and `weights` are for; None for all

    @classmethod
    def unknown(cls, class_count: int) -> "SigmoidTarget":
        """A target for one line that teaches nothing, until it is filled in."""
        truth, weights = np.zeros((2, 1, class_count), np.float32)
        return cls(line_count=1, lines=[0], truth=truth, weights=weights)


@dataclass(frozen=True)
class LabelSchema:
    """What a model is asked, and how its outputs are read. It is stored with the model."""

    labels: tuple[str, ...]
    threshold: float = DEFAULT_THRESHOLD
    categories: tuple[str, ...] = ()  # that each text is paired with, or that a head attends for
    phrases: dict[str, str] = field(default_factory=dict)  # the user's own descriptions, by category
    text_polarities: tuple[str, ...] = ()  # for `opinions`, whose `labels` are the polarities of opinions
    kinds: tuple[LabelKind, ...] = ()  # for `opinions`: the kinds of label that it has learnt
    without_examples: tuple[str, ...] = ()  # those of the `categories` that no training text is labelled for
    tags_characters: bool = False  # in place of words, as its spans may begin and end inside one
    domains: tuple[str, ...] = ()  # for a start: the domain of each of the `categories`

    @property
    def is_of_start(self) -> bool:
        return bool(self.domains)

    def labelled_in(self, domain: str | None) -> list[int]:
        """The indices of the categories that a text of this domain has been labelled for. The others are unknown."""
        if self.domains:
            return [index for index, its_domain in enumerate(self.domains) if its_domain == domain]
        return [index for index, category in enumerate(self.categories) if category not in self.without_examples]

    def with_categories(self, more: Iterable[str]) -> "LabelSchema":
        """With categories that have no example."""
        new = set(more) - set(self.categories)
        return replace(
            self,
            categories=tuple(sorted({*self.categories, *new})),
            without_examples=tuple(sorted({*self.without_examples, *new})),
        )
