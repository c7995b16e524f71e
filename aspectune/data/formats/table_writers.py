"""Predictions as a spreadsheet: the input's own columns, then ours. No cell can act as a formula."""

import csv
import json
import logging
import re
from collections.abc import Iterable, Iterator
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

from aspectune.data.document import Document
from aspectune.data.formats.jsonl import to_record
from aspectune.data.labels import whole_characters
from aspectune.data.tables.columns import PREDICTED, PREDICTED_SPANS
from aspectune.data.tables.table import is_blank
from aspectune.errors import InputError

log = logging.getLogger(__name__)

_FORMULA = re.compile(r"'*\s*[=+@-]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_XLSX_CHARACTERS, _XLSX_ROWS = 32_767, 1_048_576


def rows_of(pairs: Iterable[tuple[Document, Document]], has_spans: bool) -> Iterator[list[Any]]:
    """The header, then a row for each input and its prediction. Ours replace those of an earlier prediction."""
    for number, (given, predicted) in enumerate(pairs):
        cells = {"id": given.id, "text": given.text} if given.cells is None else dict(given.cells)
        if predicted.relevant is not None:
            cells[PREDICTED["relevant"]] = predicted.relevant
        if predicted.polarity is not None:
            cells[PREDICTED["polarity"]] = predicted.polarity
        if predicted.opinions is not None:
            labels = (":".join(filter(None, (o.category, o.polarity))) for o in predicted.opinions)
            cells[PREDICTED["labels"]] = "; ".join(labels)
            cells["predicted_confidence"] = "; ".join(_text(opinion.confidence) for opinion in predicted.opinions)
        if has_spans:
            spans = to_record(predicted)["opinions"]
            cells["predicted_targets"] = "; ".join(
                predicted.text[s["start"] : s["end"]] if "end" in s else "NULL" for s in spans
            )
            cells[PREDICTED_SPANS] = spans
        if number == 0:
            yield list(cells)
        yield list(cells.values())


def _text(cell: object) -> str:
    if isinstance(cell, list | dict):
        return whole_characters(json.dumps(cell, ensure_ascii=False, default=str))
    if isinstance(cell, str):
        return whole_characters(cell)
    return "" if is_blank(cell) else str(cell)


def write_delimited(rows: Iterable[list[Any]], stream: TextIO, delimiter: str) -> None:
    """Write CSV or TSV, with an apostrophe before what a spreadsheet would run. Our reader takes it off again."""
    writer = csv.writer(stream, delimiter=delimiter)
    for row in rows:
        texts = map(_text, row)
        writer.writerow("'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text for text in texts)


def write_xlsx(rows: Iterable[list[Any]], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book, cut = Workbook(write_only=True), []
    sheet = book.create_sheet("predictions")

    def cell(value: object, line: int) -> object:
        is_small = isinstance(value, int | float | Decimal) and -(10**15) < value < 10**15  # Excel rounds longer ids
        if is_small or (isinstance(value, date | time) and getattr(value, "tzinfo", None) is None):
            return value
        text = _NOT_XML.sub(" ", _text(value))
        if len(text) > _XLSX_CHARACTERS:
            cut.append(line)
        typed = WriteOnlyCell(sheet, text[:_XLSX_CHARACTERS])
        typed.data_type = "s"
        return typed if text else None

    for line, row in enumerate(rows, 1):
        if line > _XLSX_ROWS:
            raise InputError(f"a sheet holds {_XLSX_ROWS:,} rows, and there are more. Write a CSV file instead.")
        sheet.append([cell(value, line) for value in row])
    book.save(path)
    if cut:
        log.warning("%d cells, the first in row %d, are cut to the 32,767 characters that XLSX holds", len(cut), cut[0])
