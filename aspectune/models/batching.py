"""Cutting examples, longest first, into groups that waste little on padding and fit a limit."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

_GROUP_WASTE = 96  # padding tokens that cost about as much as one more group
_MAX_RUN = 1024


def longest_first(lengths: Sequence[int]) -> list[int]:
    return sorted(range(len(lengths)), key=lambda index: -lengths[index])


def similar(lengths: Sequence[int]) -> list[slice]:
    """Groups of neighbours that are worth padding together. Few, if `lengths` descend."""
    groups, start, waste = [], 0, 0
    for index, length in enumerate(lengths):
        waste += lengths[start] - length
        if waste > _GROUP_WASTE or length > lengths[start]:
            groups.append(slice(start, index))
            start, waste = index, 0
    return [*groups, slice(start, len(lengths))] if lengths else []


def shapes(lengths: Sequence[int]) -> list[tuple[int, int]]:
    """The examples and the padded length of each `similar` group."""
    return [(group.stop - group.start, lengths[group.start]) for group in similar(lengths)]


def fill(lengths: Sequence[int], fits: Callable[[Sequence[int]], bool]) -> list[slice]:
    """Runs of examples, each the longest that `fits`, and never empty."""
    groups, start = [], 0
    while start < len(lengths):
        stops = range(start + 1, min(start + _MAX_RUN, len(lengths)) + 1)
        count = max(1, bisect_right(stops, False, key=lambda stop: not fits(lengths[start:stop])))
        groups.append(slice(start, start + count))
        start += count
    return groups
