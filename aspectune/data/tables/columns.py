"""What a table's columns mean: by the user's word, by their usual names, or by what they hold."""

from dataclasses import dataclass, replace
from functools import cached_property

from aspectune.data.labels import is_polarity
from aspectune.data.origin import Origin, Unclear
from aspectune.data.read_options import ROLES, ROLES_OF_SEVERAL_COLUMNS, TEXT_ROLES
from aspectune.data.tables.cells import cell_text, structure
from aspectune.data.tables.contents import MOSTLY, SAMPLE, filled, is_number, is_numeric, is_polar, word_count, words
from aspectune.data.tables.draft import OPINION_ROLES, Draft, listed
from aspectune.data.tables.opinion_columns import find_opinion_columns
from aspectune.data.tables.polarity_columns import find_aspects, find_polarity
from aspectune.data.tables.table import USUAL_NAMES, Table, known_names, plain_name
from aspectune.errors import brief, suggest

PREDICTED = {"relevant": "predicted_relevant", "polarity": "predicted_polarity", "labels": "predicted_labels"}
PREDICTED_SPANS = "predicted_spans"
PREDICTED_OPINION = {role: f"opinion_{role}" for role in ("category", "polarity", "target", "start", "end")}
LABELLED_BY = "model_labelled_by"  # the column in which `label` names its language model
MAPPED = "(opinions)"  # the column of whole opinions that a mapping with paths gives
ANY_LABEL = ("label", "class", "target")  # names that do not say whether the values are categories or polarities

_OUR_NAMES = {
    plain_name(name): name for name in (*PREDICTED.values(), PREDICTED_SPANS, *PREDICTED_OPINION.values(), LABELLED_BY)
}
_LABEL_ROLES = ("relevant", "polarity", "labels", "category", "target", "aspects")
_SURE_TEXT_NAMES = USUAL_NAMES["text"][:4]
_REVIEW_IDS = ("review id", "doc id", "document id", "comment id", "tweet id")


class NoHeader(Unclear):
    """The columns can then be named by their numbers."""


@dataclass(frozen=True)
class Columns:
    names: list[str]
    roles: dict[str, list[int]]

    def one(self, role: str) -> int | None:
        return next(iter(self.roles.get(role, ())), None)

    @cached_property
    def labelled_by(self) -> int | None:
        """The column that names the model that has made the labels."""
        names = _spelt_as_ours(self.names)
        return names.index(LABELLED_BY) if LABELLED_BY in names else None

    @property
    def unused(self) -> list[int]:
        taken = {self.labelled_by, *(index for indices in self.roles.values() for index in indices)}
        return [index for index in range(len(self.names)) if index not in taken]

    def described(self, paths: str = "") -> str:
        """`paths` says where the parts of mapped opinions stand."""
        groups = {role: [n for n in self.roles.get(role, ()) if self.names[n] != MAPPED] for role in ROLES}
        groups["ordinal"] = [index for index, name in enumerate(self.names) if name == "ordinal" and groups["target"]]
        groups["not used"] = [index for index in self.unused if index not in groups["ordinal"]]
        parts = [f"{role}: {listed([self.names[n] for n in indices])}" for role, indices in groups.items() if indices]
        return f"columns for {'; '.join(filter(None, [*parts[:1], paths, *parts[1:]]))}"


def choose(origin: Origin, table: Table) -> Columns:
    """Give each column its role, or none."""
    names = list(map(str, table.header.cells))
    predicted = _columns_of_predictions(origin, _spelt_as_ours(names))
    if predicted:  # the user's flags for labels are meant for the other files
        present = set(map(plain_name, names))
        given = {role: origin.options.columns.get(role, ()) for role in TEXT_ROLES}
        of_texts = {role: named for role, named in given.items() if named and present >= set(map(plain_name, named))}
        origin.options = replace(origin.options, columns=of_texts)
    draft = by_word_and_name(origin, table)
    if not origin.options.columns.get("text"):
        draft.roles["text"] = _column_of_tokens(draft) or [text_column(draft)]
    find_review_id(draft)
    texts = {role: draft.roles[role] for role in TEXT_ROLES}
    if origin.purpose == "texts" or len(names) == 1:
        return Columns(names, texts)
    if predicted:  # its other columns may hold the gold
        return Columns(names, texts | predicted)
    _by_contents(draft)
    return Columns(names, draft.roles)


