"""A tokenizer without transformers. It answers the calls that `models.tokens` makes as one of theirs would."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from tokenizers import Encoding, Tokenizer


class Encoded(NamedTuple):
    encodings: list[Encoding]


class LightTokenizer:
    def __init__(self, file: Path, unknown_token_id: int | None) -> None:
        self.unk_token_id = unknown_token_id
        self._tokenizer = Tokenizer.from_file(str(file))
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a review is text
        self._tokenizer.no_padding()
        self._lock = Lock()  # as each call sets the truncation

    def num_special_tokens_to_add(self, *, pair: bool) -> int:
        return int(self._tokenizer.num_special_tokens_to_add(pair))

    def __call__(
        self,
        texts: Sequence[str],
        phrases: Sequence[str] | None = None,
        *,
        truncation: bool = False,
        max_length: int = 0,
        add_special_tokens: bool = True,
        verbose: bool = False,
    ) -> Encoded:
        pairs = zip_longest(texts, phrases or ())
        with self._lock:
            if truncation:
                self._tokenizer.enable_truncation(max_length)
            else:
                self._tokenizer.no_truncation()
            return Encoded([self._tokenizer.encode(*pair, add_special_tokens=add_special_tokens) for pair in pairs])
