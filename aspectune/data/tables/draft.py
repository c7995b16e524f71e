"""The roles of a table's columns while they are being guessed."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field

from aspectune.data.origin import Origin, Unclear
from aspectune.data.tables.table import Table, plain_name
from aspectune.errors import brief

OPINION_ROLES = ("labels", "category", "aspects")

_NEVER_LABELS = {
    "annotator",
    "annotation id",
    "created at",
    "updated at",
    "lead time",
    "agreement",
    "relations",
    "split",
}


@dataclass
class Draft:
    origin: Origin
    table: Table
    roles: dict[str, list[int]]
    left_out: set[int] = field(default_factory=set)  # columns that are to get no role

    def name(self, index: int) -> str:
        return str(self.table.header.cells[index])

    def plain_name(self, index: int) -> str:
        return plain_name(self.name(index))

    def free(self) -> list[int]:
        taken = {*self.left_out, *(index for indices in self.roles.values() for index in indices)}
        indices = range(len(self.table.header.cells))
        return [index for index in indices if index not in taken and self.plain_name(index) not in _NEVER_LABELS]

    def has(self, *roles: str) -> bool:
        return any(self.roles.get(role) for role in roles)

    def is_given(self, role: str) -> bool:
        """Whether the user has named the role's column, or said that there is none."""
        return role in self.origin.options.columns

    def is_open(self, role: str) -> bool:
        return not self.has(role) and not self.is_given(role)

    @property
    def has_given_opinions(self) -> bool:
        """Then no other column is guessed to hold opinions."""
        return any(self.origin.options.columns.get(role) for role in OPINION_ROLES)

    @property
    def text(self) -> int:
        return self.roles["text"][0]

    def move(self, index: int, role: str) -> None:
        self.roles = {name: [other for other in indices if other != index] for name, indices in self.roles.items()}
        self.roles.setdefault(role, []).append(index)

    def listed(self, indices: Iterable[int]) -> str:
        return listed([self.name(index) for index in indices])

    def unclear(self, message: str) -> Unclear:
        return self.origin.unclear(self.table.header.line, message)


def listed(names: list[str]) -> str:
    return ", ".join(brief(name, 40) for name in names[:12]) + (", ..." if len(names) > 12 else "")


def column_flag(role: str, *names: str) -> str:
    """Ready to paste into a shell."""
    return f"--column {shlex.quote(f'{role}=' + ','.join(names))}"
