"""Guessing which columns hold opinions, categories, targets and offsets, beyond their usual names."""

import re
from collections import defaultdict
from itertools import islice

from aspectune.data.labels import is_polarity
from aspectune.data.tables import contents
from aspectune.data.tables.cells import cell_text, entries, parse_label, structure
from aspectune.data.tables.contents import MOSTLY, filled, is_numeric, is_polar, is_rating, text_in
from aspectune.data.tables.draft import Draft
from aspectune.data.tables.items import Item, items_in
from aspectune.data.tables.table import USUAL_NAMES

TARGET_NAME = re.compile(r"\b(terms?|targets?|entity|entitas|entidad|mentions?|aspect (words?|phrases?|text|spans?))\b")

ASPECT_NAME = re.compile(r"\baspe(ct|k|kt|tt)[eios]{0,2}\b|\bkh[ií]a c[aạ]nh\b|аспект|方面|属性|속성|측면")
CATEGORY_NAME = re.compile(r"[ck]at[eé]gor|категор|类别|\b(themes?|thema|tema|topics?|features?|attributes?)\b")
NO_GOLD_NAME = re.compile(r"\b(pred\w*|opinion (words?|terms?)|sentiment (words?|terms?)|expression|count|num|n)\b")
_SURE_CATEGORY_NAMES = ("category", "aspect category", "categories", "aspect categories")
_ROWS_INSPECTED = 200


def find_opinion_columns(draft: Draft) -> None:
    _find_whole_opinions(draft)
    _take_terms_for_targets(draft)
    if not draft.has_given_opinions:
        _leave_out_side_questions(draft)
        _find_category(draft)
        _take_terms_for_targets(draft)
    _find_target(draft)
    if draft.has("target") and draft.is_open("start") and draft.is_open("end"):
        for role, index in zip(("start", "end"), _offsets_of(draft, draft.roles["target"][0]), strict=False):
            draft.move(index, role)


def _find_whole_opinions(draft: Draft) -> None:
    """Cells that pair names with polarities are labels, whatever their column is called."""
    for role in ("target", "polarity"):
        for index in draft.roles[role]:
            if (role == "target" or not draft.has("labels", "category", "target")) and holds_opinions(draft, index):
                draft.move(index, "labels")
    if draft.has_given_opinions or draft.is_given("labels"):
        return
    gold = [index for index in draft.free() if not NO_GOLD_NAME.search(draft.plain_name(index))]
    found = [index for index in gold if holds_opinions(draft, index)]
    has_opinions = any(holds_opinions(draft, index) for index in [*draft.roles["labels"], *draft.roles["category"]])
    if len(found) > 1 and not has_opinions:
        raise draft.unclear(f"each of {draft.listed(found)} holds opinions.")
    for index in found:
        if not has_opinions or TARGET_NAME.search(draft.plain_name(index)):
            draft.move(index, "labels")
            _leave_out_category_of_product(draft)
        else:
            draft.left_out.add(index)


def _leave_out_category_of_product(draft: Draft) -> None:
    """Beside whole opinions, a plain category is that of the product."""
    for index in draft.roles["category"]:
        if not holds_opinions(draft, index):
            draft.roles["category"] = []
            draft.left_out.add(index)


def holds_opinions(draft: Draft, index: int) -> bool:
    rows = (row for row in draft.table.rows[: contents.SAMPLE] if cell_text(row.cells[index]) not in ("", "[]", "{}"))
    said = [
        _pairs_names_with_polarities(row.cells[index], text_in(row.cells[draft.text]))
        for row in islice(rows, _ROWS_INSPECTED)
    ]
    return sum(said) > MOSTLY * len(said) and not is_polar(draft.table, index)


def _pairs_names_with_polarities(cell: object, text: str) -> bool:
    try:
        items = items_in(cell, text)
        if items is None:
            return all(entry.category and is_rating(entry.polarity or "") for entry in entries(cell, ";"))
        return any(map(_is_opinion, items))
    except ValueError:  # reading it will say what is wrong
        return any(map(is_polarity, re.findall(r"\w+", str(cell))))


def _is_opinion(item: Item) -> bool:
    if isinstance(item, dict) and item.keys() == {"label"}:
        return any(is_rating(entry.polarity or "") for entry in entries(item["label"], None))
    if isinstance(item, dict) and item.keys() == {"label", "start", "end", "text"}:
        return True
    values = [value for value in (item.values() if isinstance(item, dict) else item) if isinstance(value, str)]
    return len(item) > 1 and any(is_rating(parse_label(value).polarity or value) for value in values)


def _leave_out_side_questions(draft: Draft) -> None:
    """Beside its spans or its aspects, a labelling tool may ask anything else about a text."""
    columns = [] if draft.is_given("labels") else draft.roles["labels"]
    side = [index for index in columns if _holds_choices(draft, index) and not _is_named_for_aspects(draft, index)]
    rivals = side if len(side) == len(columns) else [index for index in columns if holds_opinions(draft, index)]
    if len(rivals) > 1:
        draft.origin.warn(draft.table.header.line, f"{draft.listed(rivals)} all give opinions.")
        side = [index for index in side if index not in rivals]
    if len(columns) > 1 and side:
        draft.origin.warn(draft.table.header.line, f"{draft.listed(side)} is taken for a side question, and not used.")
        draft.roles["labels"] = [index for index in columns if index not in side]
        draft.left_out.update(side)


