"""What a table's columns mean: by the user's word, by their usual names, or by what they hold."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from aspectune.data.labels import is_polarity, is_truth
from aspectune.data.reading import MANY, ROLES
from aspectune.data.source import Source
from aspectune.data.tables.cells import structure, word
from aspectune.data.tables.table import USUAL, Table, is_blank, known_names, simple
from aspectune.errors import InputError, brief, suggest

PREDICTED = {"relevant": "predicted_relevant", "polarity": "predicted_polarity", "labels": "predicted_labels"}
PREDICTED_SPANS = "predicted_spans"
ANY_LABEL = ("label", "class", "target")  # names that do not say whether the values are categories or polarities

_OPINIONS = ("labels", "category", "aspects")
_SAMPLE = 2000  # filled cells of a column that tell what it holds
_MOSTLY = 0.8
_FEW_VALUES = 7
_REVIEW_IDS = ("review id", "doc id", "document id", "comment id", "tweet id")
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
    if not known_names(source, names):
        _require_header(source, table)
    if not given.get("text"):
        roles["text"] = [_text(source, table, roles["text"], free())]
    if not roles["group"] and "group" not in given and source.reading.rules > 1:
        roles["group"] = _shared_review_id(table, [*roles["id"], *free()], roles["text"][0])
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
    _settle_label(source, table, roles)
    if not any(given.get(role) for role in _OPINIONS) and "aspects" not in given:
        _settle_aspects(source, table, roles, free())
    elif not roles["polarity"] and "polarity" not in given and not roles["aspects"]:
        roles["polarity"] = [index for index in free() if _is_polar(table, index)][:1]
    return Columns(names, roles)


def _shared_review_id(table: Table, candidates: list[int], text: int) -> list[int]:
    """The first column that names a whole review, and gives one name to different texts."""
    for index in candidates:
        if simple(table.header.cells[index]) in _REVIEW_IDS:
            first_texts: dict[str, str] = {}
            for row in table.rows:
                review, own = word(row.cells[index]), word(row.cells[text])
                if review and own and first_texts.setdefault(review, own) != own:
                    return [index]
    return []


def _settle_label(source: Source, table: Table, roles: dict[str, list[int]]) -> None:
    """`label` and `target` say little. Beside a category, a label is its polarity; beside a polarity, its code."""
    given = source.reading.columns
    if "target" not in given and not any(roles.get(role) for role in (*_OPINIONS, "polarity", "start")):
        roles["labels"], roles["target"] = roles["target"], []  # as scikit-learn names a label
    for index in [] if "labels" in given else list(roles["labels"]):
        is_plain = all(structure(cell) is None for cell in _filled(table, index))
        if is_plain and simple(table.header.cells[index]) in ANY_LABEL:
            if not roles["polarity"] and (roles["category"] or (roles["target"] and _is_numeric(table, index))):
                roles["polarity"] = [index]
            if roles["category"] or (roles["polarity"] and _is_numeric(table, index)):
                roles["labels"].remove(index)


def _settle_aspects(source: Source, table: Table, roles: dict[str, list[int]], free: list[int]) -> None:
    names = {index: simple(table.header.cells[index]) for index in free}
    polar = [index for index in free if _is_polar(table, index)]
    overall = [
        index for index in polar if re.search(r"^(sentiment|polarity) ?\d|^overall|(sentiment|polarity)$", names[index])
    ]
    if sum(names[index][-1].isdecimal() for index in overall) > 1:
        advice = "Give each opinion a row, or each aspect a column; docs/data.md shows both."
        raise source.error(table.header.line, f"numbered pairs of aspect and polarity are not read. {advice}")
    has_opinions = any(roles[role] for role in ("labels", "category", "target"))
    if len(polar) == 1 and (overall or has_opinions):
        roles["polarity"] = roles["polarity"] or ([] if "polarity" in source.reading.columns else polar)
    elif polar and not roles["labels"] and not roles["target"] and not (roles["category"] and roles["polarity"]):
        roles["aspects"], roles["category"] = polar, []  # a product's category, then
    elif not has_opinions and "polarity" not in source.reading.columns:
        roles["aspects"] = _own_aspects(table, [n for n in free if not names[n].startswith(("verified", "recommend"))])


def _is_polar(table: Table, index: int) -> bool:
    words = _words(table, index)
    return any(map(is_polarity, words)) and (
        len(set(words)) <= _FEW_VALUES or sum(map(is_polarity, words)) > _MOSTLY * len(words)
    )


def _by_name(source: Source, table: Table, role: str, free: list[int]) -> list[int]:
    names = {index: simple(str(table.header.cells[index]).partition(" (column ")[0]) for index in free}
    found = [index for usual in USUAL[role] for index, name in names.items() if name == usual]
    if role == "text":  # "review" may as well be a number of stars
        found = [index for index in found if not _is_numeric(table, index) and _word_count(table, index)] or found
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


def _word_count(table: Table, index: int) -> int:
    cells = (row.cells[index] for row in table.rows[:_SAMPLE])
    return sum(len(cell.split()) for cell in cells if isinstance(cell, str) and structure(cell) is None)


def _require_header(source: Source, table: Table) -> None:
    for index, name in enumerate(map(str, table.header.cells)):
        is_sentence = (len(name.split()) > 4 or name.endswith((".", "!"))) and not name.endswith(("?", "No.", "Nr."))
        if is_sentence or (is_polarity(name) and _is_polar(table, index)) or name.lower() in _words(table, index):
            raise source.error(
                table.header.line,
                f"{brief(name)} looks like a text or a label, so the header seems to be missing. Add a first row with "
                "the columns' names, such as text,label; or pass --column text=NAME. docs/data.md lists the formats.",
            )
    if len(table.header.cells) == 1:
        source.repair(
            table.header.line, f"{brief(table.header.cells[0])} taken for a header; if it is a text, pass --text"
        )


def _text(source: Source, table: Table, by_name: list[int], free: list[int]) -> int:
    """The column with a text's name, or else the one with by far the most words."""
    names = list(map(str, table.header.cells))
    if len(names) == 1 or (by_name and simple(names[by_name[0]]) in USUAL["text"][:4]):
        return by_name[0] if by_name else 0
    (most, index), (second, _), *_ = [*sorted(((_word_count(table, n), n) for n in free), reverse=True), (0, 0), (0, 0)]
    own = _word_count(table, by_name[0]) if by_name else 0
    if by_name and most <= 2 * own:
        return by_name[0]
    if own or not most or most < max(2 * second, 1.5 * len(_filled(table, index))):
        raise source.error(table.header.line, f"which of {_listed(names)} holds the text? Pass --column text=NAME.")
    return index


def _holds_annotations(table: Table, index: int) -> bool:
    """Label Studio names its columns as the user's labelling form does."""
    for value in map(structure, _filled(table, index)):
        first = value[0] if isinstance(value, list) and value else value
        if isinstance(first, dict) and first.keys() & {"labels", "choices"}:
            return True
    return False


def _own_aspects(table: Table, free: list[int]) -> list[int]:
    """Two or more columns of yes and no; else two or more that share a few words."""
    words = {index: found for index in free if (found := _words(table, index))}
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
