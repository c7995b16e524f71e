"""CoNLL: a word and its BIO tag on each line, and an empty line after each sentence."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from aspectune.data.document import NO_CATEGORY, Document, Opinion
from aspectune.data.labels import read_category, read_polarity
from aspectune.data.source import Source
from aspectune.data.tables.cells import named
from aspectune.errors import brief

_TAG = re.compile(r"O|([BIESLU])(?:[-_](.+))?")


def _is_remark(line: str) -> bool:
    return line.startswith(("-DOCSTART-", "# ")) and not (line[0] == "#" and _TAG.fullmatch(line.split()[-1]))


def _columns(line: str) -> list[str]:
    return line.strip().split("\t") if "\t" in line.strip() else line.split()


def is_conll(head: str) -> bool:
    rows = [_columns(line) for line in head.split("\n")[:-1][:30] if line.strip() and not _is_remark(line)]
    return len(rows) > 1 and sum(1 < len(row) < 7 and bool(_TAG.fullmatch(row[-1])) for row in rows) > 0.8 * len(rows)


def read(source: Source) -> Iterator[Document]:
    """The text is the words with a space between them. The tag is a line's last column."""
    lines = ((number, line) for number, line in source.lines() if not _is_remark(line))
    sentences = (list(found) for is_word, found in groupby(lines, lambda pair: bool(pair[1].strip())) if is_word)
    for count, sentence in enumerate(sentences, 1):
        words, end, open_label = [], -1, None
        opinions: list[Opinion] = []
        for number, line in sentence:
            word, *others = _columns(line)
            if not others or not (tag := _TAG.fullmatch(others[-1].strip())):
                raise source.error(number, f"found {brief(line)}. Write a word, then O, B-label or I-label.")
            words.append(word)
            start, end, label = end + 1, end + 1 + len(word), tag[2] or NO_CATEGORY
            if tag[1] in ("I", "E", "L") and open_label == label:
                opinions[-1] = replace(opinions[-1], end=end)
            elif tag[1]:
                entry = named(label)
                category = read_category(source, number, entry.category or NO_CATEGORY)
                opinions.append(Opinion(category, read_polarity(source, number, entry.polarity), start, end))
            open_label = label if tag[1] in ("B", "I") else None
        yield Document(count, " ".join(words), opinions=tuple(opinions), place=source.place(sentence[0][0]))