def _holds_choices(draft: Draft, index: int) -> bool:
    return any(isinstance(held, dict) and "choices" in held for held in map(structure, filled(draft.table, index)))


def _is_named_for_aspects(draft: Draft, index: int) -> bool:
    name = draft.plain_name(index)
    return name in USUAL_NAMES["labels"] or bool(ASPECT_NAME.search(name) or CATEGORY_NAME.search(name))


def _find_category(draft: Draft) -> None:
    """By a name such as `aspek`; or by a name such as `kategori`, if it differs between the rows of one text."""
    if (
        draft.is_given("category")
        or draft.has("category")
        or any(_names_aspects(draft, n) for n in draft.roles["labels"])
    ):
        return
    candidates = [index for index in _worded_columns(draft) if not TARGET_NAME.search(draft.plain_name(index))]
    varying = _differing_within_a_text(draft, candidates)
    found = [
        index
        for index in candidates
        if ASPECT_NAME.search(name := draft.plain_name(index)) or (index in varying and CATEGORY_NAME.search(name))
    ]
    if len(found) > 1:
        found = [index for index in found if not contents.quotes(draft.table, index, draft.text).mostly]
        found = [index for index in found if ASPECT_NAME.search(draft.plain_name(index))] or found
    if len(found) == 1:
        draft.move(found[0], "category")


def _names_aspects(draft: Draft, index: int) -> bool:
    return not is_polar(draft.table, index) and not is_numeric(draft.table, index)


def _worded_columns(draft: Draft) -> list[int]:
    """The free columns that may hold names."""
    return [
        index
        for index in draft.free()
        if contents.words(draft.table, index)
        and _names_aspects(draft, index)
        and not contents.lists_polarities(draft.table, index)
        and not NO_GOLD_NAME.search(draft.plain_name(index))
    ]


def _differing_within_a_text(draft: Draft, indices: list[int]) -> list[int]:
    """The columns with few values that tell apart most of the rows that share a text."""
    by_text = defaultdict(list)
    for row in draft.table.rows[: contents.SAMPLE]:
        by_text[cell_text(row.cells[draft.text])].append(row)
    repeated = [rows for text, rows in by_text.items() if text and len(rows) > 1]
    if 20 * len(repeated) < len(by_text):
        return []
    return [
        index
        for index in indices
        if 2 * sum(len({cell_text(row.cells[index]) for row in rows}) > 1 for rows in repeated) > len(repeated)
    ]


def _take_terms_for_targets(draft: Draft) -> None:
    """A column named `aspect` holds categories for some people, and terms for others."""
    for role in ("category", "labels"):
        for index in draft.roles[role]:
            name = draft.plain_name(index)
            is_settled = name in _SURE_CATEGORY_NAMES or (role == "category" and draft.is_given(role))
            if is_settled or not draft.is_open("target") or holds_opinions(draft, index):
                continue
            quotes = contents.quotes(draft.table, index, draft.text)
            is_sure = quotes.mostly and (TARGET_NAME.search(name) or _offsets_of(draft, index))
            fills_marks = role == "category" and contents.has_target_marks(draft.table, draft.text)
            if is_sure or fills_marks or quotes.are_surely_terms:
                draft.move(index, "target")


def _find_target(draft: Draft) -> None:
    """A column of words from the texts is the target if its name or some offsets say so."""
    for index in _worded_columns(draft):
        if not draft.is_open("target"):
            return
        name, quotes = draft.plain_name(index), contents.quotes(draft.table, index, draft.text)
        is_named = name == "word" or TARGET_NAME.search(name) or ASPECT_NAME.search(name)
        fills_marks = is_named and contents.has_target_marks(draft.table, draft.text)
        if fills_marks or (quotes.mostly and (is_named or _offsets_of(draft, index))):
            draft.move(index, "target")


def _offsets_of(draft: Draft, target: int) -> list[int]:
    """The two columns that say where a column's words start and end in the text; or none."""
    rows = [row for row in draft.table.rows[:_ROWS_INSPECTED] if contents.term_text(row.cells[target])]
    candidates = [*draft.roles["start"], *draft.roles["end"], *draft.free()]
    numbers = {
        index: [
            int(text) if (text := cell_text(row.cells[index])).isdecimal() and len(text) < 9 else -1 for row in rows
        ]
        for index in candidates
        if is_numeric(draft.table, index)
    }
    terms = [cell_text(row.cells[target]) for row in rows]
    texts = [text_in(row.cells[draft.text]) for row in rows]
    for start, starts in numbers.items():
        quoted = zip(starts, terms, texts, strict=True)
        hits = sum(offset >= 0 and text.startswith(term, offset) for offset, term, text in quoted)
        if hits <= MOSTLY * len(rows):
            continue
        for end, ends in numbers.items():
            fits = sum(last - first == len(term) for first, last, term in zip(starts, ends, terms, strict=True))
            if fits > MOSTLY * len(rows):
                return [start, end]
    return []
