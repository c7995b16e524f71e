"""Running a network over many examples, in passes of bounded size."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aspectune.models.batching import groups_that_fit, longest_first
from aspectune.models.network import Network
from aspectune.models.tokens import TokenRow
from aspectune.tasks.values import Output

_TOKENS_PER_PASS = {"cpu": 1024, "cuda": 16384}
_PASSES_DECODED_TOGETHER = 8
_LOGITS_DECODED_TOGETHER = 2**21  # however wide a head is
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc", "alloc_failed")


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an allocation failed. The CPU's allocators raise plain RuntimeErrors."""
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    return any(phrase in str(error).lower() for phrase in _OUT_OF_MEMORY)


@torch.no_grad()
def infer(network: Network, examples: Sequence[Sequence[TokenRow]]) -> list[list[Output]]:
    """For each head, its output for each example, in full precision. An example's rows are decoded as one."""
    network.eval()
    sizes = [sum(map(len, rows)) for rows in examples]
    order, most_tokens = longest_first(sizes), _tokens_decoded_together(network)
    outputs: list[dict[int, Output]] = [{} for _ in network.heads]
    for block in groups_that_fit([sizes[index] for index in order], lambda part: sum(part) <= most_tokens):
        chosen = [examples[index] for index in order[block]]
        logits_by_head = _logits(network, [row for rows in chosen for row in rows])
        for head, logits, of_head in zip(network.heads, logits_by_head, outputs, strict=True):
            line_counts = [sum(map(head.line_count, rows)) for rows in chosen]
            of_head.update(zip(order[block], head.outputs(logits, line_counts), strict=True))
    return [[of_head[index] for index in range(len(examples))] for of_head in outputs]


@torch.no_grad()
def mean_states(network: Network, rows: Sequence[TokenRow]) -> NDArray[np.float32]:
    """The mean of each row's states. The rows are short, and at most a few hundred."""
    was_training, order = network.training, longest_first([len(row) for row in rows])
    network.eval()
    groups = groups_that_fit([len(rows[index]) for index in order], lambda part: sum(part) <= _TOKENS_PER_PASS["cpu"])
    means = torch.cat([network.mean_states([rows[index] for index in order[group]]) for group in groups])
    network.train(was_training)
    return means.cpu().numpy()[np.argsort(order)]


def _tokens_decoded_together(network: Network) -> int:
    limits = [_LOGITS_DECODED_TOGETHER // head.class_count for head in network.heads if head.pooling == "words"]
    return min([_PASSES_DECODED_TOGETHER * _TOKENS_PER_PASS[network.device.type], *limits])


def _logits(network: Network, rows: Sequence[TokenRow]) -> list[Tensor]:
    """Each head's logits, in the order of `rows`. They are computed in order of length."""
    if not rows:
        return [torch.zeros(0, head.class_count, device=network.device) for head in network.heads]
    order, most_tokens = longest_first([len(row) for row in rows]), _TOKENS_PER_PASS[network.device.type]
    by_row: list[dict[int, Tensor]] = [{} for _ in network.heads]

    def fits(lengths: Sequence[int]) -> bool:
        tokens = sum(lengths) if network.device.type == "cpu" else len(lengths) * lengths[0]  # a GPU pads all alike
        return tokens <= most_tokens

    for group in groups_that_fit([len(rows[index]) for index in order], fits):
        chosen = [rows[index] for index in order[group]]
        for head, logits, of_head in zip(network.heads, _forward_or_halve(network, chosen), by_row, strict=True):
            of_head.update(zip(order[group], logits.split([head.line_count(row) for row in chosen]), strict=True))
    return [torch.cat([of_head[index] for index in range(len(rows))]) for of_head in by_row]


def _forward_or_halve(network: Network, rows: Sequence[TokenRow]) -> list[Tensor]:
    try:
        logits: list[Tensor] = network(rows)
        return logits
    except (RuntimeError, MemoryError) as error:
        if len(rows) == 1 or not is_out_of_memory(error):
            raise
    middle = len(rows) // 2
    halves = _forward_or_halve(network, rows[:middle]), _forward_or_halve(network, rows[middle:])
    return [torch.cat(pair) for pair in zip(*halves, strict=True)]
