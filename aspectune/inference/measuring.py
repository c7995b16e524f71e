"""The size of a model, and its time for one text."""

import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple

from aspectune.data.document import Document
from aspectune.files import size_of
from aspectune.inference.predictor import Predictor
from aspectune.units import format_latency, format_megabytes

_TIMED_TEXTS = 11


class SizeAndLatency(NamedTuple):
    size: int
    latency: float

    def is_within(self, max_size: int | None, max_latency: float | None) -> bool:
        return self.size <= (max_size or self.size) and self.latency <= (max_latency or self.latency)

    def __str__(self) -> str:
        return f"{format_megabytes(self.size)} and {format_latency(self.latency)} a text"


def measure_saved(model: Predictor, texts: Sequence[Document]) -> SizeAndLatency:
    size = size_of(model.folder)
    return SizeAndLatency(size, latency(lambda document: model.annotate([document], model.metadata.schema), texts))


def latency(label: Callable[[Document], object], texts: Sequence[Document]) -> float:
    """The median time to label one text on this machine's CPU, over texts of all lengths."""
    timed, timings = timed_texts(texts), []
    label(timed[0])  # which loads and compiles
    for document in timed:
        started = time.perf_counter()
        label(document)
        timings.append(time.perf_counter() - started)
    return median(timings)


def timed_texts(texts: Sequence[Document]) -> list[Document]:
    """From short to long."""
    by_length = sorted(texts, key=lambda document: len(document.text))
    return [by_length[(2 * number + 1) * len(by_length) // (2 * _TIMED_TEXTS)] for number in range(_TIMED_TEXTS)]
