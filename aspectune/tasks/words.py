"""Words: the units that get a tag, the same for every encoder."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = regex.compile(rf"[\w--[{_UNSPACED}]]+|(?=\S)\X", regex.V1)


def find_words(text: str) -> list[tuple[int, int]]:
    """Runs of letters and digits, and every other visible character alone."""
    return [match.span() for match in _WORD.finditer(text)]


def word_range(words: Sequence[tuple[int, int]], start: int, end: int) -> range:
    """The words that a span touches. A span that starts or ends inside a word takes all of it."""
    first = bisect_right(words, start, key=lambda word: word[1])
    return range(first, bisect_left(words, end, key=lambda word: word[0]))
