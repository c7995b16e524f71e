"""Mappings that a table might have, the likeliest first. They are guesses until they have been tried."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from aspectune.data.labels import is_truth
from aspectune.data.origin import Origin
from aspectune.data.read_options import ReadOptions, RoleNames
from aspectune.data.tables import evidence
from aspectune.data.tables.contents import is_numeric
from aspectune.data.tables.evidence import Evidence, ranked
from aspectune.data.tables.nested_texts import with_a_row_per_text
from aspectune.data.tables.picks import (
    EVIDENCE,
    Picks,
    aspect_columns,
    holds_whole_opinions,
    names_of,
    nested_picks,
    picks_among,
    value_for_not_mentioned,
)
from aspectune.data.tables.polarity_columns import subject_of
from aspectune.data.tables.survey import Field, Survey
from aspectune.data.tables.table import USUAL_NAMES, Row, Table, plain_name
from aspectune.errors import InputError


@dataclass(frozen=True)
class Proposal:
    columns: RoleNames
    drop: tuple[str, ...] = ()
    is_obvious: bool = False  # its words fit the texts, and no field has a rival, so it needs nobody's word


def proposals(table: Table, given: RoleNames, *, may_lack_header: bool) -> Iterator[Proposal]:
    names = enumerate(map(str, table.header.cells))
    if may_lack_header and not any(name[:1].isalpha() and is_numeric(table, index) for index, name in names):
        numbers = Row(table.header.line, [f"#{number + 1}" for number in range(len(table.header.cells))])
        yield from islice(_for_likely_texts(Table(numbers, [table.header, *table.rows]), {}), 4)
    yield from _for_likely_texts(table, given)


def _for_likely_texts(table: Table, given: RoleNames) -> Iterator[Proposal]:
    """The second likeliest text counts if its name is as good, or if targets stand in it."""
    likely = Survey(table).likely_texts()[:2]
    has_rival = len(likely) > 1 and likely[0].has_text_name == likely[1].has_text_name
    for number, path in enumerate(given.get("text") or [field.path for field in likely]):
        origin = Origin("", ReadOptions({"text": (path,)}))
        with suppress(InputError):
            survey = Survey(with_a_row_per_text(origin, table), origin.options.columns["text"][0])
            is_usual = not number and plain_name(path) in USUAL_NAMES["text"][:4]
            is_sure = not number and bool(given.get("text") or likely[0].has_text_name or not has_rival)
            if survey.text is None:
                continue
            if not number or has_rival or ranked(survey.fields, evidence.of_target, Evidence.STRONG):
                for proposal in [Proposal({}), *_for_labels(survey)][: 2 if number else None]:
                    columns = ({} if is_usual else {"text": (path,)}) | proposal.columns
                    yield Proposal(columns, proposal.drop, proposal.is_obvious and is_sure and path[0] != "#")


def _for_labels(survey: Survey) -> Iterator[Proposal]:
    flat = survey.fields_of("")
    whole = [field for field in flat if not field.is_nested and holds_whole_opinions(field)]
    yield from (Proposal({"polarity": (field.path,), "labels": ()}) for field in evidence.polarities_of_words(flat))
    yield from _for_lists(survey, whole)
    if by_polarity := evidence.columns_per_polarity(flat):
        fits = all(field.quotes.mostly or all(map(is_truth, field.values)) for field in by_polarity.values())
        yield Proposal(names_of(by_polarity), is_obvious=fits)
    yield from (Proposal({"labels": (field.path,)}) for field in whole)
    if len(whole) > 1:
        yield Proposal({"labels": tuple(field.path for field in whole)})

    plain = [field for field in flat if field not in whole]
    is_unnamed = all(name.startswith("#") for name in survey.names)
    best = picks_among(plain, Evidence.POSSIBLE if is_unnamed else Evidence.LIKELY)
    if "polarity" in best and len(best) > 1 and not is_unnamed:  # a row for each opinion
        yield _for_columns(best, plain)
    yield from _for_aspects(survey, flat)
    yield _for_columns(best, plain)
    if best and whole:
        yield Proposal(names_of(best) | {"labels": ()})
    yield from _with_one_role_changed(best, plain)


def _for_lists(survey: Survey, whole: Sequence[Field]) -> Iterator[Proposal]:
    """Where a list's opinions have no categories, another column may have them."""
    nested = nested_picks(survey)
    outer = ranked(survey.fields_of(""), evidence.of_category, Evidence.STRONG)
    for picks in nested:
        some, columns = next(iter(picks.values())), names_of(picks)
        others = [
            one.path for one in whole if one.columns != some.columns and holds_whole_opinions(one, by_name_too=False)
        ]
        is_alone = sum(len(other) >= len(picks) for other in nested) == 1
        is_obvious = is_alone and some.scope != "*" and _is_obvious(picks, survey.fields_of(some.scope))
        if "category" not in picks and others:
            columns["labels"] = tuple(others)
        elif "category" not in picks and outer:
            is_obvious = False
            yield Proposal(names_of(picks | {"category": outer[0]}))
        is_unsure = "category" in picks and evidence.of_category(picks["category"]) < Evidence.STRONG
        yield Proposal(columns, is_obvious=is_obvious and not is_unsure)


def _for_columns(best: Picks, fields: Sequence[Field]) -> Proposal:
    if "target" not in best:
        return Proposal(names_of(best))
    columns, target = names_of(best), best["target"]
    if any(evidence.of_category(field) >= Evidence.LIKELY for field in fields if field is not target):
        columns.setdefault("category", ())  # lest one is guessed that was passed over
    has_offsets = not best.keys().isdisjoint(("offsets", "start"))
    is_named = evidence.of_target(target) >= Evidence.STRONG
    return Proposal(columns, is_obvious=has_offsets and is_named and _is_obvious(best, fields))


def _for_aspects(survey: Survey, flat: Sequence[Field]) -> Iterator[Proposal]:
    if not (aspects := aspect_columns(survey, [*filter(evidence.may_be_an_aspect, flat)])):
        return
    columns = {"aspects": tuple(survey.names[index] for index in aspects)}
    subjects = set(map(subject_of, columns["aspects"])) - {""}
    rest = [field for field in flat if field.columns.isdisjoint(aspects) and subject_of(field.path) not in subjects]
    if polarities := ranked(rest, evidence.of_polarity, Evidence.LIKELY):
        columns["polarity"] = (polarities[0].path,)
    if unsaid := value_for_not_mentioned(survey.table, aspects):
        yield Proposal(columns, drop=(unsaid,))
    yield Proposal(columns)


def _with_one_role_changed(best: Picks, fields: Sequence[Field]) -> Iterator[Proposal]:
    for role, judge in EVIDENCE.items():
        without_a_pick = Evidence.LIKELY if role == "category" and best else Evidence.POSSIBLE
        least = judge(best[role]) if role in best else without_a_pick
        for field in ranked((field for field in fields if field is not best.get(role)), judge, least)[:2]:
            yield Proposal(names_of({own: other for own, other in best.items() if other is not field} | {role: field}))


def _is_obvious(picks: Picks, fields: Sequence[Field]) -> bool:
    free = [field for field in fields if field not in picks.values()]
    has_rival = any(ranked(free, judge, judge(picks[role])) for role, judge in EVIDENCE.items() if role in picks)
    loses_scores = "polarity" not in picks and any(evidence.POLARITY_NAME.search(field.name) for field in free)
    return "target" in picks and picks["target"].quotes.mostly and not has_rival and not loses_scores
