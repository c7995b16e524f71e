"""Blocks of a number such as `#1`, a text, and a line such as `{FOOD#QUALITY, positive}, {SERVICE#GENERAL, negative}`.

It is the format of VLSP 2018 and of UIT's Vietnamese data sets.
"""

import re
from collections.abc import Iterator

from aspectune.data.document import Document, Opinion
from aspectune.data.formats.base import Format
from aspectune.data.input_file import InputFile
from aspectune.data.labels import read_category, read_polarity
from aspectune.errors import brief

_NUMBER = re.compile(r"#(\d{1,15})")
_LABEL = re.compile(r"\{([^{},]+),([^{},]+)\}")


def recognises(file: InputFile) -> bool:
    first, *others = file.first_text.split("\n", 30)[:30]
    return bool(_NUMBER.fullmatch(first.strip())) and any(_LABEL.match(line.strip()) for line in others)


def read(file: InputFile) -> Iterator[Document]:
    block: list[tuple[int, str]] = []
    for number, line in file.lines():
        if _NUMBER.fullmatch(line.strip()) and len(block) > 1:
            yield _document(file, block)
            block = []
        if line.strip():
            block.append((number, line.strip()))
    yield _document(file, block)


def _document(file: InputFile, block: list[tuple[int, str]]) -> Document:
    """A block without a line of labels has no opinions."""
    (first_line, heading), *lines = block
    last_line, labels = lines.pop() if lines and _LABEL.search(lines[-1][1]) else (first_line, "")
    if not lines or _LABEL.sub("", labels).strip(" \t,;") or any(_LABEL.search(line) for _, line in lines):
        advice = "Write a number such as #1, the text, and a line such as {FOOD#QUALITY, positive}."
        raise file.error(first_line, f"the block {brief(heading)} is not a text with its labels. {advice}")
    if lines[-1][1].startswith("{"):
        raise file.error(lines[-1][0], f"found {brief(lines[-1][1])}. Write labels such as {{FOOD#QUALITY, positive}}.")
    opinions = tuple(
        Opinion(read_category(file, last_line, category.strip()), read_polarity(file, last_line, polarity.strip()))
        for category, polarity in _LABEL.findall(labels)
    )
    text = "\n".join(line for _, line in lines)
    return Document(int(heading[1:]), text, opinions=opinions, location=file.location(first_line))


FORMAT = Format("numbered blocks", recognises, read)
