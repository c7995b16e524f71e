"""BIO tags as numbers. Label number k has the begin tag 2k+1 and the inside tag 2k+2."""

from collections.abc import Iterable
from typing import Any

KINDS = "OBI"
OUTSIDE = 0
UNKNOWN = -1  # the tag of every word in a text whose spans were not labelled


def tag_count(label_count: int) -> int:
    return 2 * label_count + 1


def tag_names(labels: Iterable[str]) -> list[str]:
    return ["O", *(f"{prefix}-{label}" for label in labels for prefix in "BI")]


def begin_tag(label_number: int) -> int:
    return 2 * label_number + 1


def inside_tag(label_number: int) -> int:
    return 2 * label_number + 2


def label_number(tag: int) -> int:
    return (tag - 1) // 2


def is_begin(tag: Any) -> Any:
    return tag % 2 == 1


def may_follow(previous: int, tag: Any) -> Any:
    """Whether a tag, or each of an array of tags, is legal. An inside tag continues only a span of its own label."""
    return (tag == OUTSIDE) | is_begin(tag) | (previous == tag - 1) | (previous == tag)
