"""What a table's columns mean: by the user's word, by their usual names, or by what they hold."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from statistics import fmean

from aspectune.data.labels import is_polarity, is_truth
from aspectune.data.reading import MANY, ROLES
from aspectune.data.source import Source
from aspectune.data.tables.cells import structure, word
from aspectune.data.tables.table import USUAL, Table, is_blank, simple
from aspectune.errors import InputError, brief, suggest

PREDICTED = {"relevant": "predicted_relevant", "polarity": "predicted_polarity", "labels": "predicted_labels"}
PREDICTED_SPANS = "predicted_spans"

_OPINIONS = ("labels", "category", "aspects")
_SAMPLE = 2000  # filled cells of a column that tell what it holds
_MOSTLY = 0.8
_FEW_VALUES = 7
_NOT_LABELS = {"annotator", "annotation id", "created at", "updated at", "lead time", "agreement", "relations", "split"}


@dataclass(frozen=True)
class Columns:
    names: list[str]
    roles: dict[str, list[int]]

    def one(self, role: str) -> int | None:
        return next(iter(self.roles.get(role, ())), None)

    def __str__(self) -> str:
        taken = {index for found in self.roles.values() for index in found}
        groups = {role: self.roles[role] for role in ROLES if self.roles.get(role)}
        groups["not used"] = [index for index in range(len(self.names)) if index not in taken]
        parts = (f"{role}: {_listed([self.names[n] for n in found])}" for role, found in groups.items() if found)
        return f"columns for {'; '.join(parts)}"


def _listed(names: list[str]) -> str:
    return ", ".join(brief(name, 40) for name in names[:12]) + ", ..." * (len(names) > 12)


def choose(source: Source, table: Table) -> Columns:
    names, given = list(map(str, table.header.cells)), source.reading.columns
    roles = {role: [_find(source, table, role, name) for name in found] for role, found in given.items()}
    if any(given.get(role) for role in _OPINIONS):  # then no other column is guessed to hold opinions
        roles = {role: [] for role in _OPINIONS} | roles
    predicted = [n for n, name in enumerate(names) if name in (*PREDICTED.values(), PREDICTED_SPANS)]

    def free() -> list[int]:
        taken = {*predicted, *(index for found in roles.values() for index in found)}
        return [index for index, name in enumerate(names) if index not in taken and simple(name) not in _NOT_LABELS]

    for role in USUAL:
        if role not in roles:
            roles[role] = _by_name(source, table, role, free())
    roles["text"] = roles["text"] or [_text_by_content(source, table, free())]
    texts = {role: roles[role] for role in ("text", "id", "group")}
    if source.use == "texts":
        return Columns(names, texts)
    if source.use == "predictions" and predicted:  # its other columns may hold the gold
        own = PREDICTED | ({"labels": PREDICTED_SPANS} if PREDICTED_SPANS in names else {})
        return Columns(names, texts | {role: [names.index(name)] for role, name in own.items() if name in names})
    if not (roles["start"] and roles["end"]):
        roles["start"] = roles["end"] = []
    if "aspects" not in roles:
        roles["labels"] += [index for index in free() if "labels" not in given and _holds_annotations(table, index)]
        is_lone = "target" not in given and not any(roles[role] for role in ("labels", "category", "polarity", "start"))
        if is_lone:  # as scikit-learn names a label
            roles["labels"], roles["target"] = roles["target"], []
        roles["aspects"] = (
            [] if any(roles[role] for role in ("labels", "category", "target")) else _aspects(table, free())
        )
    return Columns(names, roles)


def _by_name(source: Source, table: Table, role: str, free: list[int]) -> list[int]:
    names = {index: simple(str(table.header.cells[index]).partition(" (column ")[0]) for index in free}
    found = [index for usual in USUAL[role] for index, name in names.items() if name == usual]
    if role == "text":  # "review" may as well be a number of stars
        found = [index for index in found if not _is_numeric(table, index)] or found
    if role in ("start", "end"):  # "from" and "to" may as well be places
        found = [index for index in found if _is_numeric(table, index, if_empty=True)]
    if role in MANY:
        return found
    if len(found) > 1 and names[found[0]] == names[found[1]]:
        raise source.error(table.header.line, f"two columns are named {brief(names[found[0]])}. Rename one.")
    return found[:1]


def _find(source: Source, table: Table, role: str, name: str) -> int:
    names = list(map(str, table.header.cells))
    for same in (str, simple):
        if same(name) in (found := list(map(same, names))):
            return found.index(same(name))
    raise source.error(table.header.line, f"no column {brief(name)} for the {role}. {suggest(name, names)}")


def _filled(table: Table, index: int) -> list[object]:
    return list(islice((row.cells[index] for row in table.rows if not is_blank(row.cells[index])), _SAMPLE))


def _words(table: Table, index: int) -> list[str]:
    return [found.lower() for cell in _filled(table, index) if (found := word(cell))]


def _is_number(text: str) -> bool:
    return text.lstrip("+-").replace(".", "", 1).isdecimal()


def _is_numeric(table: Table, index: int, if_empty: bool = False) -> bool:
    words = _words(table, index)
    return sum(map(_is_number, words)) > _MOSTLY * len(words) if words else if_empty


def _text_by_content(source: Source, table: Table, free: list[int]) -> int:
    """The column whose cells have by far the most words."""
    names = list(map(str, table.header.cells))

    def words(index: int) -> float:
        texts = (cell for cell in _filled(table, index) if isinstance(cell, str) and structure(cell) is None)
        return fmean([len(text.split()) for text in texts] or [0])

    (most, index), (second, _), *_ = [*sorted(((words(n), n) for n in free), reverse=True), (0, 0), (0, 0)]
    if most and (len(names[index].split()) > 4 or names[index].endswith((".", "!"))) and not names[index].endswith("?"):
        raise source.error(
            table.header.line,
            f"{brief(names[index])} looks like a text, so the header seems to be missing. Add a first row with the "
            "columns' names, such as text,label; or pass --column text=NAME. docs/data.md lists the formats.",
        )
    if not most or (len(names) > 1 and (most < 2 or most < 2 * second)):
        raise source.error(table.header.line, f"which of {_listed(names)} holds the text? Pass --column text=NAME.")
    return index


def _holds_annotations(table: Table, index: int) -> bool:
    """Label Studio names its columns as the user's labelling form does."""
    for value in map(structure, _filled(table, index)):
        first = value[0] if isinstance(value, list) and value else value
        if isinstance(first, dict) and first.keys() & {"labels", "choices"}:
            return True
    return False


def _aspects(table: Table, free: list[int]) -> list[int]:
    """Columns of polarities; else two or more of yes and no; else two or more that share a few words."""
    words = {index: found for index in free if (found := _words(table, index))}
    if polar := [n for n, found in words.items() if sum(map(is_polarity, found)) >= _MOSTLY * len(found)]:
        return polar
    if len(ticked := [n for n, found in words.items() if all(map(is_truth, found))]) > 1:
        return ticked
    few = {n: set(found) for n, found in words.items() if len(set(found)) <= _FEW_VALUES and not _is_numeric(table, n)}
    shared = Counter(value for values in few.values() for value in values)
    return [n for n, values in few.items() if 2 * sum(shared[value] > 1 for value in values) > len(values)]


def require_labels(source: Source, table: Table, columns: Columns) -> None:
    if not any(columns.roles.get(role) for role in ("relevant", "polarity", "labels", "category", "target", "aspects")):
        raise InputError(
            f"{source.place(table.header.line)}: none of the columns {_listed(columns.names)} is known to hold labels. "
            "Name it with --column labels=NAME or --column polarity=NAME; for a column per aspect, "
            "--column aspects=NAME,NAME."
        )
