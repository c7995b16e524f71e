"""Examples as rows of token ids: one for each window of a text, and for each phrase that it is paired with."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import accumulate, islice, pairwise
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aspectune.tasks.values import Example
from aspectune.tasks.words import INVISIBLE_IN_A_WORD, stretches_to_read

Ids = NDArray[np.int32]
_Window = tuple[int, int]  # where it starts and stops among a text's tokens

WINDOW_OVERLAP = 0.25  # of a window, with the next
PLACES = 16  # of characters in one piece that can have tags of their own; any further ones share the last
_PARTS_AT_ONCE, _CHARACTERS_PER_PART = 32, 5000
_MOST_CHARACTERS = 200_000  # far more than any max_length reads; the tokenizer would work through all the rest
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。！？\n]")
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
    continues: bool = False  # whether it is a further window, with the text and the phrase of the row before

    @property
    def ids(self) -> Ids:
        return np.concatenate([self.text, self.tail]) if len(self.tail) else self.text

    @property
    def places(self) -> NDArray[np.intp]:
        """For each tagged character, how many before it share its piece."""
        earlier: NDArray[np.intp] = np.arange(len(self.words)) - np.searchsorted(self.words, self.words)
        return earlier.clip(max=PLACES - 1)

    def __len__(self) -> int:
        return len(self.text) + len(self.tail)


class _Frame(NamedTuple):
    """What the tokenizer puts before and after a text. In a pair, the phrase is part of what comes after."""

    before: Ids
    after: Ids
    second_segment: int

    def room(self, max_length: int) -> int:
        return max_length - len(self.before) - len(self.after)


class _TextTokens(NamedTuple):
    ids: Ids  # without special tokens
    ends: Ids  # the offset in the text at which each ends


def tokenize(
    tokenizer: Any,
    examples: Sequence[Example],
    max_length: int,
    *,
    may_cut: bool = False,
    usual_characters: int | None = None,
) -> list[list[TokenRow]]:
    """The rows of each example. A long text is read whole, in windows.

    Args:
        may_cut: For training, which reads only the first `max_length` tokens, unless the words are tagged.
        usual_characters: The length of the model's training texts, which the windows of a long text come near.
    """
    frame_of = cache(lambda phrase: _frame(tokenizer, phrase, max_length))
    texts = (example.text[:_MOST_CHARACTERS] if may_cut and not example.words else example.text for example in examples)
    rows = []
    for example, tokens in zip(examples, _tokens_of_each(tokenizer, texts), strict=True):
        windows = cache(partial(_windows, example.text, tokens, may_cut, usual_characters))
        if example.phrases is not None:
            rows.append(_pair_rows(tokens.ids, list(map(frame_of, example.phrases)), max_length, windows))
        elif not len(tokens.ids):
            special_ids = [*frame_of(None).before, *frame_of(None).after]
            rows.append([TokenRow(_as_ids(special_ids or [tokenizer.unk_token_id or 0]))])
        elif example.words:
            rows.append(_tagged_rows(example.words, tokens, frame_of(None), max_length))
        else:
            rows.append(_plain_rows(tokens.ids, frame_of(None), windows(frame_of(None).room(max_length))))
    return rows


def _as_ids(values: Any) -> Ids:
    return np.array(values, dtype=np.int32)


def _tokens_of_each(tokenizer: Any, texts: Iterable[str]) -> Iterator[_TextTokens]:
    """The tokenizer's own output is many times the size of what is kept of it. So it gets a few parts at a time."""
    parts = (part for text in texts for part in _parts_of(text))
    ids, ends = [], []
    while chunk := list(islice(parts, _PARTS_AT_ONCE)):
        encodings = tokenizer([part.text for part in chunk], add_special_tokens=False, verbose=False).encodings
        for part, encoding in zip(chunk, encodings, strict=True):
            ids.append(_as_ids(encoding.ids))
            ends.append(part.in_text(_as_ids([end for _, end in encoding.offsets])))
            if part.is_last:
                yield _TextTokens(np.concatenate(ids), np.concatenate(ends))
                ids, ends = [], []


class _Part(NamedTuple):
    text: str  # without the invisible characters inside its words
    start: int
    is_last: bool  # of its text
    left_out: Sequence[int]  # where each of those characters would stand in `text`

    @classmethod
    def of(cls, written: str, start: int, is_last: bool) -> "_Part":
        if written.isascii():
            return cls(written, start, is_last, ())
        invisible = (index for run in INVISIBLE_IN_A_WORD.finditer(written) for index in range(*run.span()))
        left_out = [index - earlier for earlier, index in enumerate(invisible)]
        return cls(INVISIBLE_IN_A_WORD.sub("", written), start, is_last, left_out)

    def in_text(self, ends: Ids) -> Ids:
        """The ends of its tokens as offsets in the whole text."""
        return self.start + (_as_ids(ends + np.searchsorted(self.left_out, ends)) if self.left_out else ends)


