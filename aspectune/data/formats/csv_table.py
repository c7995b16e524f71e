"""CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice

from aspectune.data import limits
from aspectune.data.formats.base import table_format
from aspectune.data.input_file import InputFile
from aspectune.data.read_options import DELIMITERS
from aspectune.data.tables.columns import PREDICTED, PREDICTED_OPINION
from aspectune.data.tables.table import (
    HEADER_ROWS,
    USUAL_NAMES,
    Row,
    Table,
    find_header,
    known_names,
    plain_name,
    require_shape,
    width,
    with_header,
)
from aspectune.errors import InputError, brief

GUARDED = re.compile(r"'+\s*[=+@-]")  # how we write a cell that a spreadsheet would take for a formula
_GUARDED_CODE = re.compile(r"'[+-]+[\d.,]*")
_FENCE = re.compile(r"```\w*\s*")  # around a table that was copied from a chat or from Markdown
_MOSTLY = 0.7
_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def _rows(lines: Iterable[str], delimiter: str, quoted: bool = True, **options: bool) -> Iterator[Row]:
    """The rows, each with the line that it starts on. A broken row is a `csv.Error` with that line."""
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader, line = csv.reader(lines, delimiter=delimiter, quoting=quoting, **options), 1  # type: ignore[arg-type]
    usual_limit = csv.field_size_limit(limits.LINE_CHARACTERS)  # which is one for the whole process
    try:
        for cells in reader:
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(line) from None
    finally:
        csv.field_size_limit(usual_limit)


def _lines(file: InputFile) -> Iterator[str]:
    """The file's lines. Excel's hint at the delimiter, `sep=;`, becomes an empty one, and so does a code fence."""
    is_fenced = file.first_text.startswith("```")
    for number, line in file.lines(with_ends=True):
        is_hint = number == 1 and _HINT.fullmatch(line)
        if is_hint or (is_fenced and _FENCE.fullmatch(line)):
            yield "\n"
        else:
            yield line if line.endswith("\n") else line.removesuffix("\r") + "\n"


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
    header, first_rows = _sample(file, delimiter)
    is_regular = sum(len(row.cells) == len(header.cells) > 1 for row in first_rows) >= _MOSTLY * len(first_rows)
    is_described = file.options.columns or file.options.delimiter or known_names(file, header.cells)
    may_be_unknown = file.purpose == "gold" and not is_regular and not is_described
    if may_be_unknown and len(header.cells) == 1:
        raise _unknown_format(file)
    first = next((line for number, line in file.lines() if number == header.line), "")
    is_spaced = first.count(f"{delimiter} ") == first.count(delimiter) > 0
    split = partial(_rows, delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    survey = _survey(file, header, split(_lines(file)))
    if delimiter == "\t":  # which many programs write without any quoting
        split_plainly = partial(_rows, delimiter=delimiter, quoted=False)
        plain = _survey(file, header, split_plainly(_lines(file)))
        if plain.row_count > survey.row_count and (survey.broken_line or plain.is_regular):
            file.repairs.add(survey.broken_line or 1, "quotes that enclose no cell, so all quotes are read as text")
            split, survey = split_plainly, plain
    broken, too_wide_row = survey.broken_line, survey.too_wide_row
    if may_be_unknown and (broken or too_wide_row):
        raise _unknown_format(file)
    if broken:
        advice = 'Put the whole cell in quotes, and write a quote inside it as "".'
        raise file.error(broken, f"a quote is not closed where its cell ends. {advice}")
    rows = _with_cells_cleaned(file, header, _cut_to_the_header(file, header, delimiter, split(_lines(file))))
    if len(header.cells) == 1:  # a lone column needs no quotes around its commas
        return with_header(file, (Row(row.line, [delimiter.join(row.cells)]) for row in rows if row.cells))
    return with_header(file, rows)


def _cut_to_the_header(file: InputFile, header: Row, delimiter: str, rows: Iterable[Row]) -> Iterator[Row]:
    """A labelled row that is too wide stays as a bad one, so that the other rows of its text go with it."""
    for row in rows:
        if _is_too_wide(row, header):
            file.damaged_rows[row.line] = file.error(
                row.line,
                f"{len(row.cells)} cells, but the header on line {header.line} has {len(header.cells)}. "
                f"Put a text that holds {delimiter!r} in quotes. If another mark parts the cells, pass --delimiter.",
            )
            if file.purpose != "gold":
                raise file.damaged_rows[row.line]
        yield Row(row.line, row.cells[: len(header.cells)]) if row.line in file.damaged_rows else row


def _is_too_wide(row: Row, header: Row) -> bool:
    count = len(header.cells)
    return count > 1 and row.line > header.line and any(map(str.strip, row.cells[count:]))


@dataclass
class _Survey:
    row_count: int = 0
    broken_line: int | None = None
    too_wide_row: Row | None = None  # the first
    is_regular: bool = True  # whether all rows are as wide as the header


def _survey(file: InputFile, header: Row, rows: Iterator[Row]) -> _Survey:
    """Go through the rows without keeping any."""
    survey, header_width, widest = _Survey(), len(header.cells), 0
    try:
        for row in rows:
            survey.row_count += 1
            widest = max(widest, len(row.cells))
            require_shape(file, survey.row_count, widest)
            if len(row.cells) == header_width > 1 or row.line < header.line or not width(row):
                continue
            survey.is_regular = False
            if not survey.too_wide_row and _is_too_wide(row, header):
                survey.too_wide_row = row
    except csv.Error as error:
        return _Survey(broken_line=error.args[0])
    return survey


def _with_cells_cleaned(file: InputFile, header: Row, rows: Iterable[Row]) -> Iterator[Row]:
    """Give the cells plain line ends, and take off the apostrophes that `predict` has put on.

    In any other table an apostrophe is the user's, but before a code.
    """
    is_ours = not {*PREDICTED.values(), *PREDICTED_OPINION.values()}.isdisjoint(header.cells)
    is_guarded = GUARDED.match if is_ours else _GUARDED_CODE.fullmatch

    def cleaned(cell: str) -> str:
        if "\r" in cell:
            cell = file.with_plain_line_ends(cell)
        return file.changed(cell, cell[1:]) if cell[:1] == "'" and is_guarded(cell) else cell

    return (Row(line, list(map(cleaned, cells))) for line, cells in rows)


def _unknown_format(file: InputFile) -> InputError:
    return file.error(
        1,
        f"this is an unknown format, or plain text without labels. It begins {brief(file.first_text)}. "
        "docs/formats.md lists the formats. Save it as one, such as CSV with the columns text,category,polarity.",
    )


FORMAT = table_format("CSV or TSV", recognises, read)
