"""How strongly a field's name and values speak for each role of an opinion."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from itertools import permutations

from aspectune.data.labels import is_polarity_in_any_language, is_truth
from aspectune.data.read_options import POLARITY_ROLES
from aspectune.data.tables.contents import FEW_VALUES, MOSTLY, listed_values, term_text
from aspectune.data.tables.counting import Offsets, best_counting, numbers_in
from aspectune.data.tables.opinion_columns import ASPECT_NAME, CATEGORY_NAME, TARGET_NAME
from aspectune.data.tables.polarity_columns import METADATA_NAME
from aspectune.data.tables.survey import Field
from aspectune.data.tables.table import USUAL_NAMES, plain_name
from aspectune.data.tables.whole_column import are_signed_scores

PRODUCT_NAME = re.compile(r"\b(produ[ck]t?|asin|brand|item|app|business|shop|store|domain)\b")
POLARITY_NAME = re.compile(
    r"senti|polar|valence|\b(stance|tone|tonality|pol)\b|情感|极性|감성|тональн|^(\w+ )?label$|^class$"
)

_WHO_AND_WHERE = re.compile(
    r"\b(annotator|rater|coder|worker|user|author|country|city|lang\w*|source|split|date|time|version|platform"
    r"|airline|company|hotel name|department|gender|age|hashtags?)\b"
)
_COUNT_NAME = re.compile(r"\b(useful|funny|cool|retweets?|replies|favou?rites|shares|views|visits|num\w*|total)\b")
_ANY_CATEGORY = re.compile(r"\b(all|gold|final|true|labels?|names?)\b")  # words that do not say of what it is one
_BY_A_PROGRAM = re.compile(r"\b(pred\w*|vader|text ?blob|bert|gpt|llm|lexicon|model|auto\w*|confidence|prob\w*)\b")
GOLD_NAME = re.compile(r"\b(final|gold|true|truth|majority)\b")
_OTHER_WORDS = re.compile(
    r"\b(opinions?|opi|express\w*|evidence|holder|source|reasons?|snippets?|title|further|senti\w*)\b"
    r"(?! ?(target|aspect))"
)
USUAL_ASPECT = re.compile(r"[\w ]+#[\w &]+|food|service|price|quality|ambience|location|delivery|staff|battery|general")
_OF_DEGREE = re.compile(r"intens|strength|degree|status")
_MAY_BE_FROM_A_LIST = ("target", "entity")  # such as of brands, which a text need not name
MOST_POLARITIES, _LONGEST_POLARITY, _MOST_WORDS = 11, 30, 5


class Evidence(IntEnum):
    NONE = 0
    POSSIBLE = 1  # as any metadata is
    LIKELY = 2  # so that leaving it out needs the user's word
    STRONG = 3
    SURE = 4


def of_polarity(field: Field) -> Evidence:
    is_named = bool(POLARITY_NAME.search(field.name))
    if is_by_a_program(field) or (field.is_nested and not field.scope and not is_named):
        return Evidence.NONE
    if is_named and are_signed_scores(field.values):
        return Evidence.LIKELY
    if field.is_polar and not (is_named or field.scope or any(map(is_polarity_in_any_language, field.values))):
        return Evidence.POSSIBLE  # anything may be good or bad
    if field.is_polar:
        is_of_opinions = field.differs_within_a_text or (is_named and ASPECT_NAME.search(field.name))
        return Evidence.SURE if is_of_opinions else Evidence.STRONG
    if (
        not 0 < field.distinct <= MOST_POLARITIES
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
    of_texts = sum(len(field.survey.text_at(place)) for place in field.cells)
    if 3 * sum(map(len, field.values)) > 2 * of_texts and not TARGET_NAME.search(field.name):  # the text once more
        return Evidence.NONE
    if TARGET_NAME.search(field.name) or field.name == "asp":
        return Evidence.POSSIBLE if field.name in _MAY_BE_FROM_A_LIST and not field.quotes.mostly else Evidence.SURE
    if CATEGORY_NAME.search(field.name) and not field.quotes.are_surely_terms:
        return Evidence.NONE
    if ASPECT_NAME.search(field.name):
        are_many = field.distinct > max(FEW_VALUES, len(field.values) / 4) or not field.is_repetitive
        return Evidence.STRONG if are_many else Evidence.POSSIBLE
    if is_metadata(field) or PRODUCT_NAME.search(field.name):
        return Evidence.NONE
    is_likely = field.scope or field.differs_within_a_text or field.distinct > max(FEW_VALUES, len(field.values) / 3)
    return Evidence.LIKELY if is_likely and field.quotes.mostly else Evidence.POSSIBLE


def of_category(field: Field) -> Evidence:
    if (
        not _holds_names(field)
        or is_metadata(field)
        or PRODUCT_NAME.search(field.name)
        or _OTHER_WORDS.search(field.name)
    ):
        return Evidence.NONE
    if ASPECT_NAME.search(field.name) or (has_usual_aspects(field) and not TARGET_NAME.search(field.name)):
        return Evidence.SURE if CATEGORY_NAME.search(field.name) or not field.quotes.mostly else Evidence.LIKELY
    if CATEGORY_NAME.search(field.name) and field.differs_within_a_text:
        return Evidence.SURE
    words = _ANY_CATEGORY.sub("", field.name).split()
    if CATEGORY_NAME.search(field.name) and (field.scope or (field.distinct > 1 and len(words) == 1)):
        return Evidence.POSSIBLE if field.name.startswith("sub") else Evidence.STRONG
    if field.quotes.mostly or POLARITY_NAME.search(field.name.replace("label", "")):
        return Evidence.NONE
    if (field.differs_within_a_text and field.is_repetitive) or field.name in _MAY_BE_FROM_A_LIST:
        return Evidence.LIKELY
    is_one_of_several = field.is_repetitive and field.distinct > 1 and not _OF_DEGREE.search(field.name)
    if field.scope and (is_one_of_several or field.name in ("", "label", "name", "type", "tag")):
        return Evidence.LIKELY
    return Evidence.POSSIBLE if field.is_repetitive and field.distinct > 1 else Evidence.NONE


def is_by_a_program(field: Field) -> bool:
    return bool(_BY_A_PROGRAM.search(plain_name(field.path)))


def is_metadata(field: Field) -> bool:
    return any(name.search(field.name) for name in (METADATA_NAME, _WHO_AND_WHERE, _COUNT_NAME))


def may_be_an_aspect(field: Field) -> bool:
    """Only a whole name speaks against it, as "waiting time" is one."""
    is_of_whole = field.name in (*USUAL_NAMES["polarity"], "label", "sentiment score") or field.name.startswith(
        "overall"
    )
    is_other = METADATA_NAME.search(field.name) or _WHO_AND_WHERE.fullmatch(field.name) or _COUNT_NAME.match(field.name)
    return not is_of_whole and not is_other and not field.is_structured


def polarities_of_words(fields: Iterable[Field]) -> list[Field]:
    return [field for field in fields if re.search(r"\bpol|senti", field.name) and field.has_a_value_per_word]


def has_usual_aspects(field: Field) -> bool:
    usual = [value for value in field.values if USUAL_ASPECT.fullmatch(value)]
    return 3 * len(usual) > len(field.values) and len(set(usual)) >= min(2, field.distinct)


def agree(first: Field, second: Field) -> bool:
    """Whether one is the other in other words or codes."""
    pairs = {(str(cell).lower(), str(second.cells.get(place)).lower()) for place, cell in first.cells.items()}
    if first.is_polar and second.is_polar and not set(first.values).isdisjoint(second.values):
        return all(left == right for left, right in pairs)
    return len(pairs) == first.distinct == second.distinct < len(first.cells)


def _holds_names(field: Field) -> bool:
    if not field.values or field.is_numeric or field.is_polar or is_by_a_program(field):
        return False
    if all(map(is_truth, field.values)):
        return False
    most_words = 2 * _MOST_WORDS if field.differs_within_a_text and field.is_repetitive else _MOST_WORDS
    is_short = sum(len(value.split()) for value in field.values) <= most_words * len(field.values)
    return is_short and (field.is_nested or not field.is_structured) and not field.name.endswith("id")


def ranked(fields: Iterable[Field], evidence: Callable[[Field], Evidence], least: Evidence) -> list[Field]:
    def merit(field: Field) -> tuple[Evidence, bool, int]:
        is_whole = 2 * len(field.cells) > len(field.survey.rows)
        return evidence(field), is_whole and bool(GOLD_NAME.search(field.name)), -field.name.count(" ")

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


def columns_per_polarity(fields: Sequence[Field]) -> dict[str, Field]:
    """Such as "Feature (Positive)" and "Feature (Negative)", which hold names or ticks."""
    named = [(role, field) for field in fields for role in POLARITY_ROLES if {role, role[:3]} & set(field.name.split())]
    by_role = dict(named)
    values = [value for field in by_role.values() for value in field.values]
    if not values or len(by_role) != len(named) or len(named) < 2 or any(map(is_metadata, by_role.values())):
        return {}
    if all(map(is_truth, values)):
        return (
            {}
            if ranked((one for one in fields if one not in by_role.values()), of_polarity, Evidence.LIKELY)
            else by_role
        )
    return by_role if all(_holds_names(field) for field in by_role.values() if field.values) else {}
