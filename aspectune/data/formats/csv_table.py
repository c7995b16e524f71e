"""CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from aspectune.data import limits
from aspectune.data.formats.base import table_format
from aspectune.data.input_file import InputFile
from aspectune.data.read_options import DELIMITERS
from aspectune.data.tables.table import (
    HEADER_ROWS,
    USUAL_NAMES,
    Row,
    Table,
    find_header,
    known_names,
    plain_name,
    width,
    with_header,
)

csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))

GUARDED = re.compile(r"'+\s*[=+@-]")  # how we write a cell that a spreadsheet would take for a formula
_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def _rows(lines: Iterable[str], delimiter: str, quoted: bool = True, **options: bool) -> Iterator[Row]:
    """The rows, each with the line that it starts on. A broken row is a `csv.Error` with that line."""
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader, line = csv.reader(lines, delimiter=delimiter, quoting=quoting, **options), 1  # type: ignore[arg-type]
    try:
        for cells in reader:
            yield Row(line, [cell[1:] if cell[:1] == "'" and GUARDED.match(cell) else cell for cell in cells])
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(line) from None


def _lines(file: InputFile) -> Iterator[str]:
    """The file's lines. Excel's hint at the delimiter, `sep=;`, becomes an empty one."""
    for number, line in file.lines():
        is_hint = number == 1 and _HINT.fullmatch(line)
        yield "\n" if is_hint else line + "\n"


def _sample(file: InputFile, delimiter: str) -> tuple[Row, list[Row]]:
    """The header and the rows below it, if this is the delimiter."""
    rows: list[Row] = []
    with suppress(csv.Error):
        rows += filter(width, _rows(islice(_lines(file), 4 * HEADER_ROWS), delimiter, skipinitialspace=True))
    if not rows:
        return Row(1, []), []
    start = find_header(file, rows)
    return rows[start], rows[start + 1 :]


def delimiter_of(file: InputFile) -> str:
    """The delimiter that gives a header with known names, and rows as wide as it."""

    def merit(delimiter: str) -> tuple[object, ...]:
        header, rows = _sample(file, delimiter)
        regular = sum(len(row.cells) == len(header.cells) for row in rows) / (len(rows) or 1)
        return known_names(file, header.cells), len(header.cells) > 1 and regular, width(header)

    if file.options.delimiter:
        return DELIMITERS[file.options.delimiter]
    return max(DELIMITERS.values(), key=merit)


def recognises(file: InputFile) -> bool:
    """Whether the file is a table, and not plain text with a text on each line."""
    if file.purpose == "gold":  # plain text holds no labels
        return True
    if file.path.suffix.lower() in (".csv", ".tsv") or file.options.columns or file.options.delimiter:
        return True
    header, rows = _sample(file, delimiter_of(file))
    is_first = header.line == next((number for number, line in file.lines() if line.strip()), 0)
    is_regular = 2 * sum(len(row.cells) == len(header.cells) for row in rows) > len(rows)
    names = set(map(plain_name, header.cells))
    return len(names) > 1 and is_regular and not names.isdisjoint(USUAL_NAMES["text"]) and (is_first or len(rows) > 1)


def read(file: InputFile) -> Table:
    delimiter = delimiter_of(file)
    header, _ = _sample(file, delimiter)
    first = next((line for number, line in file.lines() if number == header.line), "")
    is_spaced = first.count(f"{delimiter} ") == first.count(delimiter) > 0
    rows, broken = [], 0
    try:
        rows = list(_rows(_lines(file), delimiter, strict=True, skipinitialspace=is_spaced))
    except csv.Error as error:
        broken = error.args[0]
    if delimiter == "\t":  # which many programs write without any quoting
        plain = list(_rows(_lines(file), delimiter, quoted=False))
        lines = [row for row in plain if width(row) and row.line >= header.line]
        if len(plain) > len(rows) and (broken or all(len(row.cells) == len(header.cells) > 1 for row in lines)):
            file.repairs.add(broken or 1, "quotes that enclose no cell, so all quotes are read as text")
            rows, broken = plain, 0
    if broken:
        advice = 'Put the whole cell in quotes, and write a quote inside it as "".'
        raise file.error(broken, f"a quote is not closed where its cell ends. {advice}")
    if len(header.cells) == 1:  # a lone column needs no quotes around its commas
        return with_header(file, (Row(row.line, [delimiter.join(row.cells)]) for row in rows if row.cells))
    for row in rows:
        if row.line > header.line and any(cell.strip() for cell in row.cells[len(header.cells) :]):
            raise file.error(
                row.line,
                f"{len(row.cells)} cells, but the header on line {header.line} has {len(header.cells)}. Put a text "
                f"that holds {delimiter!r} in quotes; or, if that is not what parts the cells, pass --delimiter.",
            )
    return with_header(file, rows)


FORMAT = table_format("CSV or TSV", recognises, read)
