"""Where documents come from, and what was repaired on the way."""

import logging
from collections import Counter
from typing import Literal

from aspectune.data.read_options import ReadOptions
from aspectune.errors import InputError, visible

log = logging.getLogger(__name__)

Purpose = Literal["gold", "predictions", "texts", "texts with aspects"]
"""What data is read as. Texts are to be labelled, so each row of a table is one, and keeps its cells."""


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
    narrows_letters = True  # of a polarity that was typed on an East Asian keyboard

    def __init__(self, name: str, options: ReadOptions | None = None, purpose: Purpose = "gold") -> None:
        self.name = name
        self.options = options or ReadOptions()
        self.purpose = purpose
        self.is_weak = False  # whether its labels may be a model's, so that a table's predictions count as labels
        self.repairs = RepairLog()
        self.column_roles = ""  # what a table's columns were taken for, in words
        self.warnings: dict[str, int] = {}  # each guess that may be wrong, with the way out; and its line
        self.stored_types: dict[str, object] = {}  # of the columns of Parquet
        self.as_written: dict[str, str] = {}  # for each cell that reading has changed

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

    def log_reading(self) -> None:
        """Tell the user what the columns were taken for, and what was repaired."""
        name = visible(self.name)
        if self.column_roles:
            log.info("%s: %s", name, self.column_roles)
        for message, line in self.warnings.items():
            log.warning("%s:%d: %s", name, line, visible(message))
        for what, count in self.repairs.counts.items():
            log.warning("%s: %d x %s (first at line %d)", name, count, what, self.repairs.first_lines[what])
