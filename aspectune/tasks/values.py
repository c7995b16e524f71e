"""The plain values that a task exchanges with a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

HeadKind = Literal["label", "labels", "tags"]
"""What a model gives for a text: one label, a set of labels, or a tag for each word."""

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True, slots=True)
class Example:
    """What a model reads of one document."""

    text: str
    words: Sequence[tuple[int, int]] = ()  # the spans that get a tag each
    phrases: Sequence[str] | None = None  # each is paired with the text and gets a label of its own


@dataclass(frozen=True, slots=True)
class Output:
    """What a model says of one example.

    `probabilities` has a row of class probabilities for the text, or one for each phrase. With `tags`, it has the
    probability of each word's tag instead.
    """

    probabilities: NDArray[np.float32]
    tags: Sequence[int] = ()


@dataclass(frozen=True)
class LabelSchema:
    """What a model is asked, and how its outputs are read. It is stored with the model."""

    labels: tuple[str, ...]
    threshold: float = DEFAULT_THRESHOLD
    categories: tuple[str, ...] = ()  # that each text is paired with
    phrases: dict[str, str] = field(default_factory=dict)  # the user's own, by category