def _parts_of(text: str) -> list[_Part]:
    """A long text is cut before a space where it has one, which leaves its tokens as they are."""
    bounds = []
    for start, end in stretches_to_read(text):
        while end - start > _CHARACTERS_PER_PART:
            space = text.rfind(" ", start + 1, start + _CHARACTERS_PER_PART)
            bounds.append((start, space if space > 0 else start + _CHARACTERS_PER_PART))
            start = bounds[-1][1]
        bounds.append((start, end))
    return [_Part.of(text[start:end], start, number == len(bounds)) for number, (start, end) in enumerate(bounds, 1)]


def _frame(tokenizer: Any, phrase: str | None, max_length: int) -> _Frame:
    length = max(max_length // 2, tokenizer.num_special_tokens_to_add(pair=True) + 2)
    (encoding,) = tokenizer(["a"], None if phrase is None else [phrase], truncation=True, max_length=length).encodings
    pieces = np.flatnonzero([sequence == 0 for sequence in encoding.sequence_ids])
    before, after = encoding.ids[: pieces[0]], encoding.ids[pieces[-1] + 1 :]
    return _Frame(_as_ids(before), _as_ids(after), second_segment=encoding.type_ids.count(1))


def _window_starts(token_count: int, width: int) -> list[int]:
    """Of windows that overlap. The last ends with the text, so all are equally wide."""
    last_start = max(0, token_count - width)
    return [*range(0, last_start, width - int(WINDOW_OVERLAP * width)), last_start]


def _windows(text: str, tokens: _TextTokens, may_cut: bool, usual_characters: int | None, width: int) -> list[_Window]:
    """For a long text, runs of whole sentences that are about as long as the texts that the model knows.

    A model of single sentences overlooks one among many, and a model of reviews makes too much of one alone.
    """
    token_count = len(tokens.ids)
    if may_cut or token_count <= width:
        return [(0, min(token_count, width))]
    ends = np.maximum.accumulate(tokens.ends)
    stops = np.searchsorted(ends, [mark.end() for mark in _SENTENCE_END.finditer(text)], side="right").tolist()
    runs: list[_Window] = []
    for start, stop in pairwise(sorted({0, *stops, token_count})):
        first = runs[-1][0] if runs else None
        if first is not None and stop - first <= width and ends[stop - 1] - ends[first] <= (usual_characters or inf):
            runs[-1] = first, stop
        else:
            runs.append((start, stop))
    return [
        (first + start, min(first + start + width, stop))
        for first, stop in runs
        for start in _window_starts(stop - first, width)  # of a sentence that is too long itself
    ]


def _plain_rows(ids: Ids, frame: _Frame, windows: Sequence[_Window]) -> list[TokenRow]:
    return [
        TokenRow(np.concatenate([frame.before, ids[start:stop], frame.after]), continues=start > 0)
        for start, stop in windows
    ]


def _pair_rows(
    ids: Ids, frames: Sequence[_Frame], max_length: int, windows_of_width: Callable[[int], list[_Window]]
) -> list[TokenRow]:
    """For each phrase in turn, a row for each window of the text."""
    text_of = cache(lambda start, stop: np.concatenate([frames[0].before, ids[start:stop]]))
    return [
        TokenRow(text_of(start, stop), tail=frame.after, second_segment=frame.second_segment, continues=start > 0)
        for frame in frames
        for start, stop in windows_of_width(frame.room(max_length))
    ]


def _tagged_rows(
    words: Sequence[tuple[int, int]], tokens: _TextTokens, frame: _Frame, max_length: int
) -> list[TokenRow]:
    """A row for each window. Each word is tagged once, in the window where it has context on both sides.

    A word that the tokenizer drops, or merges with its neighbour, shares that neighbour's piece. Where
    characters are tagged, all those of a piece share it.
    """
    token_count, width = len(tokens.ids), frame.room(max_length)
    first_pieces = np.searchsorted(np.maximum.accumulate(tokens.ends), [start for start, _ in words], side="right")
    starts = _window_starts(token_count, width)
    middles_of_overlaps = [(start + width + following) // 2 for start, following in pairwise(starts)]
    word_bounds = np.searchsorted(first_pieces, [0, *middles_of_overlaps, token_count])

    rows = []
    for start, (first_word, end_word) in zip(starts, pairwise(word_bounds), strict=True):
        ids = np.concatenate([frame.before, tokens.ids[start : start + width], frame.after])
        rows.append(TokenRow(ids, words=_as_ids(first_pieces[first_word:end_word] - start + len(frame.before))))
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
