"""Writing rows as CSV, TSV or XLSX. No cell can act as a formula."""

import csv
import json
import logging
import re
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

from aspectune.data.formats.xml_stream import NOT_XML
from aspectune.data.labels import whole_characters
from aspectune.data.tables.table import is_blank
from aspectune.errors import InputError

log = logging.getLogger(__name__)

Rows = Iterable[Sequence[Any]]  # with the header first

SUFFIXES = (".csv", ".tsv", ".xlsx")
ENCODING = "utf-8-sig"  # Excel needs the mark to read UTF-8

_FORMULA = re.compile(r"'*\s*[=+@-]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")
_XLSX_CHARACTERS, _XLSX_ROWS = 32_767, 1_048_576


def as_text(cell: object) -> str:
    if isinstance(cell, list | dict):
        return whole_characters(json.dumps(cell, ensure_ascii=False, default=str))
    if isinstance(cell, str):
        return whole_characters(cell)
    return "" if is_blank(cell) else str(cell)


def guarded(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run. Our reader takes it off again."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def write_sheet(rows: Rows, path: Path, suffix: str, title: str) -> None:
    """In the format that one of the `SUFFIXES` names."""
    if suffix == ".xlsx":
        write_xlsx(rows, path, title)
        return
    with path.open("w", encoding=ENCODING, newline="") as stream:
        write_delimited(rows, stream, "\t" if suffix == ".tsv" else ",")


def write_delimited(rows: Rows, stream: TextIO, delimiter: str) -> None:
    csv.writer(stream, delimiter=delimiter).writerows(map(guarded, map(as_text, row)) for row in rows)


def write_xlsx(rows: Rows, path: Path, title: str) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book, cut = Workbook(write_only=True), []
    sheet = book.create_sheet(title)

    def cell(value: object, line: int) -> object:
        is_small = isinstance(value, int | float | Decimal) and -(10**15) < value < 10**15  # Excel rounds longer ids
        if is_small or (isinstance(value, date | time) and getattr(value, "tzinfo", None) is None):
            return value
        text = NOT_XML.sub(" ", as_text(value))
        if len(text) > _XLSX_CHARACTERS:
            cut.append(line)
        typed = WriteOnlyCell(sheet, text[:_XLSX_CHARACTERS].replace("\r", "_x000D_"))  # which XML would drop
        typed.data_type = "s"
        return typed if text else None

    for line, row in enumerate(rows, 1):
        if line > _XLSX_ROWS:
            raise InputError(f"a sheet holds {_XLSX_ROWS:,} rows, and there are more. Write a CSV file instead.")
        sheet.append([cell(value, line) for value in row])
    book.save(path)
    if cut:
        log.warning("%d cells, the first in row %d, are cut to the 32,767 characters that XLSX holds", len(cut), cut[0])
