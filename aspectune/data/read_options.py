"""What a user can say about a table that its content does not settle."""

from dataclasses import dataclass, field

ROLES = ("text", "id", "group", "relevant", "polarity", "labels", "category", "target", "start", "end", "aspects")
ROLES_OF_SEVERAL_COLUMNS = ("labels", "aspects")
DELIMITERS = {",": ",", ";": ";", "|": "|", "tab": "\t"}

NEWEST_RULES = 4
"""The version of the rules for reading. The migration of an older sweep reads its files by the rules of its format.

Under version 1, a review's id did not group the review's texts, and a lone column of targets was read as labels.
Earlier versions misread some files. `Origin.has_early_rules` and `Origin.has_rules_before_4` mark each place.
"""


@dataclass(frozen=True)
class ReadOptions:
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by role; no names means no such column
    sheet: str | None = None
    delimiter: str | None = None  # between cells: a key of DELIMITERS
    separator: str | None = None  # between the labels in a cell
    encoding: str | None = None
    rules: int = NEWEST_RULES
