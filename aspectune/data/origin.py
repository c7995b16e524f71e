"""Where documents come from, and what was repaired on the way."""

import logging
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from operator import itemgetter
from typing import Any, Literal, TypeVar

from aspectune.data.read_options import ReadOptions
from aspectune.errors import InputError, visible

log = logging.getLogger(__name__)

Purpose = Literal["gold", "predictions", "texts", "texts with aspects"]
"""What data is read as. Texts are to be labelled, so each row of a table is one, and keeps its cells."""

Decisions = dict[Hashable, Any]
SharedDecisions = dict[frozenset[object], Decisions]
"""For each header, what was guessed for the first table that had it. Later tables with it are read alike."""

Decided = TypeVar("Decided")
_FEW_BAD_ROWS = 0.2


class Unclear(InputError):
    """A refusal that flags may settle. `advice.py` finds them."""

    def __init__(self, message: str, confirmation: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.confirmation = confirmation  # the options with which the data is read as it just was


def line_in(location: str) -> int:
    """The line of a location that `Origin.location` has written."""
    return int(location.rpartition(":")[2])


class RepairLog:
    """How often each kind of repair was made, and on which line first."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.first_lines: dict[str, int] = {}

    def add(self, line: int, what: str) -> None:
        self.counts[what] += 1
        self.first_lines.setdefault(what, line)


class Origin:
    """A file or a table in memory that is being read. Readers use it for their messages and repairs."""

    mends_offsets_by_words = True  # those without a target, and those whose target differs in white space
    takes_any_row_for_a_header = False  # if true, a row with one usual name is the header even below rows of data
    doubts_opinion_words = True  # if true, tags such as B-OPINION are refused, and not read as a category
    narrows_letters = True  # of a polarity that was typed on an East Asian keyboard

    def __init__(self, name: str, options: ReadOptions | None = None, purpose: Purpose = "gold") -> None:
        self.name = name
        self.options = options or ReadOptions()
        self.purpose = purpose
        self.is_weak = False  # whether its labels may be a model's, so that a table's predictions count as labels
        self.repairs = RepairLog()
        self.column_roles = ""  # what a table's columns were taken for, in words
        self.warnings: dict[str, int] = {}  # each with its line
        self.stored_types: dict[str, object] = {}  # of the columns of Parquet
        self.as_written: dict[str, str] = {}  # for each cell that reading has changed
        self.table: Any = None  # of labelled data, as the format gave it
        self.damaged_rows: dict[int, InputError] = {}  # those in `table` that the format knows to be bad, by line
        self.bad_rows: list[tuple[int, InputError]] = []  # of labelled data, each with its line
        self.shared_decisions: SharedDecisions = {}
        self.decisions: Decisions = {}

    def share_decisions(self, header: Iterable[object]) -> None:
        self.decisions = self.shared_decisions.setdefault(frozenset(header), {})
        self.options = replace(self.options, columns=self.settle("mapping", lambda: self.options.columns))

    def settle(self, question: Hashable, guess: Callable[[], Decided]) -> Decided:
        """The guess, unless an earlier table with this header has answered the question."""
        if question not in self.decisions:
            self.decisions[question] = guess()
        decided: Decided = self.decisions[question]
        return decided

    @contextmanager
    def reading_row(self, line: int) -> Iterator[None]:
        """A bad row of labelled data is noted, and the reading goes on, so that all can be counted."""
        try:
            yield
        except InputError as error:
            if self.purpose != "gold":
                raise
            self.bad_rows.append((line, error))

    def require_few_bad_rows(self, documents: int) -> None:
        """With more, the file is most likely misunderstood."""
        count = len(self.bad_rows)
        if count > max(_FEW_BAD_ROWS * self._row_count(documents), 1) or (count and not documents):
            raise InputError(self._about_bad_rows(documents))

    def _row_count(self, documents: int) -> int:
        return max(documents + len(self.bad_rows), len(self.table.rows) if self.table else 0)

    def _about_bad_rows(self, documents: int) -> str:
        _, first = min(self.bad_rows, key=itemgetter(0))
        return f"{first} {len(self.bad_rows):,} of {self._row_count(documents):,} rows cannot be read."

    def settle_bad_rows(self, documents: int) -> None:
        self.require_few_bad_rows(documents)
        if self.bad_rows and not self.options.skip_bad_rows:
            raise Unclear(self._about_bad_rows(documents), {"skip_bad_rows": True})
        for line in sorted(line for line, _ in self.bad_rows):
            self.repairs.add(line, "bad row left out, with any other rows of its text")

    def changed(self, written: str, text: str) -> str:
        """Return `text`, and remember how the file has written it, as its offsets may count those characters."""
        if text != written and self.purpose != "texts":
            self.as_written[text] = self.as_written.get(written, written)
        return text

    def with_plain_line_ends(self, cell: str) -> str:
        return self.changed(cell, cell.replace("\r\n", "\n"))

    def warn(self, line: int, message: str) -> None:
        self.warnings.setdefault(message, line)

    def location(self, line: int) -> str:
        return f"{self.name}:{line}"

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.location(line)}: {message}")

    def unclear(self, line: int, message: str) -> Unclear:
        return Unclear(f"{self.location(line)}: {message}")

    def log_reading(self) -> None:
        """Tell the user what the columns were taken for, and what was repaired."""
        name = visible(self.name)
        if self.column_roles:
            log.info("%s: %s", name, self.column_roles)
        for message, line in self.warnings.items():
            log.warning("%s:%d: %s", name, line, visible(message))
        for what, count in self.repairs.counts.items():
            log.warning("%s: %d x %s (first at line %d)", name, count, what, self.repairs.first_lines[what])
