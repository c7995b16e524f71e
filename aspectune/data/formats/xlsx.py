"""Excel's XLSX."""

import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from aspectune.data import limits
from aspectune.data.formats.base import table_format
from aspectune.data.input_file import InputFile
from aspectune.data.tables.table import HEADER_ROWS, Row, Table, known_names, require_shape, width, with_header
from aspectune.errors import InputError, brief, suggest


def read(file: InputFile) -> Table:
    import openpyxl  # it parses with defusedxml, which expands no entities

    with file.opening_as("XLSX"), file.path.open("rb") as first, file.path.open("rb") as second:
        with zipfile.ZipFile(first) as archive:
            file.require_size(sum(member.file_size for member in archive.infolist()))
        with (
            closing(openpyxl.load_workbook(first, read_only=True, data_only=True, keep_links=False)) as computed,
            closing(openpyxl.load_workbook(second, read_only=True, keep_links=False)) as as_typed,
        ):
            name = _choose_sheet(file, computed)
            rows = list(_rows(file, as_typed[name]))
            has_formulas = any(isinstance(cell, str) and cell.startswith("=") for row in rows for cell in row.cells)
            if has_formulas:
                results = {row.line: row.cells for row in _rows(file, computed[name])}
                rows = [
                    Row(line, list(map(_result_or_formula, results.get(line, [None] * len(cells)), cells)))
                    for line, cells in rows
                ]
            return with_header(file, rows)


def _result_or_formula(result: Any, formula: Any) -> Any:
    """A formula without a result, or with an error such as #NAME?, was a text to the program that wrote it."""
    return formula if result is None or str(result).startswith("#") else result


def _rows(file: InputFile, sheet: Any, last_line: int | None = None) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs state wrong ones
    size = 0  # a text that repeats is stored once
    for line, cells in enumerate(sheet.iter_rows(max_row=last_line, values_only=True), 1):
        size += sum(len(cell) for cell in cells if isinstance(cell, str))
        if size > limits.FILE_BYTES:
            raise file.too_large_unpacked()
        is_empty = all(cell is None for cell in cells)
        require_shape(file, rows=line, columns=1 if is_empty else len(cells))
        row = Row(line, [file.with_plain_line_ends(unescape(c)) if isinstance(c, str) else c for c in cells])
        if width(row):
            yield row


def _choose_sheet(file: InputFile, book: Any) -> str:
    """The sheet that the user names, or else the only one that looks like data."""
    names: list[str] = [sheet.title for sheet in book.worksheets]
    if wanted := file.options.sheet:
        for name in names:
            if name.strip().casefold() == wanted.strip().casefold():
                return name
        raise InputError(f"{file.name}: no sheet {brief(wanted)}. {suggest(wanted, names)}")
    shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    tops = {sheet.title: list(_rows(file, sheet, HEADER_ROWS)) for sheet in shown}
    filled = [name for name, rows in tops.items() if rows] or names[:1]
    known = {name: max((known_names(file, row.cells) for row in tops.get(name, ())), default=0) for name in filled}
    likely = [name for name in filled if known[name] >= min(2, max(known.values()))]
    if len(likely) > 1:
        raise InputError(
            f"{file.name}: the sheets {', '.join(map(repr, likely))} all hold data. Name one with --sheet."
        )
    return str(likely[0])


FORMAT = table_format("XLSX", lambda file: file.first_bytes.startswith(b"PK\x03\x04"), read)
