"""What a user can say about a table that its content does not settle."""

from dataclasses import dataclass, field, replace

ROLES = ("text", "id", "group", "relevant", "polarity", "labels", "category", "target", "start", "end", "aspects")
TEXT_ROLES = ("text", "id", "group")
ROLES_OF_SEVERAL_COLUMNS = ("labels", "aspects")
DELIMITERS = {",": ",", ";": ";", "|": "|", "tab": "\t"}


@dataclass(frozen=True)
class ReadOptions:
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by role; no names means no such column
    sheet: str | None = None
    delimiter: str | None = None  # between cells: a key of DELIMITERS
    separator: str | None = None  # between the labels in a cell
    encoding: str | None = None

    def for_texts(self) -> "ReadOptions":
        """For a file that lacks the columns of labels."""
        return replace(self, columns={role: self.columns[role] for role in TEXT_ROLES if role in self.columns})
