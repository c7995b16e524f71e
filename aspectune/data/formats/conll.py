"""CoNLL: a word and its BIO tag on each line, and an empty line after each sentence.

PyABSA's ATEPC files are the same, with the word's polarity after its tag.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from aspectune.data.bio import TAG, tagged_spans
from aspectune.data.document import NO_CATEGORY, Document, Opinion
from aspectune.data.formats.base import Format
from aspectune.data.input_file import InputFile
from aspectune.data.labels import read_category, read_polarity
from aspectune.data.origin import Unclear
from aspectune.data.tables.cells import parse_label
from aspectune.errors import brief

_ATEPC_LINE = re.compile(r"(.*?)\s*(?<!\S)(O|[BI](?:-\S+)?)\s+(\S+)")
_BACKWARDS_TAG = re.compile(r"(\S+)-([BI])")
_NO_POLARITY = ("-100", "-999", "O", "_", "-")
_TAGS_OF_TERMS = ("asp", "aspect", "term", "target")
_TAGS_OF_OPINION_WORDS = ("sentiment", "opinion", "op", "opn", "exp")
_MOSTLY = 0.8
_MOST_COLUMNS = 11  # those of CoNLL-U, and a tag
_MOST_COLUMNS_BELOW_HEADER = 6
_LONGEST_LINE = 1000


class _Word(NamedTuple):
    line: int
    text: str
    tag: str
    polarity: str | None = None


def _is_remark(line: str) -> bool:
    return line.startswith(("-DOCSTART-", "# ")) and not (line[0] == "#" and TAG.fullmatch(line.split()[-1]))


def columns_of(line: str) -> list[str]:
    return line.strip().split("\t") if "\t" in line.strip() else line.split()


def _tag_in(column: str) -> str | None:
    """The tag in its usual order, so that `food-B` gives `B-food`. None if it is no tag."""
    if TAG.fullmatch(column):
        return column
    backwards = _BACKWARDS_TAG.fullmatch(column)
    return f"{backwards[2]}-{backwards[1]}" if backwards else None


def _first_rows(file: InputFile, count: int = 30) -> list[list[str]]:
    lines = file.first_text.split("\n")
    if file.size > len(file.first_bytes):
        lines.pop()  # it is cut off
    return [columns_of(line) for line in lines[:count] if line.strip() and not _is_remark(line)]


def recognises(file: InputFile) -> bool:
    """Whether most of the first lines end in a tag.

    A table's last column may hold codes such as `B` or `batch-B`. So below what may be a header, less passes for CoNLL.
    """
    rows = _first_rows(file)
    may_have_header = bool(rows) and not _tag_in(rows[0][-1])
    if may_have_header:
        tagged = [row for row in rows if 1 < len(row) <= _MOST_COLUMNS_BELOW_HEADER and TAG.fullmatch(row[-1])]
    else:
        tagged = [row for row in rows if 1 < len(row) <= _MOST_COLUMNS and _tag_in(row[-1])]
    return len(rows) > 1 and len(tagged) > _MOSTLY * len(rows)


def is_atepc(file: InputFile) -> bool:
    """Whether the tag is the second of three columns, and the third has no tags of its own."""
    rows = _first_rows(file, count=1000)
    tagged = [row for row in rows if len(row) == 3 and TAG.fullmatch(row[1])]
    fitting = [row for row in tagged if row[1] != "O" or row[2] in _NO_POLARITY]
    last_columns = {row[2] for row in tagged} - {"O"}
    return len(fitting) > _MOSTLY * len(rows) > 1 and bool(last_columns) and not any(map(TAG.fullmatch, last_columns))


def _sentences(lines: Iterator[tuple[int, str]]) -> Iterator[list[tuple[int, str]]]:
    blocks = groupby(lines, key=lambda numbered: bool(numbered[1].strip()))
    return (list(block) for has_words, block in blocks if has_words)


def read(file: InputFile) -> Iterator[Document]:
    """Read a document for each sentence. Its text is the words with a space between them."""
    rows = _first_rows(file, count=1000)
    ((usual_width, _),) = Counter(map(len, rows)).most_common(1)
    has_numbers = usual_width > 2 and all(row[0].isdecimal() for row in rows)  # as in CoNLL-U

    def word_in(number: int, line: str) -> str:
        columns, first = columns_of(line), 1 if has_numbers else 0
        surplus = 0 if "\t" in line else max(len(columns) - usual_width, 0)
        if surplus:
            file.repairs.add(number, "line with more columns than the others, read as a word with a space in it")
        return " ".join(columns[first : first + 1 + surplus])

    return read_tagged_words(file, word_in)


def read_tagged_words(file: InputFile, word_in: Callable[[int, str], str]) -> Iterator[Document]:
    """`word_in` gets a line's number and its text."""

    def word_of(number: int, line: str) -> _Word:
        columns = columns_of(line)
        tag = _tag_in(columns[-1].strip())
        if len(columns) < 2 or not tag:
            raise file.error(number, f"found {brief(line)}. Write a word, then O, B-label or I-label.")
        return _Word(number, word_in(number, line), tag)

    lines = ((number, line) for number, line in file.lines() if not _is_remark(line))
    for identifier, sentence in enumerate(_sentences(lines), 1):
        yield _document(file, identifier, [word_of(*line) for line in sentence])


