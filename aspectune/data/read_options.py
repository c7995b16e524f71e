"""What a user can say about a table that its content does not settle."""

from dataclasses import dataclass, field

ROLES = ("text", "id", "group", "relevant", "polarity", "labels", "category", "target", "start", "end", "aspects")
ROLES_OF_SEVERAL_COLUMNS = ("labels", "aspects")
DELIMITERS = {",": ",", ";": ";", "|": "|", "tab": "\t"}


@dataclass(frozen=True)
class ReadOptions:
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by role; no names means no such column
    sheet: str | None = None
    delimiter: str | None = None  # between cells: a key of DELIMITERS
    separator: str | None = None  # between the labels in a cell
    encoding: str | None = None
