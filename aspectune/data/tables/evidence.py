"""How strongly a field's name and values speak for each role of an opinion."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from itertools import permutations

from aspectune.data.labels import is_polarity_in_any_language, is_truth
from aspectune.data.read_options import POLARITY_ROLES
from aspectune.data.tables.contents import FEW_VALUES, MOSTLY, are_mostly, listed_values, term_text
from aspectune.data.tables.counting import Offsets, best_counting, numbers_in
from aspectune.data.tables.opinion_columns import ASPECT_NAME, CATEGORY_NAME, TARGET_NAME
from aspectune.data.tables.polarity_columns import METADATA_NAME
from aspectune.data.tables.survey import Field
from aspectune.data.tables.table import plain_name

PRODUCT_NAME = re.compile(r"\b(produ[ck]t?|asin|brand|price|item|app|business|shop|store|domain)\b")

_POLARITY_NAME = re.compile(r"senti|polar|valence|stance|\b(labels?|class|tone|tonality|pol)\b|情感|极性|감성|тональн")
_BY_A_PROGRAM = re.compile(r"\b(pred\w*|vader|text ?blob|bert|gpt|llm|lexicon|model|auto\w*|confidence|prob\w*)\b")
_GOLD_NAME = re.compile(r"\b(final|gold|true|truth|majority)\b")
_OTHER_WORDS = re.compile(
    r"\b(opinions?|express\w*|evidence|holder|source|reasons?|snippets?|title|further|senti\w*)\b(?! ?(target|aspect))"
)
_USUAL_ASPECT = re.compile(r"\w#\w|^(food|service|price|quality|ambience|location|delivery|staff|battery|general)$")
_MAY_BE_FROM_A_LIST = ("target", "entity")  # such as of brands, which a text need not name
_MOST_POLARITIES, _LONGEST_POLARITY, _MOST_WORDS = 11, 30, 5


class Evidence(IntEnum):
    NONE = 0
    POSSIBLE = 1  # as any metadata is
    LIKELY = 2  # so that leaving it out needs the user's word
    STRONG = 3
    SURE = 4


def of_polarity(field: Field) -> Evidence:
    is_named = bool(_POLARITY_NAME.search(field.name))
    if is_by_a_program(field) or (field.is_nested and not field.scope and not is_named):
        return Evidence.NONE
    if field.is_polar:
        is_of_opinions = field.differs_within_a_text or (is_named and ASPECT_NAME.search(field.name))
        return Evidence.SURE if is_of_opinions else Evidence.STRONG
    if (
        not 0 < field.distinct <= _MOST_POLARITIES
        or max(map(len, field.values)) > _LONGEST_POLARITY
        or ASPECT_NAME.fullmatch(field.name)
    ):
        return Evidence.NONE
    if is_named and (field.is_numeric or field.distinct <= 5):
        return Evidence.LIKELY
    return Evidence.POSSIBLE if field.is_numeric and field.is_repetitive and field.name != "id" else Evidence.NONE


def of_target(field: Field) -> Evidence:
    if not _holds_names(field) or field.quotes.share <= 0.5 or _OTHER_WORDS.search(field.name):
        return Evidence.NONE
    if 2 * sum(value == field.survey.text_at(place) for place, value in field.parts) > len(field.parts):
        return Evidence.NONE
    if TARGET_NAME.search(field.name):
        return Evidence.POSSIBLE if field.name in _MAY_BE_FROM_A_LIST and not field.quotes.mostly else Evidence.SURE
    if CATEGORY_NAME.search(field.name) and not field.quotes.are_surely_terms:
        return Evidence.NONE
    if ASPECT_NAME.search(field.name):
        are_many = field.distinct > max(FEW_VALUES, len(field.values) / 4) or not field.is_repetitive
        return Evidence.STRONG if are_many else Evidence.POSSIBLE
    is_likely = field.scope or field.differs_within_a_text or field.quotes.are_surely_terms
    return Evidence.LIKELY if is_likely and field.quotes.mostly else Evidence.POSSIBLE


def of_category(field: Field) -> Evidence:
    is_metadata = PRODUCT_NAME.search(field.name) or METADATA_NAME.search(field.name)
    if not _holds_names(field) or is_metadata or _OTHER_WORDS.search(field.name):
        return Evidence.NONE
    if ASPECT_NAME.search(field.name) or has_usual_aspects(field):
        return Evidence.SURE if CATEGORY_NAME.search(field.name) or not field.quotes.mostly else Evidence.LIKELY
    if CATEGORY_NAME.search(field.name) and (field.distinct > 1 or field.scope):
        return Evidence.SURE if field.differs_within_a_text else Evidence.STRONG
    if field.quotes.mostly or _POLARITY_NAME.search(field.name.replace("label", "")):
        return Evidence.NONE
    if (field.differs_within_a_text and field.is_repetitive) or field.name in _MAY_BE_FROM_A_LIST:
        return Evidence.LIKELY
    if field.scope and field.name in ("", "label", "name", "type", "tag"):
        return Evidence.LIKELY
    return Evidence.POSSIBLE if field.is_repetitive and field.distinct > 1 else Evidence.NONE


def is_by_a_program(field: Field) -> bool:
    return bool(_BY_A_PROGRAM.search(plain_name(field.path)))


def has_usual_aspects(field: Field) -> bool:
    return 3 * sum(bool(_USUAL_ASPECT.search(value)) for value in field.values) > len(field.values)


def _holds_names(field: Field) -> bool:
    if not field.values or field.is_numeric or field.is_polar or is_by_a_program(field):
        return False
    is_short = sum(len(value.split()) for value in field.values) <= _MOST_WORDS * len(field.values)
    return is_short and (field.is_nested or not field.is_structured) and not field.name.endswith("id")


def ranked(fields: Iterable[Field], evidence: Callable[[Field], Evidence], least: Evidence) -> list[Field]:
    def merit(field: Field) -> tuple[Evidence, bool]:
        is_whole = 2 * len(field.cells) > len(field.survey.rows)
        return evidence(field), is_whole and bool(_GOLD_NAME.search(field.name))

    return sorted((field for field in fields if evidence(field) >= least), key=merit, reverse=True)


def offsets_of(target: Field, fields: Sequence[Field]) -> dict[str, Field]:
    """The packed offsets, or the start and the end, that fall on a field's words; or none."""
    numeric = [field for field in fields if field.is_numeric and field.scope == target.scope][:12]
    choices = [{"start": start, "end": end} for start, end in permutations(numeric, 2)]
    choices += [{"offsets": field} for field in numeric]
    return next((choice for choice in choices if _fall_on(target, list(choice.values()))), {})


