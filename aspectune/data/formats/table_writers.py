"""Predictions as a spreadsheet: the input's own columns, then ours. No cell can act as a formula."""

import csv
import json
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

from aspectune.data.document import NO_CATEGORY, Document, Opinion
from aspectune.data.formats.jsonl import to_record
from aspectune.data.formats.writers import Pairs
from aspectune.data.labels import whole_characters
from aspectune.data.tables.columns import LABELLED_BY, PREDICTED, PREDICTED_OPINION, PREDICTED_SPANS
from aspectune.data.tables.table import is_blank
from aspectune.errors import InputError

log = logging.getLogger(__name__)

_FORMULA = re.compile(r"'*\s*[=+@-]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_XLSX_CHARACTERS, _XLSX_ROWS = 32_767, 1_048_576


@dataclass(frozen=True, kw_only=True)
class RowLayout:
    has_spans: bool
    has_relevance: bool = False
    has_polarity: bool = False  # of the whole text
    per_opinion: bool = False


def rows_of(pairs: Pairs, layout: RowLayout) -> Iterator[list[Any]]:
    """The header, then the rows of each input and its prediction. Ours replace those of an earlier prediction."""
    has_header = False
    for given, predicted in pairs:
        cells: dict[str, object] = {"id": given.id, "text": given.text} if given.cells is None else dict(given.cells)
        if layout.has_relevance:
            cells[PREDICTED["relevant"]] = predicted.relevant
        if layout.has_polarity:
            cells[PREDICTED["polarity"]] = predicted.polarity
        if layout.per_opinion:
            opinions = predicted.opinions or [None]  # a text without one keeps its row
            rows = [cells | _one_opinion(predicted.text, opinion, layout.has_spans) for opinion in opinions]
        else:
            rows = [cells | _all_opinions(predicted, layout.has_spans)]
        if predicted.model_labelled_by:
            rows = [row | {LABELLED_BY: predicted.model_labelled_by} for row in rows]
        if not has_header:
            has_header = True
            yield list(rows[0])
        yield from (list(row.values()) for row in rows)


def _all_opinions(predicted: Document, has_spans: bool) -> dict[str, object]:
    cells: dict[str, object] = {}
    if predicted.opinions is not None:
        labels = (":".join(filter(None, (o.category, o.polarity))) for o in predicted.opinions)
        cells[PREDICTED["labels"]] = "; ".join(labels)
        cells["predicted_confidence"] = "; ".join(_text(opinion.confidence) for opinion in predicted.opinions)
    if has_spans:
        spans = to_record(predicted)["opinions"]
        targets = (predicted.text[span["start"] : span["end"]] if "end" in span else "NULL" for span in spans)
        cells |= {"predicted_targets": "; ".join(targets), PREDICTED_SPANS: spans}
    return cells


def _one_opinion(text: str, opinion: Opinion | None, has_spans: bool) -> dict[str, object]:
    opinion = opinion or Opinion(NO_CATEGORY)
    cells: dict[str, object] = {
        PREDICTED_OPINION["category"]: None if opinion.category == NO_CATEGORY else opinion.category,
        PREDICTED_OPINION["polarity"]: opinion.polarity,
    }
    if has_spans:
        cells[PREDICTED_OPINION["target"]] = text[opinion.start : opinion.end] if opinion.end else None
        cells |= {PREDICTED_OPINION["start"]: opinion.start, PREDICTED_OPINION["end"]: opinion.end}
    return cells | {"opinion_confidence": opinion.confidence}


def _text(cell: object) -> str:
    if isinstance(cell, list | dict):
        return whole_characters(json.dumps(cell, ensure_ascii=False, default=str))
    if isinstance(cell, str):
        return whole_characters(cell)
    return "" if is_blank(cell) else str(cell)


def write_delimited(pairs: Pairs, layout: RowLayout, stream: TextIO, delimiter: str) -> None:
    """Write CSV or TSV, with an apostrophe before what a spreadsheet would run. Our reader takes it off again."""
    writer = csv.writer(stream, delimiter=delimiter)
    for row in rows_of(((given, _as_guarded(given, predicted)) for given, predicted in pairs), layout):
        writer.writerow(map(_guarded, map(_text, row)))


def _guarded(text: str) -> str:
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _as_guarded(given: Document, predicted: Document) -> Document:
    """The prediction for the text as its cell will hold it, so that the offsets count an apostrophe too."""
    text = _guarded(predicted.text)
    has_a_cell = given.cells is None or given.text in map(_text, given.cells.values())
    if text == predicted.text or not has_a_cell:
        return predicted
    opinions = predicted.opinions and tuple(
        replace(opinion, start=(opinion.start or 0) + 1, end=opinion.end + 1) if opinion.end else opinion
        for opinion in predicted.opinions
    )
    return replace(predicted, text=text, opinions=opinions)


def write_xlsx(pairs: Pairs, layout: RowLayout, path: Path) -> None:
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
        typed = WriteOnlyCell(sheet, text[:_XLSX_CHARACTERS].replace("\r", "_x000D_"))  # which XML would drop
        typed.data_type = "s"
        return typed if text else None

    for line, row in enumerate(rows_of(pairs, layout), 1):
        if line > _XLSX_ROWS:
            raise InputError(f"a sheet holds {_XLSX_ROWS:,} rows, and there are more. Write a CSV file instead.")
        sheet.append([cell(value, line) for value in row])
    book.save(path)
    if cut:
        log.warning("%d cells, the first in row %d, are cut to the 32,767 characters that XLSX holds", len(cut), cut[0])
