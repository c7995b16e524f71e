"""Sorting texts into groups by the values of their columns."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
from numpy.typing import NDArray

from aspectune.data.document import Document
from aspectune.data.formats.sheets import as_text
from aspectune.data.tables.table import plain_name
from aspectune.errors import InputError, brief, suggest
from aspectune.shares.dates import PERIODS, name_of_period, read_dates, usual_period

log = logging.getLogger(__name__)

NO_GROUP = -1
_MOST_GROUPS = 1000

Cells = Mapping[str, object]


@dataclass(frozen=True)
class Column:
    name: str
    period: str | None = None  # for dates
    dates: Mapping[str, date] = field(default_factory=dict, repr=False)

    def value(self, cells: Cells) -> str:
        """Empty for a blank cell, and for what is no date among dates."""
        text = _text(cells.get(self.name))
        if not self.period:
            return text
        return name_of_period(self.dates[text], self.period) if text in self.dates else ""


@dataclass(frozen=True)
class Grouping:
    """All texts, parted by some columns. Without a column they are one group."""

    columns: tuple[Column, ...]
    numbers: dict[tuple[str, ...], int]  # of each group, by its values

    def numbers_of(self, rows: Sequence[Cells]) -> NDArray[np.intp]:
        values = (tuple(column.value(cells) for column in self.columns) for cells in rows)
        return np.array([self.numbers.get(own, NO_GROUP) for own in values], np.intp)

    def is_known_of(self, rows: Sequence[Cells]) -> bool:
        return all(column.name in cells for cells in rows for column in self.columns)


def groupings(by: Sequence[str], texts: Sequence[Document], other_rows: Sequence[Cells]) -> list[Grouping]:
    """That of all texts, one for each column, and one for all columns together.

    `other_rows` are those of the labelled texts, whose dates are read in the same way.
    """
    rows = [text.cells or {} for text in texts]
    columns = [_column(asked, rows, other_rows) for asked in dict.fromkeys(by)]
    if len({column.name for column in columns}) < len(columns):
        raise InputError("--by names one column twice. Run the command once for each.")
    found = [_grouping((), rows), *(_grouping((column,), rows) for column in columns)]
    for grouping in found[1:]:
        if len(grouping.numbers) > _MOST_GROUPS:
            raise InputError(
                f"--by {grouping.columns[0].name} gives {len(grouping.numbers):,} groups, and the limit is "
                f"{_MOST_GROUPS:,}. Name a column with fewer values, or for dates a longer period, as in NAME:month."
            )
    if len(columns) < 2:
        return found
    together = _grouping(tuple(columns), rows)
    if len(together.numbers) > _MOST_GROUPS:
        log.info("Together the columns give over %s groups, so each is summed up alone", f"{_MOST_GROUPS:,}")
        return found
    return [*found, together]


def _grouping(columns: tuple[Column, ...], rows: Sequence[Cells]) -> Grouping:
    """Dates come in their order, and other groups from the largest."""
    sizes = Counter(tuple(column.value(cells) for column in columns) for cells in rows)
    is_in_order = len(columns) > 1 or any(column.period for column in columns)
    ordered = sorted(sizes, key=lambda values: (0 if is_in_order else -sizes[values], values))
    return Grouping(columns, {values: number for number, values in enumerate(ordered)})


def _column(asked: str, rows: Sequence[Cells], other_rows: Sequence[Cells]) -> Column:
    names = list(dict.fromkeys(name for cells in rows for name in cells))
    before, _, after = asked.rpartition(":")
    wanted, period = (before, after) if after in PERIODS and asked not in names else (asked, None)
    name = wanted if wanted in names else next((one for one in names if plain_name(one) == plain_name(wanted)), None)
    if name is None:
        advice = suggest(wanted, names) if names else "It has only texts."
        raise InputError(f"--by {asked}: the file has no column {brief(wanted)}. {advice}")
    values = {_text(cells.get(name)) for cells in rows} - {""}
    dates = read_dates(values | {_text(cells.get(name)) for cells in other_rows} - {""}, name)
    own_dates = [dates[value] for value in values if value in dates]
    if period and not own_dates:
        example = brief(min(values, default=""))
        raise InputError(f"--by {asked}: values such as {example} are no dates. Write them as in 2026-03-04.")
    if own_dates and (others := values - dates.keys()):
        log.warning(
            "--by %s: %d values, such as %s, are no dates, and count as blank", name, len(others), brief(min(others))
        )
    return Column(name, period or usual_period(own_dates), dates) if own_dates else Column(name)


def _text(cell: object) -> str:
    is_whole_number = isinstance(cell, float) and cell.is_integer()  # as pandas has them in a column with gaps
    return " ".join(as_text(cell).split()).removesuffix(".0" if is_whole_number else "")
