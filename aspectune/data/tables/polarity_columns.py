"""Guessing whether columns of polarities speak of the whole text, of each row's opinion, or each of one aspect."""

import re
from collections import Counter

from aspectune.data.labels import is_truth
from aspectune.data.tables import contents
from aspectune.data.tables.contents import FEW_VALUES, has_gaps, is_numeric, is_polar, is_rating, words
from aspectune.data.tables.draft import Draft
from aspectune.data.tables.table import Table, plain_name

METADATA_NAME = re.compile(
    r"^(is|has|was|verified|recommend\w*)\b|\b(stars?|sterne|ratings?|year|month|day|id|index|helpful\w*|votes?|likes?|count)\b"
)

_NO_SUBJECT = re.compile(  # the words of a name that say who has labelled, and not what
    r"\b(senti\w*|polar\w*|labels?|class|gold|true|truth|ground|actual|pred\w*|final|manual|human|auto\w*|model|majority"
    r"|annot\w*|raters?|coders?|judges?|vader|text ?blob|bert|gpt|llm|lexicon|original|new|old)\d*\b|\d+"
)
_SIGNED_CODES = {"-2", "-1", "0", "1", "2"}
OVERALL_NAME = re.compile(r"^(sentiment|polarity) ?\d|^overall|(sentiment|polarity)$")


def find_polarity(draft: Draft) -> None:
    """Settle the columns of polarities that are no aspects."""
    table = draft.table
    for index in [] if draft.is_given("labels") or not draft.is_open("polarity") else draft.roles["labels"]:
        is_unusual = not is_polar(table, index, in_any_language=False)  # the usual words are known as labels too
        if is_unusual and is_polar(table, index) and draft.is_open("polarity"):
            draft.move(index, "polarity")
    if draft.is_open("polarity") and draft.has("labels", "category", "target"):
        draft.roles["polarity"] = [index for index in draft.free() if contents.lists_polarities(table, index)][:1]
    if draft.has_given_opinions or draft.is_given("aspects"):
        return
    polar = [index for index in draft.free() if is_polar(table, index)]
    _refuse_numbered_pairs(draft, polar)
    subjects = {index: subject_of(draft.name(index)) for index in polar}
    is_about_one_subject = len(polar) > 1 and len(set(subjects.values())) == 1
    of_whole = polar if is_about_one_subject else [index for index in polar if not subjects[index]]
    if len(polar) == 1 and draft.is_open("polarity") and not _has_empty_siblings(draft, polar[0]):
        of_whole = polar
    has_polar_labels = any(is_polar(table, index) for index in draft.roles["labels"])
    if not draft.is_open("polarity") or (has_polar_labels and len(of_whole) > 1):
        draft.left_out.update(of_whole)
    elif len(of_whole) > 1:
        raise draft.unclear(f"each of {draft.listed(of_whole)} may be the polarity.")
    else:
        draft.roles["polarity"] = of_whole


def subject_of(name: str) -> str:
    """What a column of polarities speaks of, by its name."""
    return " ".join(_NO_SUBJECT.sub("", plain_name(name)).split())


def _refuse_numbered_pairs(draft: Draft, polar: list[int]) -> None:
    numbered = [
        index
        for index in polar
        if re.search(r"^(sentiment|polarity) ?\d.*\d$|^(sentiment|polarity) ?\d$", draft.plain_name(index))
    ]
    if len(numbered) > 1:
        raise draft.unclear(f"{draft.listed(numbered)} seem to be numbered polarities.")


def _has_empty_siblings(draft: Draft, index: int) -> bool:
    """Whether it may be one of several aspects, of which no row mentions the others."""
    may_be_absent = len(draft.table.rows) == 1 or has_gaps(draft.table, index)
    return may_be_absent and any(not words(draft.table, other) for other in draft.free())


def find_aspects(draft: Draft) -> None:
    """Settle the columns of polarities that are left, or else look for aspects that are marked in other words."""
    free = draft.free()
    polar = [index for index in free if is_polar(draft.table, index)]
    if draft.has_given_opinions or draft.is_given("aspects"):
        if draft.is_open("polarity") and not draft.has("aspects"):
            draft.roles["polarity"] = polar[:1]
        return
    _refuse_numbered_pairs(draft, polar)
    has_opinions = draft.has("labels", "category", "target")
    if len(polar) == 1 and (has_opinions or OVERALL_NAME.search(draft.plain_name(polar[0]))):
        if draft.is_open("polarity"):
            draft.roles["polarity"] = polar
    elif polar and not draft.has("labels", "target") and not (draft.has("category") and draft.has("polarity")):
        draft.roles["aspects"], draft.roles["category"] = polar, []  # a product's category, then
    elif not has_opinions and not draft.is_given("polarity"):
        found = aspects_in_other_words(
            draft, [index for index in free if not METADATA_NAME.search(draft.plain_name(index))]
        )
        _refuse_ticks_among_codes(draft, found)
        draft.roles["aspects"] = _unless_metadata(draft, found)


def aspects_in_other_words(draft: Draft, free: list[int]) -> list[int]:
    """Two or more columns of yes and no; else two or more that share a few words."""
    values = {index: cells for index in free if (cells := words(draft.table, index))}
    ticked = [index for index, cells in values.items() if all(map(is_truth, cells))]
    if len(ticked) > 1:
        return ticked
    return sharing_few_values(draft, [index for index in values if not is_numeric(draft.table, index)])


def sharing_few_values(draft: Draft, indices: list[int]) -> list[int]:
    values = {index: set(words(draft.table, index)) for index in indices}
    few = {index: cells for index, cells in values.items() if len(cells) <= FEW_VALUES}
    uses = Counter(value for cells in few.values() for value in cells)
    shared = {value for value, count in uses.items() if count > 1}
    return [index for index, cells in few.items() if 2 * len(cells & shared) > len(cells)]


def _refuse_ticks_among_codes(draft: Draft, ticked: list[int]) -> None:
    """Among columns of -1, 0 and 1, some may happen to hold only 0 and 1."""
    coded = coded_aspects(draft) if ticked else []
    others = [index for index in coded if index not in ticked]
    if 3 * len(others) > len(ticked) and set(ticked) <= set(coded):
        raise draft.unclear(f"{draft.listed(ticked)} hold 0 and 1, and {draft.listed(others)} further codes.")


def _unless_metadata(draft: Draft, found: list[int]) -> list[int]:
    """Places of departure and arrival share their words too. But they hold no sentiment, and every row has them."""
    values = {value for index in found for value in words(draft.table, index)}
    if any(map(is_rating, values)) or all(map(is_truth, values)) or not draft.has("polarity"):
        return found
    return found if any(has_gaps(draft.table, index) for index in found) else []


def coded_aspects(draft: Draft) -> list[int]:
    """The free columns that share a few numbers, which only the user can interpret."""
    numeric = [index for index in draft.free() if is_numeric(draft.table, index)]
    candidates = [index for index in numeric if not METADATA_NAME.search(draft.plain_name(index))]
    coded = sharing_few_values(draft, candidates)
    if not coded:
        return coded
    return [index for index in candidates if index in coded or holds_signed_codes(draft.table, index)]


def holds_signed_codes(table: Table, index: int) -> bool:
    """In a short table, a column of -1 and 0 may share next to nothing with its siblings."""
    values = set(words(table, index))
    return values <= _SIGNED_CODES and any(value.startswith("-") for value in values)
