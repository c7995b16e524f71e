"""The units that get a tag, the same for every encoder: words, or else characters."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

import regex

from aspectune.data.document import Document
from aspectune.data.spans import INVISIBLE
from aspectune.tasks.values import LabelSchema

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_LETTER = rf"[\w--[{_UNSPACED}]]"
_SPACED_LETTER = (
    rf"[\w--[{_UNSPACED}\p{{Khmer}}\p{{Lao}}\p{{Myanmar}}]]"  # in the others, a zero-width space parts words
)
INVISIBLE_IN_A_WORD = regex.compile(rf"(?<={_SPACED_LETTER})[{INVISIBLE}]++(?={_SPACED_LETTER})", regex.V1)
_WORD = regex.compile(rf"{_LETTER}+(?:{INVISIBLE_IN_A_WORD.pattern}{_LETTER}+)*|(?=\S)\X", regex.V1)
_CHARACTER = regex.compile(rf"(?![\s{INVISIBLE}])\X")
_TWO_LETTERS = regex.compile(r"\w\w")
_LONG_REPEAT = re.compile(r"((.{1,4}?)\2{31})\2++", re.DOTALL)  # the first group is what is read of it
_CHARACTERS_READ_AS_THEY_ARE = 1000
_MORE_THAN_SLIPS = 0.03  # of the spans


def stretches_to_read(text: str) -> list[tuple[int, int]]:
    """All of a text, but for the rest of a long repeat. A million "!" say no more than 32, and each is a token."""
    start, stretches = 0, []
    for repeat in _LONG_REPEAT.finditer(text) if len(text) > _CHARACTERS_READ_AS_THEY_ARE else ():
        stretches.append((start, repeat.end(1)))
        start = repeat.end()
    return [*stretches, (start, len(text))]


def find_words(text: str) -> list[tuple[int, int]]:
    """Runs of letters and digits, and every other visible character alone."""
    return _matches(_WORD, text)


def find_units(text: str, schema: LabelSchema) -> list[tuple[int, int]]:
    """What a model with this schema tags. A character includes its accents and other marks."""
    return _matches(_CHARACTER if schema.tags_characters else _WORD, text)


def _matches(pattern: regex.Pattern[str], text: str) -> list[tuple[int, int]]:
    return [match.span() for start, end in stretches_to_read(text) for match in pattern.finditer(text, start, end)]


def needs_characters(documents: Iterable[Document]) -> bool:
    """Whether their spans begin or end between two letters, more often than by an annotator's slips."""
    is_inside = [
        any(edge and _TWO_LETTERS.match(document.text, edge - 1) for edge in (opinion.start, opinion.end))
        for document in documents
        for opinion in document.opinions or ()
        if opinion.end
    ]
    return sum(is_inside) > _MORE_THAN_SLIPS * len(is_inside)


def word_range(words: Sequence[tuple[int, int]], start: int, end: int) -> range:
    """The words that a span touches. A span that starts or ends inside a word takes all of it."""
    first = bisect_right(words, start, key=lambda word: word[1])
    return range(first, bisect_left(words, end, key=lambda word: word[0]))
