"""A model of a trial's peak memory, and the cut of a step that keeps it within a limit. It needs no GPU."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from aspectune.errors import SweepError
from aspectune.models.batching import fill, shapes
from aspectune.models.encoder import Encoder
from aspectune.units import MIB, format_size

_FLOAT = 4
# Python, torch, transformers, scikit-learn and a tokenizer; or CUDA's context and workspaces.
_BASE = {"cpu": 630 * MIB, "cuda": 600 * MIB}
_RAY_WORKER = {"cpu": 180 * MIB, "cuda": 0}  # Ray, and the kernels that earlier trials compiled
_MIXED_KERNELS = {"cpu": 500 * MIB, "cuda": 0}  # oneDNN keeps one for each shape in mixed precision
# Allocators hold more than is in use. CUDA's is fitted to the GermEval paper's V100, and to nothing else.
_SLACK = {"cpu": 1.35, "cuda": 1.08}
# A longer pass is no faster on a CPU, and would only take memory from the user's other programs.
_PASS_TOKENS = {"cpu": 1024, "cuda": 65536}


class DoesNotFit(SweepError):
    def __init__(self, needed: float, limit: float) -> None:
        super().__init__(f"the config needs {format_size(needed)} of memory, and the limit is {format_size(limit)}")


@dataclass(frozen=True)
class Footprint:
    """Bytes that a trial holds throughout, and bytes that a pass adds for its tokens and pairs of tokens."""

    device: str
    base: float
    weights: float  # with gradients and the optimiser's state
    layers: int
    per_token: float  # in each layer
    per_pair: float  # in each layer
    layer_input: float  # all that checkpointing keeps, per token and layer
    head_per_token: float
    checkpointing: bool = False

    def activations(self, lengths: Sequence[int]) -> float:
        """For one forward and backward pass over these descending lengths."""
        groups = shapes(lengths)
        tokens = sum(count * length for count, length in groups)
        layer = tokens * self.per_token + sum(count * length**2 for count, length in groups) * self.per_pair
        kept = self.layers * tokens * self.layer_input + layer if self.checkpointing else self.layers * layer
        gradients = layer / 2  # of the one layer that the backward pass is in
        return _SLACK[self.device] * (kept + gradients + tokens * self.head_per_token)

    def peak(self, lengths: Sequence[int]) -> float:
        return self.base + self.weights + self.activations(lengths)

    def least(self, longest: int) -> float:
        """The smallest limit under which this length trains at all."""
        return replace(self, checkpointing=True).peak([longest])


@dataclass(frozen=True)
class Layout:
    """How steps are run: with or without checkpointing, and with how many bytes for a pass."""

    footprint: Footprint
    room: float

    def passes(self, lengths: Sequence[int]) -> list[slice]:
        """The micro-batches of a step with these descending lengths."""
        most = _PASS_TOKENS[self.footprint.device]
        return fill(lengths, lambda part: sum(part) <= most and self.footprint.activations(part) <= self.room)

    def peak(self, lengths: Sequence[int]) -> float:
        return max(self.footprint.peak(lengths[group]) for group in self.passes(lengths))

    def ceiling(self, lengths: Sequence[int]) -> float:
        """Where a worker starts to hand free RAM back, early enough to stay under the `peak`.

        No earlier than that: a trial that stays above its ceiling takes page faults in every step.
        """
        peak, footprint = self.peak(lengths), self.footprint
        activations = peak - footprint.base - footprint.weights
        return peak - min(64 * MIB, activations / 4) - 0.05 * (peak - footprint.base)

    def after_failure(self, lengths: Sequence[int]) -> "Layout | None":
        """A smaller layout than one under which this pass ran out of memory, if there is any."""
        if len(lengths) > 1:
            return replace(self, room=self.footprint.activations(lengths) / 2)
        if self.footprint.checkpointing:
            return None
        footprint = replace(self.footprint, checkpointing=True)
        return Layout(footprint, footprint.activations(lengths))


def lay_out(footprint: Footprint, limit: float, longest: int) -> Layout:
    """Checkpointing costs a third more time, so it is used only when the longest example does not fit without."""
    if footprint.least(longest) > limit:
        raise DoesNotFit(footprint.least(longest), limit)
    footprint = replace(footprint, checkpointing=footprint.peak([longest]) > limit)
    # Rounded down in steps of a fifth, so that a little more or less free memory seldom changes the cut.
    room = 2 ** (math.floor(4 * math.log2(limit - footprint.base - footprint.weights)) / 4)
    return Layout(footprint, room)


def estimate(
    encoder: Encoder, device: str, precision: str, classes: int, per_word: bool, seen: int, in_ray: bool = False
) -> Footprint:
    """`seen` counts the token ids in the training texts: the fast path trains no other rows of the embedding."""
    size = _FLOAT if precision == "fp32" else _FLOAT // 2
    hidden, trained = encoder.hidden, encoder.parameters + classes * encoder.hidden
    held = encoder.parameters * (2 if device == "cpu" else 1)  # a worker keeps the pretrained weights in RAM
    if encoder.packs:
        trained -= (encoder.vocabulary - seen) * hidden
        held += seen * hidden
    weights = _FLOAT * (held + 3 * trained) + (0 if size == _FLOAT else size * encoder.body_parameters)
    # Per layer: the inputs of two norms and two dropout masks; queries, keys, values, their mix and the inputs
    # of two projections (the others' are copied in mixed precision); both sides of the activation function.
    copies = 0 if size == _FLOAT else 2
    per_token = hidden * (4 * _FLOAT + (6 + copies) * size) + 2 * encoder.intermediate * size
    fused = device == "cuda" and encoder.packs
    return Footprint(
        device=device,
        base=_BASE[device] + in_ray * _RAY_WORKER[device] + (precision != "fp32") * _MIXED_KERNELS[device],
        weights=weights,
        layers=encoder.layers,
        per_token=per_token,
        per_pair=0 if fused else 3 * _FLOAT * encoder.heads,  # the weights, the mask and their product
        layer_input=_FLOAT * hidden,
        head_per_token=_FLOAT * (3 * hidden + per_word * 8 * classes),
    )
