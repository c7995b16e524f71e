"""Examples as rows of token ids: one for a text, one per phrase that it is paired with, or one per window."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aspectune.tasks.values import Example

Ids = NDArray[np.int32]

WINDOW_OVERLAP = 0.25  # of a window, with the next
_TEXTS_AT_ONCE = 128  # the tokenizer's own output is many times the size of what is kept of it
_MOST_CHARACTERS = 200_000  # far more than any max_length reads; the tokenizer would work through all the rest
_EMPTY = np.zeros(0, dtype=np.int32)


@dataclass(frozen=True, slots=True)
class TokenRow:
    """One input of the encoder.

    To save memory, the pairs of one text share its `text`, and the pairs of one phrase share its `tail`.
    """

    text: Ids
    words: Ids = field(default_factory=lambda: _EMPTY)  # for each word that this row tags, its first piece's position
    tail: Ids = field(default_factory=lambda: _EMPTY)  # what follows the text in a pair
    second_segment: int = 0  # how many tokens, at the end, have the second segment's type
    is_cut: bool = False  # whether `max_length` has left some of the text out

    @property
    def ids(self) -> Ids:
        return np.concatenate([self.text, self.tail]) if len(self.tail) else self.text

    def __len__(self) -> int:
        return len(self.text) + len(self.tail)


class _PairFrame(NamedTuple):
    """What the tokenizer puts before and after a text that is paired with one phrase."""

    before: Ids
    after: Ids
    second_segment: int


def tokenize(tokenizer: Any, examples: Sequence[Example], max_length: int) -> list[list[TokenRow]]:
    """The rows of each example. All examples must be of one task."""
    frame_of = cache(lambda phrase: _pair_frame(tokenizer, phrase, max_length))
    options: dict[str, Any] = {"truncation": True, "max_length": max_length}
    if any(example.words for example in examples):  # read whole, in windows
        options = {"verbose": False}
    elif examples and examples[0].phrases is not None:
        options["add_special_tokens"] = False
    rows = []
    for start in range(0, len(examples), _TEXTS_AT_ONCE):
        chunk = examples[start : start + _TEXTS_AT_ONCE]
        texts = [example.text if example.words else example.text[:_MOST_CHARACTERS] for example in chunk]
        for example, encoding in zip(chunk, tokenizer(texts, **options).encodings, strict=True):
            has_text_tokens = 0 in encoding.sequence_ids
            if example.phrases is not None:
                rows.append(_pair_rows(encoding.ids, [frame_of(phrase) for phrase in example.phrases], max_length))
            elif example.words and has_text_tokens:
                rows.append(_window_rows(example.words, encoding, max_length))
            else:
                ids = encoding.ids[:max_length] or [tokenizer.unk_token_id or 0]
                rows.append([TokenRow(_as_ids(ids), is_cut=bool(encoding.overflowing))])
    return rows


def _as_ids(values: Any) -> Ids:
    return np.array(values, dtype=np.int32)


def _text_pieces(encoding: Any) -> NDArray[np.intp]:
    """The positions of the first text's tokens, without special tokens."""
    return np.flatnonzero([sequence == 0 for sequence in encoding.sequence_ids])


def _pair_frame(tokenizer: Any, phrase: str, max_length: int) -> _PairFrame:
    length = max(max_length // 2, tokenizer.num_special_tokens_to_add(pair=True) + 2)
    (encoding,) = tokenizer(["a"], [phrase], truncation=True, max_length=length).encodings
    pieces = _text_pieces(encoding)
    before, after = encoding.ids[: pieces[0]], encoding.ids[pieces[-1] + 1 :]
    return _PairFrame(_as_ids(before), _as_ids(after), second_segment=encoding.type_ids.count(1))


def _pair_rows(text_ids: list[int], frames: Sequence[_PairFrame], max_length: int) -> list[TokenRow]:
    """A row for each phrase. Only the text is cut to fit."""
    if not frames:
        return []
    text, rows = _as_ids([*frames[0].before, *text_ids]), []
    for frame in frames:
        room = max_length - len(frame.after)
        is_cut = len(text) > room
        own_text = text[:room] if is_cut else text
        rows.append(TokenRow(own_text, tail=frame.after, second_segment=frame.second_segment, is_cut=is_cut))
    return rows


def _window_rows(words: Sequence[tuple[int, int]], encoding: Any, max_length: int) -> list[TokenRow]:
    """A row for each window. Each word is tagged once, in the window where it has context on both sides.

    A word that the tokenizer drops, or merges with its neighbour, shares that neighbour's piece.
    """
    pieces = _text_pieces(encoding)
    piece_ends = np.maximum.accumulate(np.array(encoding.offsets, dtype=np.int64)[pieces, 1])
    first_pieces = np.searchsorted(piece_ends, [start for start, _ in words], side="right")
    before, text, after = np.split(_as_ids(encoding.ids), [pieces[0], pieces[-1] + 1])

    width = max_length - len(before) - len(after)
    last_start = max(0, len(text) - width)
    starts = [*range(0, last_start, width - int(WINDOW_OVERLAP * width)), last_start]
    middles_of_overlaps = [(start + width + following) // 2 for start, following in pairwise(starts)]
    word_bounds = np.searchsorted(first_pieces, [0, *middles_of_overlaps, len(text)])

    rows = []
    for start, (first_word, end_word) in zip(starts, pairwise(word_bounds), strict=True):
        ids = np.concatenate([before, text[start : start + width], after])
        rows.append(TokenRow(ids, words=_as_ids(first_pieces[first_word:end_word] - start + len(before))))
    return [row for row in rows if len(row.words)] or rows[:1]


def targets_by_row(example: Example, rows: Sequence[TokenRow], target: Sequence[int]) -> list[Sequence[int]]:
    """The part of an example's target that each of its rows learns."""
    if example.phrases is None and not example.words:
        return [target]
    counts = [1 if example.phrases else len(row.words) for row in rows]
    return [target[start:stop] for start, stop in pairwise(accumulate(counts, initial=0))]


def seen_ids(rows: Iterable[TokenRow]) -> NDArray[np.intp]:
    """The token ids that occur in these rows, ascending."""
    distinct_arrays = {id(part): part for row in rows for part in (row.text, row.tail)}
    return np.flatnonzero(np.bincount(np.concatenate(list(distinct_arrays.values()))))
