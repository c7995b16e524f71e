"""A model of a trial's peak memory, and the cut of a step that keeps it within a limit. It needs no GPU."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from aspectune.data.document import Document
from aspectune.errors import SweepError
from aspectune.models.batching import MOST_TAGS_BY_HALVING, groups_that_fit, padded_shapes
from aspectune.models.encoder import Encoder
from aspectune.models.head_rows import layers_of
from aspectune.tasks.base import Task
from aspectune.tasks.values import LabelSchema
from aspectune.tasks.words import find_units
from aspectune.units import MIB, format_size

_FLOAT = 4
# Python, torch, transformers, scikit-learn and a tokenizer; or CUDA's context.
_BASE = {"cpu": 630 * MIB, "cuda": 600 * MIB}
# cuBLAS takes up to 32 MiB from torch's allocator for the forward pass's thread, and as much for the backward pass's.
_WORKSPACES = {"cpu": 0, "cuda": 64 * MIB}
_RAY_WORKER = {"cpu": 180 * MIB, "cuda": 0}  # Ray, and the kernels that earlier trials compiled
_MIXED_KERNELS = {"cpu": 85 * MIB, "cuda": 0}  # that oneDNN keeps in mixed precision
# Allocators hold more than is in use. CUDA's is fitted to the GermEval paper's V100, and to nothing else.
_SLACK = {"cpu": 1.35, "cuda": 1.08}
# A longer pass is no faster on a CPU, and would only take memory from the user's other programs.
_PASS_TOKENS = {"cpu": 1024, "cuda": 65536}
# For each pair of a CRF's tags: the weight with its gradient and moments, whether the move is legal, and
# the working copies of a backward pass or of decoding.
_BYTES_PER_TRANSITION = 4 * _FLOAT + 1 + 4 * _FLOAT
_MATRICES_PER_CRF_WORD = 12  # with padding to a power of two
_BYTES_PER_DECODED_LOGIT = 6 * _FLOAT  # copies, probabilities, and Viterbi's back pointers
_BYTES_PER_DEV_SCORE = 80  # while a threshold is fitted
_CHARACTERS_PER_WORD = 4  # or fewer, where each mark is a word


class DoesNotFit(SweepError):
    def __init__(self, needed: float, limit: float) -> None:
        super().__init__(f"the config needs {format_size(needed)} of memory, and the limit is {format_size(limit)}")


@dataclass(frozen=True)
class HeadSize:
    """What the memory of a head, and of evaluating it, depends on."""

    classes: int
    per_word: bool = False
    lines_per_token: int = 1  # more where characters are tagged
    crf: bool = False
    dev_scores: int = 0  # the probabilities of one evaluation, which are all held at once
    longest_dev_words: int = 0  # a text's windows are decoded together
    auxiliary_per_token: int = 0  # the logits that auxiliary heads compute for each token
    auxiliary_dev_scores: int = 0  # their probabilities on dev
    name_matrices: int = 0  # in the name maps

    @classmethod
    def of(cls, task: Task, schema: LabelSchema, dev: Sequence[Document]) -> "HeadSize":
        """The size of a task's head, without a CRF."""
        classes = task.examples.class_count(schema)
        if task.examples.head_kind == "tags":
            longest_text = max((document.text for document in dev), key=len)
            auxiliary = task.examples.auxiliary_heads(schema).values()
            per_word = _CHARACTERS_PER_WORD if schema.tags_characters else 1
            dev_words = sum(len(document.text) for document in dev) // _CHARACTERS_PER_WORD
            lines = {"row": len(dev), "word": per_word * dev_words}
            layers = layers_of(task.examples, schema).items()
            roles = {(layer, row.role) for layer, rows in layers for row in rows if row.is_of_category}
            return cls(
                classes,
                per_word=True,
                dev_scores=len(dev) * len(schema.categories),
                longest_dev_words=len(find_units(longest_text, schema)),
                lines_per_token=per_word,
                auxiliary_per_token=sum(head.class_count for head in auxiliary),
                auxiliary_dev_scores=sum(head.class_count * lines[head.per] for head in auxiliary),
                name_matrices=len(roles),
            )
        return cls(classes, dev_scores=len(dev) * max(len(schema.labels), len(schema.categories)))


