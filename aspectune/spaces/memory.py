"""A model of a trial's peak memory, and the cut of a step that keeps it within a limit. It needs no GPU."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from aspectune.data.document import Document
from aspectune.errors import SweepError
from aspectune.models.batching import fill, shapes
from aspectune.models.encoder import Encoder
from aspectune.tasks.base import Scheme, Task
from aspectune.tasks.words import find_words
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
# For each pair of a CRF's tags: the weight with its gradient and moments, whether the move is legal, and
# the working copies of a backward pass or of decoding.
_BYTES_PER_TRANSITION = 4 * _FLOAT + 1 + 4 * _FLOAT
_BYTES_PER_DECODED_LOGIT = 6 * _FLOAT  # copies, probabilities, and Viterbi's back pointers
_BYTES_PER_DEV_SCORE = 80  # while a threshold is fitted


class DoesNotFit(SweepError):
    def __init__(self, needed: float, limit: float) -> None:
        super().__init__(f"the config needs {format_size(needed)} of memory, and the limit is {format_size(limit)}")


@dataclass(frozen=True)
class HeadSize:
    """What the memory of a head, and of evaluating it, depends on."""

    classes: int
    per_word: bool = False
    crf: bool = False
    dev_scores: int = 0  # the probabilities of one evaluation, which are all held at once
    longest_dev_words: int = 0  # a text's windows are decoded together

    @classmethod
    def of(cls, task: Task, scheme: Scheme, dev: Sequence[Document], crf: bool) -> "HeadSize":
        classes = task.classes(scheme)
        if task.kind == "tags":
            longest = max((document.text for document in dev), key=len)
            return cls(classes, per_word=True, crf=crf, longest_dev_words=len(find_words(longest)))
        return cls(classes, dev_scores=len(dev) * max(len(scheme.labels), len(scheme.categories)))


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
    evaluation: float = 0  # what an evaluation adds, in place of a pass
    can_checkpoint: bool = True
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
        return self.base + self.weights + max(self.activations(lengths), self.evaluation)

    def least(self, longest: int) -> float:
        """The smallest limit under which this length trains at all."""
        return replace(self, checkpointing=self.can_checkpoint).peak([longest])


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
        if self.footprint.checkpointing or not self.footprint.can_checkpoint:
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


def precision_for(encoder: Encoder, precision: str) -> str:
    """The precision in which this encoder trains, where the others train in `precision`."""
    return precision if encoder.allows_mixed_precision else "fp32"


def estimate(
    encoder: Encoder, device: str, precision: str, head: HeadSize, seen: int, in_ray: bool = False
) -> Footprint:
    """`seen` counts the token ids in the training texts: the fast path trains no other rows of the embedding."""
    precision = precision_for(encoder, precision)
    size = _FLOAT if precision == "fp32" else _FLOAT // 2
    hidden, trained = encoder.hidden, encoder.parameters + head.classes * encoder.hidden
    held = encoder.parameters * (2 if device == "cpu" else 1)  # a worker keeps the pretrained weights in RAM
    if encoder.packs:
        trained -= (encoder.vocabulary - seen) * hidden
        held += seen * hidden
    weights = _FLOAT * (held + 3 * trained)
    if precision != "fp32":  # autocast keeps a 16-bit copy of each layer
        weights += size * min(encoder.body_parameters, encoder.parameters)
    if head.crf:
        weights += _BYTES_PER_TRANSITION * head.classes**2
    evaluation = _BYTES_PER_DECODED_LOGIT * head.longest_dev_words * head.classes
    if device == "cpu":  # thresholds are fitted in RAM, not on a GPU
        evaluation += _BYTES_PER_DEV_SCORE * head.dev_scores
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
        head_per_token=_FLOAT * (3 * hidden + head.per_word * 8 * head.classes),
        evaluation=evaluation,
        can_checkpoint=encoder.can_checkpoint,
    )