def _fall_on(target: Field, fields: list[Field]) -> bool:
    """Repairs mend offsets that are a little off, so most of the lengths being right is enough."""
    all_offsets = []
    for place, cell in list(target.cells.items())[:60]:
        numbers = [numbers_in(field.cells.get(place, "")) for field in fields]
        terms = [term_text(term) for term in ([cell] if target.scope else listed_values(cell))]
        if len(fields) == 1:
            numbers = (
                [numbers[0][:1], numbers[0][-1:]] if target.scope else [numbers[0][::2], numbers[0][1::2] or numbers[0]]
            )
        starts, ends = ([*own, *[-1] * len(terms)] for own in numbers)
        text = target.survey.text_at(place)
        all_offsets += [Offsets(text, *one) for one in zip(starts, ends, terms, strict=False) if one[2]]
    if len(fields) == 1 and all(one.start == one.end for one in all_offsets):  # a start alone
        begun = sum(one.start >= 0 and one.text.startswith(one.target, one.start) for one in all_offsets)
        if begun > MOSTLY * len(all_offsets) and any(one.start for one in all_offsets):
            return True
    share = best_counting(all_offsets).share_that_fit(all_offsets)
    as_long = sum(one.end - one.start == len(one.target) for one in all_offsets)
    return share > MOSTLY or (share > 0.3 and as_long > MOSTLY * len(all_offsets))


def columns_per_polarity(fields: Iterable[Field]) -> dict[str, Field]:
    """Such as "Feature (Positive)" and "Feature (Negative)", which hold names or ticks."""
    named = [(role, field) for field in fields for role in POLARITY_ROLES if {role, role[:3]} & set(field.name.split())]
    by_role = dict(named)
    values = [value for field in by_role.values() for value in field.values]
    are_names = all(_holds_names(field) for field in by_role.values() if field.values)
    is_plain = len(by_role) == len(named) > 1 and not are_mostly(is_polarity_in_any_language, values)
    return by_role if is_plain and (are_names or all(map(is_truth, values))) else {}
