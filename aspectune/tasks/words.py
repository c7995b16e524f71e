"""Words: the units that get a tag, the same for every encoder."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = regex.compile(rf"[\w--[{_UNSPACED}]]+|(?=\S)\X", regex.V1)
_LONG_REPEAT = re.compile(r"((.{1,4}?)\2{31})\2++", re.DOTALL)  # the first group is what is read of it
_CHARACTERS_READ_AS_THEY_ARE = 1000


def stretches_to_read(text: str) -> list[tuple[int, int]]:
    """All of a text, but for the rest of a long repeat. A million "!" say no more than 32, and each is a token."""
    start, stretches = 0, []
    for repeat in _LONG_REPEAT.finditer(text) if len(text) > _CHARACTERS_READ_AS_THEY_ARE else ():
        stretches.append((start, repeat.end(1)))
        start = repeat.end()
    return [*stretches, (start, len(text))]


def find_words(text: str) -> list[tuple[int, int]]:
    """Runs of letters and digits, and every other visible character alone."""
    return [match.span() for start, end in stretches_to_read(text) for match in _WORD.finditer(text, start, end)]


def word_range(words: Sequence[tuple[int, int]], start: int, end: int) -> range:
    """The words that a span touches. A span that starts or ends inside a word takes all of it."""
    first = bisect_right(words, start, key=lambda word: word[1])
    return range(first, bisect_left(words, end, key=lambda word: word[0]))