@dataclass(frozen=True)
class Footprint:
    """Bytes that a trial holds throughout, and bytes that a pass adds for its tokens and pairs of tokens."""

    device: str
    base: float
    weights: float  # with gradients, the optimiser's state and cuBLAS's workspaces
    layers: int
    per_token: float  # in each layer
    per_token_pair: float  # in each layer
    layer_input: float  # all that checkpointing keeps, per token and layer
    head_per_token: float
    per_padding_token: float | None = None  # in each layer, if it takes less than a real one
    evaluation: float = 0  # what an evaluation adds, in place of a pass
    can_checkpoint: bool = True
    checkpointing: bool = False

    def activations(self, lengths: Sequence[int]) -> float:
        """The bytes of one forward and backward pass over these descending lengths."""
        groups = padded_shapes(lengths, self.device)
        tokens = sum(count * length for count, length in groups)
        layer = sum(count * length**2 for count, length in groups) * self.per_token_pair
        if self.per_padding_token is not None:
            layer += (tokens - sum(lengths)) * self.per_padding_token
            tokens = sum(lengths)
        layer += tokens * self.per_token
        kept = self.layers * tokens * self.layer_input + layer if self.checkpointing else self.layers * layer
        gradients = layer / 2  # of the one layer that the backward pass is in
        return _SLACK[self.device] * (kept + gradients + tokens * self.head_per_token)

    def peak(self, lengths: Sequence[int]) -> float:
        return self.base + self.weights + max(self.activations(lengths), self.evaluation)

    def least_limit(self, longest_row: int) -> float:
        """The smallest limit under which this length trains at all."""
        return replace(self, checkpointing=self.can_checkpoint).peak([longest_row])


@dataclass(frozen=True)
class MicroBatchPlan:
    """How steps are run: with or without checkpointing, and with how many bytes for a pass."""

    footprint: Footprint
    bytes_per_pass: float

    def micro_batches(self, lengths: Sequence[int]) -> list[slice]:
        """The micro-batches of a step with these descending lengths."""
        most = _PASS_TOKENS[self.footprint.device]
        return groups_that_fit(
            lengths, lambda part: sum(part) <= most and self.footprint.activations(part) <= self.bytes_per_pass
        )

    def peak(self, lengths: Sequence[int]) -> float:
        return max(self.footprint.peak(lengths[group]) for group in self.micro_batches(lengths))

    def trim_above(self, lengths: Sequence[int]) -> float:
        """Where a worker starts to hand free RAM back, early enough to stay under the `peak`.

        No earlier than that: a trial that stays above its ceiling takes page faults in every step.
        """
        peak, footprint = self.peak(lengths), self.footprint
        activations = peak - footprint.base - footprint.weights
        return peak - min(64 * MIB, activations / 4) - 0.05 * (peak - footprint.base)

    def after_failure(self, lengths: Sequence[int]) -> "MicroBatchPlan | None":
        """A smaller plan than one under which this pass ran out of memory, if there is any."""
        if len(lengths) > 1:
            return replace(self, bytes_per_pass=self.footprint.activations(lengths) / 2)
        if self.footprint.checkpointing or not self.footprint.can_checkpoint:
            return None
        footprint = replace(self.footprint, checkpointing=True)
        return MicroBatchPlan(footprint, footprint.activations(lengths))


def plan_micro_batches(footprint: Footprint, limit: float, longest_row: int) -> MicroBatchPlan:
    """Plan the steps within a limit. Checkpointing costs a third more time, so it is the last resort."""
    if footprint.least_limit(longest_row) > limit:
        raise DoesNotFit(footprint.least_limit(longest_row), limit)
    footprint = replace(footprint, checkpointing=footprint.peak([longest_row]) > limit)
    # Rounded down in steps of a fifth, so that a little more or less free memory seldom changes the cut.
    bytes_per_pass = 2 ** (math.floor(4 * math.log2(limit - footprint.base - footprint.weights)) / 4)
    return MicroBatchPlan(footprint, bytes_per_pass)


