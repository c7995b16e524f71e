"""The spans that a row's targets and offsets mean."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from aspectune.data.document import Opinion
from aspectune.data.origin import Origin
from aspectune.data.spans import NO_SPAN, Span, fits, locate, moved, read_span
from aspectune.data.tables.cells import (
    Entry,
    cell_text,
)
from aspectune.data.tables.columns import (
    Columns,
)
from aspectune.data.tables.contents import MOSTLY, SAMPLE
from aspectune.data.tables.counting import USUAL, Counting, Offsets, best_counting
from aspectune.data.tables.row_cells import RowCells
from aspectune.data.tables.table import Row, Table

_OFFSET = re.compile("[0-9]{1,9}")


class RowSpans(RowCells):
    def __init__(self, origin: Origin, table: Table, columns: Columns) -> None:
        super().__init__(origin, table, columns)
        self.span_counts = Counter[str]()  # of those found "by offsets", "by words" and "not in the text"

    def span(self, row: Row, text: str, entry: Entry, earlier: list[Opinion]) -> Span:
        start, end = cell_text(entry.start), cell_text(entry.end)
        target = entry.target if cell_text(entry.target) else ""
        has_offsets = end not in ("", "0") or (end == start == "0" and bool(target) and self.counting.includes_end)
        if target and "".join(target.casefold().split()) not in "".join(text.casefold().split()):
            self.span_counts["not in the text"] += 1
        elif has_offsets or target:
            self.span_counts["by offsets" if has_offsets else "by words"] += 1
        if has_offsets:
            counted = self.text_that_offsets_count(row, text)
            if self.counting != USUAL and _OFFSET.fullmatch(start) and _OFFSET.fullmatch(end):
                start, end = map(str, self.counting.in_characters(counted, int(start), int(end)))
            span = read_span(self.origin, row.line, counted, {"from": start, "to": end, "target": target})
            return moved(span, counted, text)
        if target:
            return locate(self.origin, row.line, text, target, taken={opinion.start for opinion in earlier})
        return NO_SPAN

    @cached_property
    def counting(self) -> Counting:
        counting = best_counting(self._first_offsets)
        if counting != USUAL:
            self.origin.column_roles += f". The offsets count {counting}"
        return counting

    @cached_property
    def has_offsets_alone(self) -> bool:
        """Without targets or categories, "from" and "to" must fall on words."""
        return bool(self.roles["start"]) and self.counting.share_that_fit(self._first_offsets) > MOSTLY

    @cached_property
    def _first_offsets(self) -> list[Offsets]:
        found = (Offsets(self.text(row), *one) for row in self.table.rows[:SAMPLE] for one in self._offsets_in(row))
        return [offsets for offsets in found if offsets.end or offsets.target]

    def text_that_offsets_count(self, row: Row, text_of_document: str) -> str:
        """A row's own text may differ from its document's in white space. Under a merged cell it has none."""
        of_row = self.text(row)
        text = of_row if of_row.strip() else text_of_document
        written = self._as_written(text)
        return written if written != text and self._offsets_count_texts_as_written else text

    def _as_written(self, text: str) -> str:
        """Where reading has changed nothing, a program may have taken the carriage returns out before."""
        return self.origin.as_written.get(text) or re.sub(r"(?<!\r)\n", "\r\n", text)

    @cached_property
    def _offsets_count_texts_as_written(self) -> bool:
        """A file's line ends may have changed since it was labelled, so it goes by which offsets fit more often."""
        lead = 0
        for row in self.table.rows:
            text = self.text(row)
            written = self._as_written(text)
            if written != text:
                for start, end, target in self._offsets_in(row):
                    lead += fits(written, start, end, target) - fits(text, start, end, target)
        return lead > 0 or (lead == 0 and bool(self.origin.as_written))

    def _offsets_in(self, row: Row) -> Iterator[tuple[int, int, str]]:
        in_columns = Entry(
            None, None, self.cell(row, "start"), self.cell(row, "end"), cell_text(self.cell(row, "target"))
        )
        columns = [*self.roles["labels"], *self.roles["category"]]
        for entry in (in_columns, *(entry for column in columns for entry in self.entries(row, column))):
            start, end = (cell_text(offset).removesuffix(".0") for offset in (entry.start, entry.end))
            if _OFFSET.fullmatch(start) and _OFFSET.fullmatch(end):
                yield int(start), int(end), entry.target
