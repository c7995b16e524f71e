"""The cells of a row by their roles, and the labels in them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from aspectune.data.labels import whole_characters
from aspectune.data.origin import Origin
from aspectune.data.tables.cells import (
    Entry,
    cell_text,
    entries,
    separator_in,
)
from aspectune.data.tables.columns import (
    PREDICTED,
    Columns,
)
from aspectune.data.tables.table import Row, Table
from aspectune.errors import InputError, brief


class RowCells:
    def __init__(self, origin: Origin, table: Table, columns: Columns) -> None:
        self.origin, self.table, self.columns = origin, table, columns
        self.roles = defaultdict(list, columns.roles)

    def cell(self, row: Row, role: str) -> Any:
        return row.cells[self.roles[role][0]] if self.roles[role] else None

    def text(self, row: Row) -> str:
        cell = self.cell(row, "text")
        if isinstance(cell, list | dict):
            raise self.origin.unclear(row.line, f"the text is {brief(cell)}.")
        return whole_characters(cell) if isinstance(cell, str) else cell_text(cell)

    def entries(self, row: Row, index: int) -> list[Entry]:
        """A cell that cannot be read has none."""
        found = self._entries_or_error(row, index)
        return [] if isinstance(found, InputError) else found

    def _entries_or_error(self, row: Row, index: int) -> list[Entry] | InputError:
        cell = row.cells[index]
        try:
            return cell if isinstance(cell, InputError) else entries(cell, self.separators[index])
        except ValueError as content:
            problem = f"{self.columns.names[index]!r} holds {content}"
            return self.origin.unclear(row.line, f"{problem}. Write labels such as food:positive.")

    def checked_entries(self, row: Row, indices: list[int]) -> Iterator[Entry]:
        for found in (self._entries_or_error(row, index) for index in indices):
            if isinstance(found, InputError):
                raise found
            yield from found

    @cached_property
    def separators(self) -> dict[int, str | None]:
        def separator(role: str, index: int) -> str | None:
            if self.columns.names[index] == PREDICTED["labels"]:
                return ";"
            cells = (row.cells[index] for row in self.table.rows)
            return self.origin.options.separator or separator_in(cells, is_list=role != "category")

        return {
            index: separator(role, index) for role in ("labels", "category", "polarity") for index in self.roles[role]
        }
