"""What speaks against a reading of a table: labels that it drops, or another reading that is as likely.

A role that the user has given is not in doubt.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aspectune.data.document import NO_CATEGORY
from aspectune.data.read_options import RoleNames
from aspectune.data.tables import evidence, picks
from aspectune.data.tables.columns import MAPPED
from aspectune.data.tables.contents import are_mostly, is_numeric, is_polar
from aspectune.data.tables.draft import listed
from aspectune.data.tables.evidence import Evidence, ranked
from aspectune.data.tables.opinion_columns import ASPECT_NAME, NO_GOLD_NAME
from aspectune.data.tables.outcome import Outcome
from aspectune.data.tables.plausible import strange_category
from aspectune.data.tables.polarity_columns import subject_of
from aspectune.data.tables.survey import Field, Survey
from aspectune.data.tables.table import USUAL_NAMES
from aspectune.errors import brief

_FEW_TERMS = 5


class Doubt(NamedTuple):
    problem: str
    confirmation: RoleNames | None  # what the user says to have the table read all the same


def doubts_of(outcome: Outcome) -> Iterator[Doubt]:
    if not outcome.is_given("text") and (doubt := doubt_of_text(outcome.survey)):
        yield doubt
    yield from _of_values(outcome)
    if MAPPED in outcome.columns.names:
        return
    if not outcome.has_given_opinions and not outcome.is_given("labels"):
        yield from _of_cells_with_structure(outcome)
        yield from _of_unread_opinions(outcome)
    if not outcome.is_given("aspects"):
        yield from _of_used_aspects(outcome)
        yield from _of_unused_aspects(outcome)
    if outcome.has_whole_opinions:
        return
    if not outcome.has_given_opinions and not outcome.is_given("category"):
        yield from _of_used_category(outcome)
        yield from _of_unused_categories(outcome)
    if not outcome.is_given("polarity"):
        yield from _of_unused_polarities(outcome)
    if not outcome.is_given("start", "offsets"):
        yield from _of_unused_spans(outcome)


def _doubt(outcome: Outcome, fields: Sequence[Field], problem: str, role: str) -> Doubt:
    as_read = tuple(field.path for field in outcome.used(role))
    return Doubt(f"{listed([field.path for field in fields])} {problem}.", {role: as_read})


def doubt_of_text(survey: Survey) -> Doubt | None:
    """A column that is the text only by its length may be a reply to it."""
    own = Field(survey, str(survey.text))
    if are_mostly(lambda cell: "[SEP]" in cell, [str(cell) for cell in own.cells.values()]):
        return Doubt(f"{listed([own.path])} holds two things, with [SEP] between them.", {"text": (own.path,)})
    if own.name in USUAL_NAMES["text"] or not own.may_be_replies:
        return None
    others = [field for field in survey.likely_texts() if field.holds_sentences and not field.is_nested]
    rivals = [field.path for field in others if not field.is_repetitive and not field.is_derived]
    return Doubt(f"which of {listed([*rivals, own.path])} holds the text?", {"text": (own.path,)}) if rivals else None


def _of_values(outcome: Outcome) -> Iterator[Doubt]:
    role, spans = "target" if outcome.used("target") else "labels", outcome.span_counts
    if not outcome.is_given(role) and 2 * spans["not in the text"] > spans.total():
        yield _doubt(outcome, outcome.used(role), "holds targets, of which most do not stand in their texts", role)
    polarities = {opinion.polarity for opinion in outcome.opinions} - {None}
    if not outcome.is_given("polarity") and len(polarities) > evidence.MOST_POLARITIES:
        sources = outcome.used("polarity", "labels", "aspects")
        yield _doubt(outcome, sources, f"gives {len(polarities)} different polarities", "polarity")
    if not outcome.has_given_opinions and (example := strange_category(outcome.documents)):
        yield Doubt(f"categories such as {brief(example)} look like targets, polarities or ids.", {"category": ()})


def _of_cells_with_structure(outcome: Outcome) -> Iterator[Doubt]:
    structured = [field for field in outcome.used("labels") if field.is_structured]
    have_polarities = {bool(opinion.polarity) for opinion in outcome.opinions if opinion.category == NO_CATEGORY}
    if len(structured) > 1 and len(have_polarities) > 1:  # as opinion words have none
        yield _doubt(outcome, structured, "give terms with and without polarities", "labels")
    inner = [field for field in outcome.survey.fields for own in structured if field.columns == own.columns]
    if not outcome.opinions and sum(field.is_nested for field in inner) > 2:
        yield _doubt(outcome, structured, "has fields that give no opinion", "labels")
    plain = [field for field in outcome.used("category") if not field.is_structured]
    if structured and plain:
        yield Doubt(f"{listed([plain[0].path])} may be a product's, beside whole opinions.", None)


def _of_unread_opinions(outcome: Outcome) -> Iterator[Doubt]:
    gold = [field for field in outcome.unused if not NO_GOLD_NAME.search(field.name)]
    unread = [*filter(picks.holds_whole_opinions, gold), *evidence.polarities_of_words(outcome.unused)]
    for nested in picks.nested_picks(outcome.survey):
        missing = [field for role, field in nested.items() if not outcome.has[role]]
        unread += [one for one in missing if one.is_numeric or not outcome.has_values_of(one) or _are_terms(one)]
    if not outcome.is_given("aspects"):
        unread += evidence.columns_per_polarity(outcome.flat).values()
    if unread:
        yield _doubt(outcome, unread, "may hold labels that would be lost", "labels")


def _are_terms(field: Field) -> bool:
    is_named_and_quoted = evidence.of_target(field) >= Evidence.STRONG
    return is_named_and_quoted and field.distinct > _FEW_TERMS and not evidence.has_usual_aspects(field)


def _of_used_aspects(outcome: Outcome) -> Iterator[Doubt]:
    if not (used := outcome.used("aspects")):
        return
    unsaid = picks.value_for_not_mentioned(outcome.survey.table, outcome.columns.roles["aspects"])
    if unsaid and not outcome.options.drop:
        yield _doubt(outcome, used, f"hold {brief(unsaid)}, which may mean no opinion", "aspects")
    subjects = [subject_of(field.path) for field in used if not re.search(r"\d", field.path)]
    if len(set(subjects)) < len(subjects) and all(subjects):
        yield _doubt(outcome, used, "may label the same aspects twice", "aspects")
    named = ranked(outcome.unused, evidence.of_category, Evidence.SURE)
    if named and not outcome.is_given("category"):
        yield _doubt(outcome, named, "may hold categories that would be lost", "aspects")
    in_digits = [field for field in used if field.is_numeric]
    in_words = [field for field in used if field.values and not field.is_numeric]
    if strays := min(in_words, in_digits, key=len):  # such as True and False beside 0 and 1
        yield _doubt(outcome, strays, "may be aspects, but share no value with the others", "aspects")


def _of_unused_aspects(outcome: Outcome) -> Iterator[Doubt]:
    has_other_opinions = outcome.has["target"] or outcome.used("category") or outcome.has_given_opinions
    if has_other_opinions or (outcome.has_whole_opinions and not outcome.used("aspects")):
        return
    table, candidates = outcome.survey.table, [*filter(evidence.may_be_an_aspect, outcome.unused)]
    group = picks.aspect_columns(outcome.survey, [*candidates, *outcome.used("aspects")])
    coded = {index for index in group if is_numeric(table, index) or is_polar(table, index)}
    lost = [field for field in candidates if field.columns <= coded]
    are_no_counts = any(not field.is_numeric or any(value[0] == "-" for value in field.values) for field in lost)
    are_named = any(evidence.USUAL_ASPECT.fullmatch(field.name) or ASPECT_NAME.search(field.name) for field in lost)
    if are_no_counts or are_named or len(lost) > 2:
        yield _doubt(outcome, lost, "may be aspects", "aspects")


def _of_used_category(outcome: Outcome) -> Iterator[Doubt]:
    for field in outcome.used("category"):
        if _are_terms(field) and not outcome.has["target"]:
            yield _doubt(outcome, [field], "may hold categories or targets", "category")
        elif field.name == "category" and _goes_with_a_product(field, outcome.unused):
            yield _doubt(outcome, [field], "may be the category of a product, or the aspect of a text", "category")


def _goes_with_a_product(category: Field, unused: Sequence[Field]) -> bool:
    if category.differs_within_a_text or evidence.has_usual_aspects(category):
        return False
    by_product = defaultdict(set)
    for product in (field for field in unused if evidence.PRODUCT_NAME.search(field.name)):
        for place, name in product.cells.items():
            by_product[product.path, str(name)].add(str(category.cells.get(place)))
    return {len(categories) for categories in by_product.values()} == {1}


def _of_unused_categories(outcome: Outcome) -> Iterator[Doubt]:
    """A rival has more evidence than what is used, or as much and a name such as `true_aspect`."""
    used = outcome.used("category", "labels") if outcome.has["category"] else []
    without_any = Evidence.LIKELY if outcome.has["target"] and not used else Evidence.POSSIBLE
    to_beat = max([without_any, *map(evidence.of_category, used)])
    rivals = [
        field
        for field in ranked(outcome.unused, evidence.of_category, max(to_beat, Evidence.LIKELY))
        if evidence.of_category(field) > to_beat or evidence.GOLD_NAME.search(field.name)
        if not any(evidence.agree(field, own) for own in outcome.used("labels"))
        if all(field.cells != own.cells for own in used)
    ]
    if rivals:
        yield _doubt(outcome, rivals, "may hold categories that would be lost", "category")


def _of_unused_polarities(outcome: Outcome) -> Iterator[Doubt]:
    rivals = ranked(outcome.unused, evidence.of_polarity, Evidence.LIKELY)
    for used in outcome.used("polarity") or ([] if outcome.has["category"] else outcome.used("labels")):
        as_likely = ranked(rivals, evidence.of_polarity, evidence.of_polarity(used))
        rivals = [one for one in as_likely if not one.name.startswith("overall") and not evidence.agree(one, used)]
    if rivals:
        yield _doubt(outcome, rivals, "may hold polarities that would be lost", "polarity")


def _of_unused_spans(outcome: Outcome) -> Iterator[Doubt]:
    is_open = not outcome.has["target"] and not outcome.is_given("target")
    if is_open and (unused := picks.picks_among(outcome.unused, Evidence.LIKELY).get("target")):
        yield _doubt(outcome, [unused], "may hold targets that would be lost", "target")
    for target in () if outcome.has["offsets"] else outcome.used("target"):
        if offsets := evidence.offsets_of(target, outcome.unused):
            yield _doubt(outcome, list(offsets.values()), "may hold offsets that would be lost", "offsets")
