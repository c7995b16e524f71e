"""Examples as rows of token ids: one for a text, one per phrase that it is paired with, or one per window."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aspectune.tasks.base import Example

Ids = NDArray[np.int32]

_CHUNK = 128  # the tokenizer's own output is many times the size of what is kept of it
_MOST_CHARACTERS = 200_000  # far more than any max_length reads; the tokenizer would work through all the rest
_NONE = np.zeros(0, dtype=np.int32)
OVERLAP = 0.25  # of a window, with the next


@dataclass(frozen=True, slots=True)
class Row:
    """The pairs of a text share its `text` array, and the pairs of a phrase its `tail`."""

    text: Ids
    words: Ids  # for each word that this row tags, the position of its first piece
    tail: Ids = field(default_factory=lambda: _NONE)
    second: int = 0  # how many tokens, at the end, have the second segment's type
    is_cut: bool = False  # whether `max_length` has left some of the text out

    @property
    def ids(self) -> Ids:
        return np.concatenate([self.text, self.tail]) if len(self.tail) else self.text

    def __len__(self) -> int:
        return len(self.text) + len(self.tail)


def tokenize(tokenizer: Any, examples: Sequence[Example], max_length: int) -> list[list[Row]]:
    """The rows of each example. All examples must be of one task."""
    frame = cache(lambda phrase: _frame(tokenizer, phrase, max_length))
    options: dict[str, Any] = {"truncation": True, "max_length": max_length}
    if any(example.words for example in examples):
        options = {"verbose": False}
    elif examples and examples[0].phrases is not None:
        options["add_special_tokens"] = False
    rows = []
    for start in range(0, len(examples), _CHUNK):
        chunk = examples[start : start + _CHUNK]
        encodings = tokenizer([e.text if e.words else e.text[:_MOST_CHARACTERS] for e in chunk], **options).encodings
        for example, encoding in zip(chunk, encodings, strict=True):
            if example.phrases is not None:
                rows.append(_pairs(encoding.ids, [frame(phrase) for phrase in example.phrases], max_length))
            elif example.words and 0 in encoding.sequence_ids:
                rows.append(_windows(example.words, encoding, max_length))
            else:
                ids = encoding.ids[:max_length] or [tokenizer.unk_token_id or 0]
                rows.append([Row(_ids(ids), _NONE, is_cut=bool(encoding.overflowing))])
    return rows


def _ids(values: Any) -> Ids:
    return np.array(values, dtype=np.int32)


def _frame(tokenizer: Any, phrase: str, max_length: int) -> Row:
    """What the tokenizer puts before and after a text that is paired with this phrase."""
    length = max(max_length // 2, tokenizer.num_special_tokens_to_add(pair=True) + 2)
    (encoding,) = tokenizer(["a"], [phrase], truncation=True, max_length=length).encodings
    text = np.flatnonzero([sequence == 0 for sequence in encoding.sequence_ids])
    return Row(_ids(encoding.ids[: text[0]]), _NONE, _ids(encoding.ids[text[-1] + 1 :]), encoding.type_ids.count(1))


def _pairs(ids: list[int], frames: Sequence[Row], max_length: int) -> list[Row]:
    """Only the text is cut to fit."""
    text = _ids([*frames[0].text, *ids]) if frames else _NONE
    rows = []
    for frame in frames:
        room = max_length - len(frame.tail)
        is_cut = len(text) > room
        rows.append(Row(text[:room] if is_cut else text, _NONE, frame.tail, frame.second, is_cut))
    return rows


def _windows(words: Sequence[tuple[int, int]], encoding: Any, max_length: int) -> list[Row]:
    """Each word is tagged once, in the window where it has context on both sides.

    A word that the tokenizer drops, or merges with its neighbour, shares that neighbour's piece.
    """
    ids, pieces = _ids(encoding.ids), np.flatnonzero([sequence == 0 for sequence in encoding.sequence_ids])
    ends = np.maximum.accumulate(np.array(encoding.offsets, dtype=np.int64)[pieces, 1])
    first = np.searchsorted(ends, [start for start, _ in words], side="right")
    before, text, after = np.split(ids, [pieces[0], pieces[-1] + 1])
    width = max_length - len(before) - len(after)
    last = max(0, len(text) - width)
    starts = [*range(0, last, width - int(OVERLAP * width)), last]
    seams = [0, *((start + width + following) // 2 for start, following in pairwise(starts)), len(text)]
    rows = [
        Row(np.concatenate([before, text[start : start + width], after]), _ids(first[low:high] - start + len(before)))
        for start, (low, high) in zip(starts, pairwise(np.searchsorted(first, seams)), strict=True)
    ]
    return [row for row in rows if len(row.words)] or rows[:1]


def share_out(example: Example, rows: Sequence[Row], target: Sequence[int]) -> list[Sequence[int]]:
    """The part of an example's target that each of its rows learns."""
    if example.phrases is None and not example.words:
        return [target]
    counts = [1 if example.phrases else len(row.words) for row in rows]
    return [target[start:stop] for start, stop in pairwise(accumulate(counts, initial=0))]


def seen_ids(rows: Iterable[Row]) -> NDArray[np.intp]:
    """The token ids that occur in these rows, ascending."""
    distinct = {id(part): part for row in rows for part in (row.text, row.tail)}
    return np.flatnonzero(np.bincount(np.concatenate(list(distinct.values()))))
