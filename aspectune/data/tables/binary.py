"""XLSX and Parquet."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from aspectune.data.source import Source
from aspectune.data.tables.table import HEADER_ROWS, Row, Table, known_names, require_shape, width, with_header
from aspectune.errors import InputError, brief, cause, suggest


@contextmanager
def _opening(source: Source, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # zip, XML and Arrow each raise many types
        raise InputError(f"{source.name}: not a readable {kind} file ({cause(error)}). Save it again.") from None


def read_parquet(source: Source) -> Table:
    from pyarrow import parquet  # slow to import

    with _opening(source, "Parquet"), parquet.ParquetFile(source.path) as file:
        facts = file.metadata
        source.require_size(sum(facts.row_group(n).total_byte_size for n in range(facts.num_row_groups)))
        require_shape(source, facts.num_rows, facts.num_columns)
        table = file.read()
        rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
        return Table(Row(1, table.column_names), [Row(line, cells) for line, cells in enumerate(rows, 1)])


def read_xlsx(source: Source) -> Table:
    import openpyxl  # it parses with defusedxml, which expands no entities

    with _opening(source, "XLSX"), source.path.open("rb") as first, source.path.open("rb") as second:
        with zipfile.ZipFile(first) as archive:
            source.require_size(sum(member.file_size for member in archive.infolist()))
        with (
            closing(openpyxl.load_workbook(first, read_only=True, data_only=True, keep_links=False)) as values,
            closing(openpyxl.load_workbook(second, read_only=True, keep_links=False)) as typed,
        ):
            name = _sheet(source, values)
            rows = list(_rows(source, typed[name]))
            if any(isinstance(cell, str) and cell.startswith("=") for row in rows for cell in row.cells):
                # A formula gives its value. One that has none was a text to the program that wrote it.
                results = {row.line: row.cells for row in _rows(source, values[name])}
                rows = [
                    Row(line, list(map(_or_else, results.get(line, [None] * len(cells)), cells)))
                    for line, cells in rows
                ]
            return with_header(source, rows)


def _or_else(value: Any, formula: Any) -> Any:
    return formula if value is None or str(value).startswith("#") else value  # as in #NAME?


def _rows(source: Source, sheet: Any, last: int | None = None) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs state wrong ones
    for line, cells in enumerate(sheet.iter_rows(max_row=last, values_only=True), 1):
        require_shape(source, line, 1 if all(cell is None for cell in cells) else len(cells))
        texts = [unescape(cell).replace("\r\n", "\n") if isinstance(cell, str) else cell for cell in cells]
        if width(row := Row(line, texts)):
            yield row


def _sheet(source: Source, book: Any) -> str:
    names = [sheet.title for sheet in book.worksheets]
    if wanted := source.reading.sheet:
        if found := [name for name in names if name.strip().casefold() == wanted.strip().casefold()]:
            return str(found[0])
        raise InputError(f"{source.name}: no sheet {brief(wanted)}. {suggest(wanted, names)}")
    heads = {s.title: list(_rows(source, s, HEADER_ROWS)) for s in book.worksheets if s.sheet_state == "visible"}
    filled = [name for name, rows in heads.items() if rows] or names[:1]
    known = {name: max((known_names(source, row.cells) for row in heads.get(name, ())), default=0) for name in filled}
    likely = [name for name in filled if known[name] >= min(2, max(known.values()))]
    if len(likely) > 1:
        raise InputError(
            f"{source.name}: the sheets {', '.join(map(repr, likely))} all hold data. Name one with --sheet."
        )
    return str(likely[0])
