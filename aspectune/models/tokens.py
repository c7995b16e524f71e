"""Examples as token ids, with each word tied to its first piece."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aspectune.tasks.base import Example

_CHUNK = 128  # the tokenizer's own output is many times the size of what is kept of it
_NO_WORDS = np.zeros(0, dtype=np.int32)


@dataclass(frozen=True, slots=True)
class Row:
    ids: NDArray[np.int32]
    words: NDArray[np.int32]  # for each word that fits the length, the position of its first piece

    def __len__(self) -> int:
        return len(self.ids)


def tokenize(tokenizer: Any, examples: Sequence[Example], max_length: int) -> list[Row]:
    rows = []
    for start in range(0, len(examples), _CHUNK):
        chunk = examples[start : start + _CHUNK]
        texts = [example.text for example in chunk]
        encodings = tokenizer(texts, truncation=True, max_length=max_length).encodings
        for example, encoding in zip(chunk, encodings, strict=True):
            ids = np.array(encoding.ids or [tokenizer.unk_token_id or 0], dtype=np.int32)
            rows.append(Row(ids, _first_pieces(example.words, encoding) if example.words else _NO_WORDS))
    return rows


def _first_pieces(words: Sequence[tuple[int, int]], encoding: Any) -> NDArray[np.int32]:
    """A word that the tokenizer drops, or merges with its neighbour, shares that neighbour's piece."""
    pieces = np.flatnonzero([sequence == 0 for sequence in encoding.sequence_ids])
    ends = np.maximum.accumulate(np.array(encoding.offsets, dtype=np.int64).reshape(-1, 2)[pieces, 1])
    first = np.searchsorted(ends, [start for start, _ in words], side="right")
    return pieces[first[first < len(pieces)]].astype(np.int32)


def seen_ids(rows: Sequence[Row]) -> NDArray[np.intp]:
    """The token ids that occur in these rows, ascending."""
    return np.flatnonzero(np.bincount(np.concatenate([row.ids for row in rows])))