def holds_predictions(origin: Origin, table: Table) -> bool:
    """Whether it is read for what `predict` or `label` has written."""
    return bool(_columns_of_predictions(origin, _spelt_as_ours(list(map(str, table.header.cells)))))


def _spelt_as_ours(names: list[str]) -> list[str]:
    """A spreadsheet's user may have made "Opinion Category" of a column that we have written."""
    return [_OUR_NAMES.get(plain_name(name), name) for name in names]


def _columns_of_predictions(origin: Origin, names: list[str]) -> dict[str, list[int]]:
    """The columns that `predict` or `label` has written, by their roles, where they are what is to be read."""
    are_weak = origin.purpose == "gold" and (origin.is_weak or LABELLED_BY in names)
    if origin.purpose != "predictions" and not are_weak:
        return {}
    by_role = PREDICTED | ({"labels": PREDICTED_SPANS} if PREDICTED_SPANS in names else {})
    if PREDICTED_OPINION["category"] in names and (are_weak or LABELLED_BY in names):
        by_role = {"relevant": PREDICTED["relevant"], **PREDICTED_OPINION}
    return {role: [names.index(name)] for role, name in by_role.items() if name in names}


def by_word_and_name(origin: Origin, table: Table) -> Draft:
    """The roles that the user has given, and those that usual names tell. Our own predictions are left out."""
    predicted = {n for n, name in enumerate(table.header.cells) if name in (*PREDICTED.values(), PREDICTED_SPANS)}
    given = origin.options.columns
    roles = {role: [_find(origin, table, role, name) for name in named] for role, named in given.items()}
    draft = Draft(origin, table, roles, predicted)
    if draft.has_given_opinions:
        roles.update({role: [] for role in OPINION_ROLES if role not in roles})
    for role in USUAL_NAMES:
        if role not in roles:
            roles[role] = _by_name(origin, table, role, draft.free())
    if not known_names(origin, table.header.cells):
        _require_header(origin, table)
    return draft


def _by_contents(draft: Draft) -> None:
    settle_offsets_and_annotations(draft)
    if has_lone_target(draft) and not quotes_its_text(draft, draft.roles["target"][0]):  # as scikit-learn names a label
        draft.move(draft.roles["target"][0], "labels")
    find_opinion_columns(draft)
    draft.left_out |= settle_label(draft)
    find_polarity(draft)
    find_aspects(draft)


def settle_offsets_and_annotations(draft: Draft) -> None:
    if not (draft.has("start") and draft.has("end")):
        draft.roles |= {"start": [], "end": []}
    if "aspects" not in draft.roles and not draft.is_given("labels"):
        draft.roles["labels"] += [index for index in draft.free() if _holds_annotations(draft.table, index)]


def find_review_id(draft: Draft) -> None:
    """The group is the first column that names a whole review, and gives one name to different texts."""
    for index in [*draft.roles["id"], *draft.free()]:
        if draft.is_open("group") and draft.plain_name(index) in _REVIEW_IDS:
            first_texts: dict[str, str] = {}
            for row in draft.table.rows:
                review, text = cell_text(row.cells[index]), cell_text(row.cells[draft.text])
                if review and text and first_texts.setdefault(review, text) != text:
                    draft.roles["group"] = [index]
                    return


def has_lone_target(draft: Draft) -> bool:
    return draft.has("target") and not draft.is_given("target") and not draft.has(*OPINION_ROLES, "polarity", "start")


def settle_label(draft: Draft) -> set[int]:
    """`label` says little. Beside a category, it is its polarity; beside a polarity, its code.

    Returns the columns that are no longer labels.
    """
    removed = set()
    table, roles = draft.table, draft.roles
    for index in [] if draft.is_given("labels") else list(roles["labels"]):
        is_plain = all(structure(cell) is None for cell in filled(table, index))
        if is_plain and draft.plain_name(index) in ANY_LABEL:
            if not roles["polarity"] and (roles["category"] or (roles["target"] and is_numeric(table, index))):
                roles["polarity"] = [index]
            if roles["category"] or (roles["polarity"] and is_numeric(table, index)):
                roles["labels"].remove(index)
                removed.add(index)
    return removed


