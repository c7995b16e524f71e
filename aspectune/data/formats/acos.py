"""The TSV of ACOS: a text, and then a column for each opinion, such as `0,1 FOOD#QUALITY 2 3,4`.

That is the target's words, the category, the polarity as a number, and the opinion words. Ranges of words exclude their
end, and `-1,-1` is none.
"""

import re
from collections.abc import Iterator

from aspectune.data.document import Document, Opinion
from aspectune.data.formats.base import Format
from aspectune.data.formats.tuples import WORDS_LEFT_OUT
from aspectune.data.input_file import InputFile
from aspectune.data.labels import read_category
from aspectune.data.spans import NO_SPAN, span_of_words
from aspectune.errors import brief

_QUADRUPLE = re.compile(r"(-?\d{1,9}),(-?\d{1,9}) (.+) (-?\d) -?\d+,-?\d+")
_POLARITIES = {"0": "negative", "1": "neutral", "2": "positive"}


def recognises(file: InputFile) -> bool:
    """Whether the second column of one of the first lines is a quadruple."""
    rows = (line.split("\t") for line in file.first_text.split("\n", 5)[:5])
    return any(len(row) > 1 and _QUADRUPLE.fullmatch(row[1].strip()) for row in rows)


def read(file: InputFile) -> Iterator[Document]:
    for number, line in file.lines():
        if not line.strip():
            continue
        with file.reading_row(number):
            yield _document(file, number, line)


def _document(file: InputFile, number: int, line: str) -> Document:
    text, *columns = line.split("\t")
    opinions = [_opinion(file, number, text, column.strip()) for column in columns if column.strip()]
    if not opinions:
        raise file.error(number, "no opinion follows the text. Check for a line break inside a text.")
    file.repairs.add(number, WORDS_LEFT_OUT)
    return Document(number, text, opinions=tuple(dict.fromkeys(opinions)), location=file.location(number))


def _opinion(file: InputFile, line: int, text: str, column: str) -> Opinion:
    quadruple = _QUADRUPLE.fullmatch(column)
    if not quadruple or quadruple[4] not in _POLARITIES:
        advice = "Write the target's words, the category, 0, 1 or 2, and the opinion words: 0,1 FOOD#QUALITY 2 3,4"
        raise file.error(line, f"found {brief(column)}. {advice}")
    first, stop = int(quadruple[1]), int(quadruple[2])
    span = NO_SPAN if (first, stop) == (-1, -1) else span_of_words(file, line, text, first, stop)
    return Opinion(read_category(file, line, quadruple[3]), _POLARITIES[quadruple[4]], *span)


FORMAT = Format("ACOS TSV", recognises, read)
