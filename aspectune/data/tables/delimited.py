"""CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from aspectune.data import limits
from aspectune.data.reading import DELIMITERS
from aspectune.data.source import Source
from aspectune.data.tables.table import (
    HEADER_ROWS,
    USUAL,
    Row,
    Table,
    find_header,
    known_names,
    simple,
    width,
    with_header,
)

csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))

GUARDED = re.compile(r"'+\s*[=+@-]")  # how we write a cell that a spreadsheet would take for a formula
_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def _rows(lines: Iterable[str], delimiter: str, quoted: bool = True, **options: bool) -> Iterator[Row]:
    """Each with the line that it starts on. A broken row is a `csv.Error` with that line."""
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader, line = csv.reader(lines, delimiter=delimiter, quoting=quoting, **options), 1  # type: ignore[arg-type]
    try:
        for cells in reader:
            yield Row(line, [cell[1:] if cell[:1] == "'" and GUARDED.match(cell) else cell for cell in cells])
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(line) from None


def _lines(source: Source) -> Iterator[str]:
    return ("\n" if number == 1 and _HINT.fullmatch(line) else line + "\n" for number, line in source.lines())


def _sample(source: Source, delimiter: str) -> tuple[Row, list[Row]]:
    """The header and the rows below it, if this is the delimiter."""
    rows: list[Row] = []
    with suppress(csv.Error):
        rows += filter(width, _rows(islice(_lines(source), 4 * HEADER_ROWS), delimiter, skipinitialspace=True))
    start = find_header(source, rows) if rows else 0
    return (rows[start], rows[start + 1 :]) if rows else (Row(1, []), [])


def delimiter_of(source: Source) -> str:
    """The one that gives a header with known names, and rows as wide as it."""

    def merit(delimiter: str) -> tuple[object, ...]:
        header, rows = _sample(source, delimiter)
        regular = sum(len(row.cells) == len(header.cells) for row in rows) / (len(rows) or 1)
        return known_names(source, header.cells), len(header.cells) > 1 and regular, width(header)

    if source.reading.delimiter:
        return DELIMITERS[source.reading.delimiter]
    return max(DELIMITERS.values(), key=merit)


def is_table(source: Source) -> bool:
    """Rather than plain text with a text on each line."""
    if source.path.suffix.lower() in (".csv", ".tsv") or source.reading.columns or source.reading.delimiter:
        return True
    header, rows = _sample(source, delimiter_of(source))
    is_first = header.line == next((number for number, line in source.lines() if line.strip()), 0)
    is_regular = 2 * sum(len(row.cells) == len(header.cells) for row in rows) > len(rows)
    names = set(map(simple, header.cells))
    return len(names) > 1 and is_regular and not names.isdisjoint(USUAL["text"]) and (is_first or len(rows) > 1)


def read(source: Source) -> Table:
    delimiter = delimiter_of(source)
    header, _ = _sample(source, delimiter)
    first = next((line for number, line in source.lines() if number == header.line), "")
    is_spaced = first.count(f"{delimiter} ") == first.count(delimiter) > 0
    rows, broken = [], 0
    try:
        rows = list(_rows(_lines(source), delimiter, strict=True, skipinitialspace=is_spaced))
    except csv.Error as error:
        broken = error.args[0]
    if delimiter == "\t":  # which many programs write without any quoting
        plain = list(_rows(_lines(source), delimiter, quoted=False))
        lines = [row for row in plain if width(row) and row.line >= header.line]
        if len(plain) > len(rows) and (broken or all(len(row.cells) == len(header.cells) > 1 for row in lines)):
            source.repair(broken or 1, "quotes that enclose no cell, so all quotes are read as text")
            rows, broken = plain, 0
    if broken:
        advice = 'Put the whole cell in quotes, and write a quote inside it as "".'
        raise source.error(broken, f"a quote is not closed where its cell ends. {advice}")
    if len(header.cells) == 1:  # a lone column needs no quotes around its commas
        return with_header(source, (Row(row.line, [delimiter.join(row.cells)]) for row in rows if row.cells))
    for row in rows:
        if row.line > header.line and any(cell.strip() for cell in row.cells[len(header.cells) :]):
            raise source.error(
                row.line,
                f"{len(row.cells)} cells, but the header on line {header.line} has {len(header.cells)}. Put a text "
                f"that holds {delimiter!r} in quotes; or, if that is not what parts the cells, pass --delimiter.",
            )
    return with_header(source, rows)