def quotes_its_text(draft: Draft, index: int) -> bool:
    """Whether a column's whole cells are mostly words from the text in their row."""
    pairs = [
        (cell_text(row.cells[index]).lower(), cell_text(row.cells[draft.text]).lower())
        for row in draft.table.rows[:SAMPLE]
    ]
    is_quoted = [cell in own_text and not is_number(cell) and not is_polarity(cell) for cell, own_text in pairs if cell]
    return sum(is_quoted) > MOSTLY * len(is_quoted)


def _by_name(origin: Origin, table: Table, role: str, free: list[int]) -> list[int]:
    names = {index: plain_name(str(table.header.cells[index]).partition(" (column ")[0]) for index in free}
    indices = [index for usual in USUAL_NAMES[role] for index, name in names.items() if name == usual]
    if role == "text":  # "review" may as well be a number of stars
        indices = [index for index in indices if not is_numeric(table, index) and word_count(table, index)] or indices
    if role in ("start", "end"):  # "from" and "to" may as well be places
        indices = [index for index in indices if is_numeric(table, index, if_empty=True)]
    if role in ROLES_OF_SEVERAL_COLUMNS:
        return indices
    if len(indices) > 1 and names[indices[0]] == names[indices[1]]:
        raise origin.error(table.header.line, f"two columns are named {brief(names[indices[0]])}. Rename one.")
    return indices[:1]


def _find(origin: Origin, table: Table, role: str, name: str) -> int:
    names = list(map(str, table.header.cells))
    for spell in (str, plain_name):
        if spell(name) in map(spell, names):
            return list(map(spell, names)).index(spell(name))
    raise origin.error(table.header.line, f"no column {brief(name)} for the {role}. {suggest(name, names)}")


def _cell_that_is_no_name(table: Table) -> str | None:
    """A cell of the header that looks like a text or a label."""
    for index, name in enumerate(map(str, table.header.cells)):
        is_sentence = (len(name.split()) > 4 or name.endswith((".", "!"))) and not name.endswith(("?", "No.", "Nr."))
        is_label = is_polarity(name) and is_polar(table, index, in_any_language=False)
        if is_sentence or is_label or name.lower() in words(table, index):
            return name
    return None


def _require_header(origin: Origin, table: Table) -> None:
    if name := _cell_that_is_no_name(table):
        problem = f"{brief(name)} looks like a text or a label, so the header seems to be missing."
        raise NoHeader(f"{origin.location(table.header.line)}: {problem}")
    if len(table.header.cells) == 1:
        origin.repairs.add(
            table.header.line, f"{brief(table.header.cells[0])} taken for a header; if it is a text, pass --text"
        )


def _column_of_tokens(draft: Draft) -> list[int]:
    if draft.has("text"):
        return []
    named = [index for index in draft.free() if draft.plain_name(index) in ("tokens", "words")]
    return [index for index in named if not is_numeric(draft.table, index)][:1]


def text_column(draft: Draft) -> int:
    """The column with a text's name, or else the one with by far the most words."""
    table, by_name, free = draft.table, draft.roles["text"], draft.free()
    names = list(map(str, table.header.cells))
    if len(names) == 1:
        return 0
    if by_name and plain_name(names[by_name[0]]) in _SURE_TEXT_NAMES:
        return by_name[0]
    by_words = sorted(((word_count(table, index), index) for index in free), reverse=True)
    (most_words, wordiest), (second_most_words, _) = [*by_words, (0, 0), (0, 0)][:2]
    words_of_named = word_count(table, by_name[0]) if by_name else 0
    if by_name and most_words <= 2 * words_of_named:
        return by_name[0]
    stands_out = most_words and most_words >= max(2 * second_most_words, 1.5 * len(filled(table, wordiest)))
    if words_of_named or not stands_out:
        raise draft.unclear(f"which of {listed(names)} holds the text?")
    return wordiest


def _holds_annotations(table: Table, index: int) -> bool:
    """Whether the cells are Label Studio's annotations, whose column has whatever name the user gave it."""
    for value in map(structure, filled(table, index)):
        first = value[0] if isinstance(value, list) and value else value
        if isinstance(first, dict) and first.keys() & {"labels", "choices"}:
            return True
    return False


def require_labels(origin: Origin, table: Table, columns: Columns) -> None:
    if not any(map(columns.roles.get, _LABEL_ROLES)):
        problem = f"none of the columns {listed(columns.names)} is known to hold labels."
        raise origin.unclear(table.header.line, problem)
