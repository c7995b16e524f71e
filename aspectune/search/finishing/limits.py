"""The size and the latency of a model, and which encoders keep to the user's limits on them."""

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from aspectune.data.document import Document
from aspectune.errors import InputError
from aspectune.planning.inputs import Inputs
from aspectune.search.state.final import MeasuredLimits
from aspectune.spaces.defaults import centre
from aspectune.spaces.spec import FinishSettings
from aspectune.units import format_latency, format_megabytes

log = logging.getLogger(__name__)

_TIMED_TEXTS = 11
_BYTES_PER_FINGERPRINT = 16
_BYTES_OF_METADATA = 100_000


class SizeAndLatency(NamedTuple):
    size: int
    latency: float

    def is_within(self, limits: FinishSettings) -> bool:
        return self.size <= (limits.max_size or self.size) and self.latency <= (limits.max_latency or self.latency)

    def __str__(self) -> str:
        return f"{format_megabytes(self.size)} and {format_latency(self.latency)} a text"


def measure_limits(inputs: Inputs, limits: FinishSettings, earlier: MeasuredLimits | None) -> MeasuredLimits:
    """Find the encoders whose models will keep to the limits. Refuses limits that none can meet."""
    if earlier and (earlier.max_size, earlier.max_latency) == (limits.max_size, limits.max_latency):
        return earlier
    allowed = sorted(_allowed_encoders(inputs, limits))
    return MeasuredLimits(max_size=limits.max_size, max_latency=limits.max_latency, allowed=allowed)


def _allowed_encoders(inputs: Inputs, limits: FinishSettings) -> set[str]:
    if not limits.max_size and not limits.max_latency:
        return set(inputs.encoders)
    measured = {name: _measure_untrained(inputs, name) for name in inputs.encoders}
    allowed = {name for name, taken in measured.items() if taken.is_within(limits)}
    if not allowed:
        raise InputError(
            "no encoder keeps to --max-size and --max-latency: "
            f"{'; '.join(f'{name} takes {taken}' for name, taken in measured.items())}. "
            "Raise the limit, or start a sweep with a smaller --model."
        )
    for name in sorted(measured.keys() - allowed):
        log.info("%s takes %s, so it can only teach", name, measured[name])
    return allowed


def measure_saved(folder: Path, label: Callable[[Document], object], texts: Sequence[Document]) -> SizeAndLatency:
    return SizeAndLatency(sum(path.stat().st_size for path in folder.iterdir()), _latency(label, texts))


def _latency(label: Callable[[Document], object], texts: Sequence[Document]) -> float:
    """The median time to label one text on this machine's CPU, over texts of all lengths."""
    by_length, timings = sorted(texts, key=lambda document: len(document.text)), []
    label(by_length[0])  # which loads and compiles
    for number in range(_TIMED_TEXTS):
        started = time.perf_counter()
        label(by_length[(2 * number + 1) * len(by_length) // (2 * _TIMED_TEXTS)])
        timings.append(time.perf_counter() - started)
    return median(timings)


def _measure_untrained(inputs: Inputs, name: str) -> SizeAndLatency:
    """Training changes neither the size of a network nor its speed."""
    from aspectune.inference.saved_model import build_network  # torch
    from aspectune.models.encoder import load_tokenizer, load_weights
    from aspectune.models.infer import infer
    from aspectune.models.tokens import tokenize

    encoder, config, schema = inputs.encoders[name], centre(inputs.spaces[name]), inputs.data.whole_schema
    task, tokenizer = inputs.task, load_tokenizer(encoder.folder)
    network = build_network(load_weights(encoder.folder), task, schema, config, encoder.summary_token)

    def label(document: Document) -> None:
        rows = tokenize(tokenizer, [task.examples.example(document, schema)], config.max_length)
        infer(network, rows)

    weights = inputs.networks_per_run * sum(weight.nbytes for weight in network.parameters())
    vocabulary = len(tokenizer.backend_tokenizer.to_str(pretty=True).encode())
    others = _BYTES_PER_FINGERPRINT * len(inputs.data.labelled) + _BYTES_OF_METADATA
    return SizeAndLatency(weights + vocabulary + others, inputs.networks_per_run * _latency(label, inputs.data.train))
