"""Cutting examples, longest first, into groups that waste little on padding and fit a limit."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

_PADDING_PER_GROUP = 96  # padding tokens that cost about as much as one more group
_LARGEST_GROUP = 1024
_LENGTH_MULTIPLE = {"cpu": 1, "cuda": 8}  # for any other, fused attention copies its mask in each layer

MOST_TAGS_BY_HALVING = {"cpu": 16, "cuda": 128}
"""Up to here a CRF needs no loop over words. That takes tags cubed in time, and tags squared in memory, per word."""


def longest_first(lengths: Sequence[int]) -> list[int]:
    """The indices of the examples, in order of falling length."""
    return sorted(range(len(lengths)), key=lambda index: -lengths[index])


def length_groups(lengths: Sequence[int], device: str = "cpu") -> list[slice]:
    """Groups of neighbours that are worth padding together. There are few if `lengths` descend.

    A GPU gets one, as padding costs it less than the launches for a second.
    """
    if not lengths:
        return []
    if device == "cuda":
        return [slice(0, len(lengths))]
    groups, start, padding = [], 0, 0
    for index, length in enumerate(lengths):
        padding += lengths[start] - length
        if padding > _PADDING_PER_GROUP or length > lengths[start]:
            groups.append(slice(start, index))
            start, padding = index, 0
    return [*groups, slice(start, len(lengths))]


def padded_shapes(lengths: Sequence[int], device: str) -> list[tuple[int, int]]:
    """The number of examples and the padded length of each of the `length_groups`."""
    shapes = []
    for group in length_groups(lengths, device):
        longest = max(lengths[group])
        shapes.append((group.stop - group.start, longest + -longest % _LENGTH_MULTIPLE[device]))
    return shapes


def groups_that_fit(lengths: Sequence[int], fits: Callable[[Sequence[int]], bool]) -> list[slice]:
    """Groups of neighbours, each the largest that `fits`, and never empty."""
    groups, start = [], 0
    while start < len(lengths):
        stops = range(start + 1, min(start + _LARGEST_GROUP, len(lengths)) + 1)
        fitting = bisect_right(stops, False, key=lambda stop: not fits(lengths[start:stop]))
        groups.append(slice(start, start + max(1, fitting)))
        start = groups[-1].stop
    return groups
