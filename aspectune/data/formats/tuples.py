"""A text, `####` and a list of tuples on each line: the format of ASTE, ASQP, TASD and M-ABSA.

A tuple has a target, then a category or opinion words, then a polarity, and in ASQP the opinion words last.
A target is a term or a list of word indices.
"""

import re
from collections.abc import Iterator
from typing import Any

from aspectune.data.document import NO_CATEGORY, Document, Opinion
from aspectune.data.formats.base import Format
from aspectune.data.input_file import InputFile
from aspectune.data.labels import is_polarity, read_category, read_polarity
from aspectune.data.spans import NO_SPAN, Span, locate, span_of_words
from aspectune.data.tables.cells import structure
from aspectune.errors import brief

WORDS_LEFT_OUT = "text with opinion words, which are left out, as no task learns them"

_MARK = "####"
_LINE = re.compile(r"####\s*(\[\s*([\[(].*)?\]\s*$|\S+=(O|T-\w+) )")
_APOSTROPHE_WITHIN = re.compile(r"(?<![\[(,\\])(?<![\[(,] )'(?! *[,\])])")  # one that neither opens nor closes an item
_POLARITIES = {"POS": "positive", "NEG": "negative", "NEU": "neutral"}
_MOSTLY = 0.8
_EXAMPLE = "The soup was cold.####[['soup', 'food', 'negative']]"


def recognises(file: InputFile) -> bool:
    """Whether most of the first lines have the mark, with labels after it."""
    lines = [line for line in file.first_text.split("\n", 20)[:20] if line.strip()]
    return 2 * len([line for line in lines if _LINE.search(line)]) > len(lines)


def read(file: InputFile) -> Iterator[Document]:
    has_categories = _has_categories(file)
    for number, line in file.lines():
        with file.reading_row(number):
            if line.strip():
                yield _document(file, number, line, has_categories)


def _document(file: InputFile, number: int, line: str, has_categories: bool) -> Document:
    text, mark, written = line.rpartition(_MARK)
    if not mark or (tuples := _tuples_in(written)) is None:
        problem = f"{brief(written)} is no list of tuples" if mark else f"the line has no {_MARK}"
        raise file.error(number, f"{problem}. Check its quotes and brackets. A line reads: {_EXAMPLE}")
    if not isinstance(structure(written), list):
        file.repairs.add(number, "apostrophe within single quotes, read as part of the term")
    opinions = [_opinion(file, number, text, items, has_categories) for items in tuples]
    if any(len(items) == 4 or (len(items) == 3 and not has_categories) for items in tuples):
        file.repairs.add(number, WORDS_LEFT_OUT)
        opinions = list(dict.fromkeys(opinions))  # tuples that differed only in those words
    return Document(number, text, opinions=tuple(opinions), location=file.location(number))


def _tuples_in(written: str) -> list[Any] | None:
    tuples = structure(written)
    if not isinstance(tuples, list):
        tuples = structure(_APOSTROPHE_WITHIN.sub(r"\\'", written))
    return tuples if isinstance(tuples, list) and all(map(_is_tuple, tuples)) else None


def _is_tuple(items: object) -> bool:
    return isinstance(items, list | tuple) and 2 <= len(items) <= 4


def _has_categories(file: InputFile) -> bool:
    """Whether the second item is a category. In a file of triples it may be opinion words, which stand in the text."""
    is_in_text = [
        not isinstance(items[1], str) or items[1].casefold() in text.casefold()
        for text, _, written in (line.rpartition(_MARK) for _, line in file.lines())
        for items in _tuples_in(written) or ()
        if len(items) == 3 and items[1] != "NULL"
    ]
    return sum(is_in_text) <= _MOSTLY * len(is_in_text)


def _opinion(file: InputFile, line: int, text: str, items: Any, has_categories: bool) -> Opinion:
    polarity = items[1] if len(items) == 2 else items[2]
    # Other names than the usual ones are taken as the user's own, unless they may be another part of the opinion.
    is_misplaced = not is_polarity(str(polarity)) and (len(items) == 2 or any(is_polarity(str(item)) for item in items))
    category = items[1] if len(items) == 4 or (len(items) == 3 and has_categories) else NO_CATEGORY
    if is_misplaced or not isinstance(polarity, str) or not isinstance(category, str):
        raise file.error(line, f"found {brief(items)}. Write the target, the category and the polarity: {_EXAMPLE}")
    polarity = read_polarity(file, line, _POLARITIES.get(polarity, polarity))
    return Opinion(read_category(file, line, category), polarity, *_span(file, line, text, items[0]))


def _span(file: InputFile, line: int, text: str, target: object) -> Span:
    if target in (None, "NULL", "null", "", [], [-1], [-1, -1]):
        return NO_SPAN
    if isinstance(target, str):
        return locate(file, line, text, target, taken=())  # a term that is listed twice is still one target
    if not isinstance(target, list | tuple) or not all(type(index) is int for index in target):
        raise file.error(line, f"the target is {brief(target)}. Write a term, NULL, or a list of word indices.")
    return span_of_words(file, line, text, min(target), max(target) + 1)


FORMAT = Format("text####tuples", recognises, read)
