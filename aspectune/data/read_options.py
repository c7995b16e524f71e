"""What a user can say about a table that its content does not settle."""

from dataclasses import dataclass, field, replace

TEXT_ROLES = ("text", "id", "group")
POLARITY_ROLES = ("positive", "negative", "neutral")  # for a column per polarity
_SPAN_ROLES = ("target", "start", "end", "offsets")
ROLES = (*TEXT_ROLES, "relevant", "polarity", "labels", "category", *_SPAN_ROLES, "aspects", *POLARITY_ROLES)
ROLES_OF_SEVERAL_COLUMNS = ("labels", "aspects")
DELIMITERS = {",": ",", ";": ";", "|": "|", "tab": "\t"}

RoleNames = dict[str, tuple[str, ...]]
"""For each role, the names of its columns or the paths to its fields. No names means that there is none."""


@dataclass(frozen=True)
class ReadOptions:
    columns: RoleNames = field(default_factory=dict)
    sheet: str | None = None
    delimiter: str | None = None  # between cells: a key of DELIMITERS
    separator: str | None = None  # between the labels in a cell
    encoding: str | None = None
    skip_bad_rows: bool = False
    drop: tuple[str, ...] = ()  # the labels that will be removed after reading

    def for_texts(self) -> "ReadOptions":
        """For a file that lacks the columns of labels."""
        return replace(self, columns={role: self.columns[role] for role in TEXT_ROLES if role in self.columns})
