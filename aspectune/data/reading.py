"""What a user can say about a table that its content does not settle."""

from dataclasses import dataclass, field

ROLES = ("text", "id", "group", "relevant", "polarity", "labels", "category", "target", "start", "end", "aspects")
MANY = ("labels", "aspects")  # roles that several columns can have
DELIMITERS = {",": ",", ";": ";", "|": "|", "tab": "\t"}

RULES = 2  # under 1, a review's id that served as the id of its texts did not group them


@dataclass(frozen=True)
class Reading:
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by role; no names means no such column
    sheet: str | None = None
    delimiter: str | None = None  # between cells: a key of DELIMITERS
    separator: str | None = None  # between the labels in a cell
    rules: int = RULES  # a stored sweep reads its files by the rules that it began with
