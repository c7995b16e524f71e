"""Cutting examples, longest first, into groups that waste little on padding."""

from collections.abc import Sequence


def longest_first(lengths: Sequence[int]) -> list[int]:
    return sorted(range(len(lengths)), key=lambda index: -lengths[index])


def cut(lengths: Sequence[int], overhead: float) -> list[slice]:
    """The cut of descending `lengths` with the fewest padded tokens, counting `overhead` for each group."""
    cost = [0.0] * (len(lengths) + 1)
    stop = [0] * len(lengths)
    for start in reversed(range(len(lengths))):
        cost[start], stop[start] = min(
            (overhead + lengths[start] * (end - start) + cost[end], end) for end in range(start + 1, len(lengths) + 1)
        )
    groups, start = [], 0
    while start < len(lengths):
        groups.append(slice(start, stop[start]))
        start = stop[start]
    return groups


def fill(lengths: Sequence[int], tokens: int) -> list[slice]:
    """Groups of descending `lengths` that each pad to at most `tokens`, or hold a single example."""
    groups, start = [], 0
    while start < len(lengths):
        end = min(start + max(1, tokens // lengths[start]), len(lengths))
        groups.append(slice(start, end))
        start = end
    return groups
