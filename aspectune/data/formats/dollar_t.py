"""Three lines for each opinion: a text with `$T$` in its target's place, the target, and the polarity.

It is the format of Dong et al.'s tweets, ABSA-PyTorch and PyABSA.
"""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from aspectune.data.document import NO_CATEGORY, Document, Opinion
from aspectune.data.formats.base import Format
from aspectune.data.input_file import InputFile
from aspectune.data.labels import read_polarity
from aspectune.data.spans import TARGET_MARK, locate, with_target_filled_in
from aspectune.errors import brief

_LONGEST_POLARITY = 30


class _Record(NamedTuple):
    line: int
    text: str
    opinion: Opinion


def recognises(file: InputFile) -> bool:
    """Whether the mark stands in most of every third line, and in no other."""
    lines = [line for line in file.first_text.split("\n", 60)[:60] if line.strip()]
    marked = [index for index, line in enumerate(lines[:12]) if TARGET_MARK in line]
    return len(lines) > 2 and 6 * len(marked) > len(lines[:12]) and all(index % 3 == 0 for index in marked[:2])


def read(file: InputFile) -> Iterator[Document]:
    """Neighbouring records with one text are a document."""
    for identifier, (text, records) in enumerate(groupby(_records(file), key=lambda record: record.text), 1):
        first, *others = records
        opinions = tuple(record.opinion for record in (first, *others))
        yield Document(identifier, text, opinions=opinions, location=file.location(first.line))


def _records(file: InputFile) -> Iterator[_Record]:
    lines = ((number, line.strip()) for number, line in file.lines() if line.strip())
    while three := list(islice(lines, 3)):
        number, marked = three[0]
        target, polarity = (line for _, line in three[1:]) if len(three) == 3 else ("", "")
        if not polarity or len(polarity) > _LONGEST_POLARITY or TARGET_MARK in target + polarity:
            advice = f"Write the text with {TARGET_MARK}, the target and the polarity, each on one line."
            raise file.error(number, f"{brief(marked)} is not followed by a target and a polarity. {advice}")
        if TARGET_MARK in marked:
            text, span = with_target_filled_in(marked, target)
        else:
            file.repairs.add(number, f"text without {TARGET_MARK}, in which the target is looked for")
            text, span = marked, locate(file, number, marked, target, taken=())
        yield _Record(number, text, Opinion(NO_CATEGORY, read_polarity(file, number + 2, polarity), *span))


FORMAT = Format("PyABSA $T$", recognises, read)
