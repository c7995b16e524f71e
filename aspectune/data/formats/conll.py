"""CoNLL: a word and its BIO tag on each line, and an empty line after each sentence."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from aspectune.data.document import NO_CATEGORY, Document, Opinion
from aspectune.data.formats.base import Format
from aspectune.data.input_file import InputFile
from aspectune.data.labels import read_category, read_polarity
from aspectune.data.tables.cells import parse_label
from aspectune.errors import brief

_TAG = re.compile(r"O|([BIESLU])(?:[-_](.+))?")


def _is_remark(line: str) -> bool:
    return line.startswith(("-DOCSTART-", "# ")) and not (line[0] == "#" and _TAG.fullmatch(line.split()[-1]))


def _columns(line: str) -> list[str]:
    return line.strip().split("\t") if "\t" in line.strip() else line.split()


def recognises(file: InputFile) -> bool:
    """Whether most of the first lines end in a tag."""
    lines = file.first_text.split("\n")
    if file.size > len(file.first_bytes):
        lines.pop()  # it is cut off
    rows = [_columns(line) for line in lines[:30] if line.strip() and not _is_remark(line)]
    tagged = [row for row in rows if 1 < len(row) < 7 and _TAG.fullmatch(row[-1])]
    return len(rows) > 1 and len(tagged) > 0.8 * len(rows)


def read(file: InputFile) -> Iterator[Document]:
    """Read a document for each sentence. Its text is the words with a space between them."""
    lines = ((number, line) for number, line in file.lines() if not _is_remark(line))
    blocks = groupby(lines, key=lambda numbered: bool(numbered[1].strip()))
    sentences = (list(block) for has_words, block in blocks if has_words)
    for identifier, sentence in enumerate(sentences, 1):
        yield _document(file, identifier, sentence)


def _document(file: InputFile, identifier: int, sentence: list[tuple[int, str]]) -> Document:
    words: list[str] = []
    opinions: list[Opinion] = []
    start = 0
    open_label = None  # of the span that the last word has left open
    for number, line in sentence:
        word, *others = _columns(line)
        tag = _TAG.fullmatch(others[-1].strip()) if others else None
        if not tag:
            raise file.error(number, f"found {brief(line)}. Write a word, then O, B-label or I-label.")
        prefix, label = tag[1], tag[2] or NO_CATEGORY
        end = start + len(word)
        if prefix in ("I", "E", "L") and open_label == label:
            opinions[-1] = replace(opinions[-1], end=end)
        elif prefix:
            entry = parse_label(label)
            category = read_category(file, number, entry.category or NO_CATEGORY)
            opinions.append(Opinion(category, read_polarity(file, number, entry.polarity), start, end))
        open_label = label if prefix in ("B", "I") else None
        words.append(word)
        start = end + 1
    return Document(identifier, " ".join(words), opinions=tuple(opinions), place=file.place(sentence[0][0]))


FORMAT = Format("CoNLL", recognises, read)