def read_atepc(file: InputFile) -> Iterator[Document]:
    """A sentence may stand once for each of its terms, with the polarity of that term alone."""
    copies = (
        _document(file, 0, [_atepc_word(file, *line) for line in sentence]) for sentence in _sentences(file.lines())
    )
    for identifier, (text, same_text) in enumerate(groupby(copies, key=lambda copy: copy.text), 1):
        first, *others = same_text
        opinions = dict.fromkeys(opinion for copy in (first, *others) for opinion in copy.opinions or ())
        with_polarity = {opinion.start for opinion in opinions if opinion.polarity}
        kept = [opinion for opinion in opinions if opinion.polarity or opinion.start not in with_polarity]
        yield Document(identifier, text, opinions=tuple(kept), location=first.location)


def _atepc_word(file: InputFile, number: int, line: str) -> _Word:
    parts = _ATEPC_LINE.fullmatch(line.strip()) if len(line) < _LONGEST_LINE else None
    if not parts:
        raise file.error(number, f"found {brief(line)}. Write a word, then O, B-ASP or I-ASP, then a polarity or -100.")
    word, tag, polarity = parts.groups()
    bare_tag = tag[0] if tag[2:].lower() in _TAGS_OF_TERMS else tag
    return _Word(number, word or " ", bare_tag, None if polarity in _NO_POLARITY else polarity)


def _require_dropped(file: InputFile, line: int, category: str) -> None:
    if category not in file.options.drop:
        problem = f"{category} seems to tag opinion words, which no task learns. If it is a category, rename it."
        raise Unclear(f"{file.location(line)}: {problem}", {"drop": (*file.options.drop, category)})


def _document(file: InputFile, identifier: int, words: list[_Word]) -> Document:
    starts = [0, *accumulate(len(word.text) + 1 for word in words)]
    opinions = []
    for label, first, stop in tagged_spans(word.tag for word in words):
        entry, line = parse_label(label or NO_CATEGORY), words[first].line
        category = read_category(file, line, entry.category or NO_CATEGORY)
        if category.lower() in _TAGS_OF_OPINION_WORDS and file.purpose == "gold" and file.doubts_opinion_words:
            _require_dropped(file, line, category)
        polarity = read_polarity(file, line, entry.polarity or words[first].polarity)
        if starts[first] < starts[stop] - 1:
            opinions.append(Opinion(category, polarity, starts[first], starts[stop] - 1))
    text = " ".join(word.text for word in words)
    return Document(identifier, text, opinions=tuple(opinions), location=file.location(words[0].line))


FORMAT = Format("CoNLL", recognises, read)
ATEPC_FORMAT = Format("PyABSA ATEPC", is_atepc, read_atepc)
