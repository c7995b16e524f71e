"""What a table's columns mean: by the user's word, by their usual names, or by what they hold."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from aspectune.data.labels import is_polarity
from aspectune.data.origin import Origin
from aspectune.data.read_options import ROLES, ROLES_OF_SEVERAL_COLUMNS, TEXT_ROLES
from aspectune.data.tables.cells import cell_text, structure
from aspectune.data.tables.contents import MOSTLY, SAMPLE, filled, is_number, is_numeric, is_polar, word_count, words
from aspectune.data.tables.draft import OPINION_ROLES, Draft, column_flag, listed
from aspectune.data.tables.opinion_columns import find_opinion_columns
from aspectune.data.tables.polarity_columns import coded_aspects, find_aspects, find_polarity, flags_for_aspects
from aspectune.data.tables.table import USUAL_NAMES, Table, known_names, plain_name
from aspectune.errors import brief, suggest

PREDICTED = {"relevant": "predicted_relevant", "polarity": "predicted_polarity", "labels": "predicted_labels"}
PREDICTED_SPANS = "predicted_spans"
PREDICTED_OPINION = {role: f"opinion_{role}" for role in ("category", "polarity", "target", "start", "end")}
LABELLED_BY = "model_labelled_by"  # the column in which `label` names its language model
ANY_LABEL = ("label", "class", "target")  # names that do not say whether the values are categories or polarities

_OUR_NAMES = {
    plain_name(name): name for name in (*PREDICTED.values(), PREDICTED_SPANS, *PREDICTED_OPINION.values(), LABELLED_BY)
}
_MOST_POLARITIES, _MOST_CATEGORIES = 11, 100  # in a column that is suggested for them
_LABEL_ROLES = ("relevant", "polarity", "labels", "category", "target", "aspects")
_NAME_OF_OPINIONS = re.compile(r"\b(aspects?|triplets?|triples?|quad\w*|tuples?|annotations?|opinions)\b")
_NAME_OF_PRODUCTS = re.compile(r"\b(product|asin|brand|price|item)\b")
_SURE_TEXT_NAMES = USUAL_NAMES["text"][:4]
_REVIEW_IDS = ("review id", "doc id", "document id", "comment id", "tweet id")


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

    def __str__(self) -> str:
        groups = {role: self.roles[role] for role in ROLES if self.roles.get(role)}
        groups["ordinal"] = [index for index, name in enumerate(self.names) if name == "ordinal" and "target" in groups]
        groups["not used"] = [index for index in self.unused if index not in groups["ordinal"]]
        parts = (f"{role}: {listed([self.names[n] for n in indices])}" for role, indices in groups.items() if indices)
        return f"columns for {'; '.join(parts)}"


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
    if origin.purpose == "texts":
        return Columns(names, texts)
    if predicted:  # its other columns may hold the gold
        return Columns(names, texts | predicted)
    _by_contents(draft)
    if origin.purpose == "gold" and table.rows:
        _require_labels(draft)
    return Columns(names, draft.roles)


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
    if not draft.has_given_opinions:
        _warn_of_unused_columns(draft)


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


def _warn_of_unused_columns(draft: Draft) -> None:
    """The last net: an unused column whose name speaks of opinions, and a category that may be a product's."""
    named_so_far = " ".join(draft.origin.warnings)
    for index in draft.free():
        is_new = draft.has(*_LABEL_ROLES) and draft.listed([index]) not in named_so_far and words(draft.table, index)
        if is_new and _NAME_OF_OPINIONS.search(draft.plain_name(index)) and not is_numeric(draft.table, index):
            draft.warn(
                f"the column {draft.listed([index])} is not used. To use it, pass {draft.flag('labels', index)}."
            )
    is_about_products = any(_NAME_OF_PRODUCTS.search(draft.plain_name(index)) for index in draft.free())
    if is_about_products and [draft.plain_name(index) for index in draft.roles["category"]] == ["category"]:
        draft.warn(
            "'category' is taken for each text's aspect. If it is a product's, pass --column category= to leave it out."
        )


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


def _require_header(origin: Origin, table: Table) -> None:
    for index, name in enumerate(map(str, table.header.cells)):
        is_sentence = (len(name.split()) > 4 or name.endswith((".", "!"))) and not name.endswith(("?", "No.", "Nr."))
        is_label = is_polarity(name) and is_polar(table, index, in_any_language=False)
        if is_sentence or is_label or name.lower() in words(table, index):
            longest = max(range(len(table.header.cells)), key=lambda column: sum(map(len, words(table, column))))
            raise origin.error(
                table.header.line,
                f"{brief(name)} looks like a text or a label, so the header seems to be missing. If so, pass "
                f"{column_flag('text', f'#{longest + 1}')}, which counts the columns. "
                f"If it is a header, pass {column_flag('text', str(table.header.cells[longest])[:100])}.",
            )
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
        by_length = sorted(free, key=lambda index: -sum(map(len, words(table, index))))
        likeliest = sorted(by_length[:2], key=lambda index: "text" not in plain_name(names[index]))
        flags = "; or ".join(column_flag("text", names[index]) for index in dict.fromkeys([*by_name, *likeliest]))
        raise draft.error(f"which of {listed(names)} holds the text? Pass {flags or '--column text=NAME'}")
    return wordiest


def _holds_annotations(table: Table, index: int) -> bool:
    """Whether the cells are Label Studio's annotations, whose column has whatever name the user gave it."""
    for value in map(structure, filled(table, index)):
        first = value[0] if isinstance(value, list) and value else value
        if isinstance(first, dict) and first.keys() & {"labels", "choices"}:
            return True
    return False


def _require_labels(draft: Draft) -> None:
    """The message has the whole flags for each likely reading."""
    if draft.has(*_LABEL_ROLES):
        return
    table, aspects = draft.table, coded_aspects(draft)
    readings = [flags_for_aspects(draft, aspects)] if aspects else []
    counts = {index: len(set(words(table, index))) for index in draft.free() if index not in aspects}
    repeating = [index for index, count in counts.items() if 0 < count < max(len(table.rows), 6)]
    few = [
        index for index in repeating if counts[index] <= _MOST_POLARITIES and "categor" not in draft.plain_name(index)
    ]
    readings += [draft.flag("polarity", index) for index in few][:4]
    named = [index for index in repeating if counts[index] <= _MOST_CATEGORIES and not is_numeric(table, index)]
    readings += [draft.flag("labels", index) for index in named][:4]
    readings = readings or ["--column labels=NAME", "--column polarity=NAME", "--column aspects=NAME,NAME"]
    everything = draft.listed(range(len(table.header.cells)))
    raise draft.error(f"none of the columns {everything} is known to hold labels. Add {'; or '.join(readings)}")