def precision_for(encoder: Encoder, precision: str) -> str:
    """The precision in which this encoder trains, where the others train in `precision`."""
    return precision if encoder.allows_mixed_precision else "fp32"


def estimate(
    encoder: Encoder, head: HeadSize, *, device: str, precision: str, distinct_ids: int, in_ray: bool = False
) -> Footprint:
    """Estimate a trial's memory. `distinct_ids` counts the tokens in the training texts."""
    is_mixed = precision_for(encoder, precision) != "fp32"
    number_size = _FLOAT // 2 if is_mixed else _FLOAT
    hidden = encoder.hidden

    base = _BASE[device]
    if in_ray:
        base += _RAY_WORKER[device]
    if is_mixed:
        base += _MIXED_KERNELS[device]

    name_maps = head.name_matrices * hidden**2
    trained = encoder.parameters + name_maps  # each has a gradient and two moments
    trained += (head.classes + head.auxiliary_per_token) * hidden
    held = encoder.parameters * (2 if device == "cpu" else 1)  # a worker keeps the pretrained weights in RAM
    held += 2 * name_maps  # as they began, and their changes
    if encoder.has_fast_path:  # it trains a copy of the embedding's rows that are in use, and no others
        trained -= (encoder.vocabulary - distinct_ids) * hidden
        held += distinct_ids * hidden
    weights = _FLOAT * (held + 3 * trained) + _WORKSPACES[device]
    if is_mixed:  # autocast keeps a 16-bit copy of each layer
        weights += number_size * min(encoder.body_parameters, encoder.parameters)
    if head.crf:
        weights += _BYTES_PER_TRANSITION * head.classes**2

    evaluation = _BYTES_PER_DECODED_LOGIT * head.longest_dev_words * (head.classes + head.auxiliary_per_token)
    if device == "cpu":  # thresholds are fitted in RAM, not on a GPU
        evaluation += _BYTES_PER_DEV_SCORE * head.dev_scores + _FLOAT * head.auxiliary_dev_scores

    # Per layer: the inputs of two norms; queries, keys, values, their mix, the inputs of two projections and two
    # dropout masks; both sides of the activation function, and of a gate with its dropout.
    feed_forward_copies = 5 if encoder.is_gated else 2
    per_token = hidden * (2 * _FLOAT + 8 * number_size) + feed_forward_copies * encoder.intermediate * number_size
    score_copies = 3  # the weights, the mask, their product
    if not encoder.has_fast_path and is_mixed:  # these cast one input for several projections, and weigh in fp32
        per_token += 4 * hidden * number_size
        score_copies *= 2
    elif encoder.has_fast_path and device == "cuda":  # fused attention keeps only a bias that it was given
        score_copies = 1 if encoder.extra_score_copies else 0
    score_copies += encoder.extra_score_copies
    word_logits = 8 * (head.classes + head.auxiliary_per_token) if head.per_word else 0
    if head.crf and head.classes <= MOST_TAGS_BY_HALVING[device]:
        word_logits += _MATRICES_PER_CRF_WORD * head.classes**2
    head_inputs = (9 if head.auxiliary_per_token else 3) * hidden  # each head that reads tokens has a copy and a mask
    return Footprint(
        device=device,
        base=base,
        weights=weights,
        layers=encoder.layers,
        per_token=per_token,
        per_token_pair=score_copies * number_size * encoder.heads,
        per_padding_token=4 * hidden * number_size if encoder.has_fast_path else None,  # only attention pads
        layer_input=_FLOAT * hidden,
        head_per_token=_FLOAT * head.lines_per_token * (head_inputs + word_logits),
        evaluation=evaluation,
        can_checkpoint=encoder.can_checkpoint,
    )
