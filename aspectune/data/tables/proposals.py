"""Mappings that a table might have, the likeliest first. They are guesses until they have been tried."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from aspectune.data.labels import is_truth
from aspectune.data.origin import Origin
from aspectune.data.read_options import ReadOptions, RoleNames
from aspectune.data.tables import evidence
from aspectune.data.tables.contents import is_number, is_numeric, is_polar, is_rating, words
from aspectune.data.tables.draft import Draft
from aspectune.data.tables.evidence import Evidence, ranked
from aspectune.data.tables.nested_texts import with_a_row_per_text
from aspectune.data.tables.opinion_columns import ASPECT_NAME, holds_opinions
from aspectune.data.tables.polarity_columns import coded_aspects, sharing_few_values, subject_of
from aspectune.data.tables.survey import Field, Survey
from aspectune.data.tables.table import USUAL_NAMES, Row, Table, plain_name
from aspectune.errors import InputError

OPINION_PARTS = ("category", "polarity", "target", "start", "end", "offsets")

_EVIDENCE = {"target": evidence.of_target, "category": evidence.of_category, "polarity": evidence.of_polarity}

Picks = dict[str, Field]


@dataclass(frozen=True)
class Proposal:
    columns: RoleNames
    drop: tuple[str, ...] = ()
    is_obvious: bool = False  # its words fit the texts, and no field has a rival, so it needs nobody's word


def proposals(table: Table, given: RoleNames, *, may_lack_header: bool) -> Iterator[Proposal]:
    has_named_numbers = any(
        is_numeric(table, n) and not is_number(str(name)) and str(name)[:1].isalpha()
        for n, name in enumerate(table.header.cells)
    )
    if may_lack_header and not has_named_numbers:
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
    flat = fields_of(survey, "")
    yield from (Proposal({"polarity": (field.path,), "labels": ()}) for field in evidence.polarities_of_words(flat))
    whole = [field.path for field in flat if not field.is_nested and holds_whole_opinions(field)]
    nested = nested_picks(survey)
    for picks in nested:
        some = next(iter(picks.values()))
        others = [path for path in whole if survey.names.index(path) not in some.columns and "category" not in picks]
        others = [path for path in others if holds_opinions(_draft(survey, set()), survey.names.index(path))]
        is_alone = sum(len(other) >= len(picks) for other in nested) == 1
        is_obvious = is_alone and some.scope != "*" and _is_obvious(picks, fields_of(survey, some.scope))
        if "category" not in picks and not others and (outer := ranked(flat, evidence.of_category, Evidence.STRONG)):
            is_obvious = False
            yield Proposal(_names(picks | {"category": outer[0]}))
        yield Proposal(_names(picks) | ({"labels": tuple(others)} if others else {}), is_obvious=is_obvious)
    if by_polarity := evidence.columns_per_polarity(flat):
        fits = all(field.quotes.mostly or all(map(is_truth, field.values)) for field in by_polarity.values())
        yield Proposal(_names(by_polarity), is_obvious=fits)
    yield from (Proposal({"labels": (path,)}) for path in whole)
    if len(whole) > 1:
        yield Proposal({"labels": tuple(whole)})
    is_unnamed = all(name.startswith("#") for name in survey.names)
    fields = [field for field in flat if field.path not in whole]
    best = picks_among(fields, Evidence.POSSIBLE if is_unnamed else Evidence.LIKELY)
    is_obvious = bool({"offsets", "start"} & best.keys()) and _is_obvious(best, fields)
    readings = [*_for_aspects(survey, flat)]
    has_a_row_per_opinion = "polarity" in best and len(best) > 1 and not is_unnamed
    columns = _names(best)
    if "target" in best and any(
        evidence.of_category(field) > Evidence.LIKELY for field in fields if field is not best["target"]
    ):
        columns.setdefault("category", ())
    readings.insert(0 if has_a_row_per_opinion else len(readings), Proposal(columns, is_obvious=is_obvious))
    yield from readings
    if best and whole:
        yield Proposal(_names(best) | {"labels": ()})
    for role, judge in _EVIDENCE.items():
        least = Evidence.LIKELY if role in best or (role == "category" and best) else Evidence.POSSIBLE
        for field in ranked((field for field in fields if field is not best.get(role)), judge, least)[:2]:
            yield Proposal(_names({own: other for own, other in best.items() if other is not field} | {role: field}))


def _for_aspects(survey: Survey, flat: Sequence[Field]) -> Iterator[Proposal]:
    aspects = aspect_columns(
        survey, {index for field in flat if not evidence.may_be_an_aspect(field) for index in field.columns}
    )
    if aspects:
        subjects = {subject_of(survey.names[index]) for index in aspects} - {""}
        rest = [field for field in flat if field.columns.isdisjoint(aspects) and subject_of(field.path) not in subjects]
        polarity = ranked(rest, evidence.of_polarity, Evidence.LIKELY)
        columns = {"aspects": tuple(survey.names[index] for index in aspects)}
        columns |= {"polarity": (polarity[0].path,)} if polarity else {}
        if unsaid := value_for_not_mentioned(survey.table, aspects):
            yield Proposal(columns, drop=(unsaid,))
        yield Proposal(columns)


def aspect_columns(survey: Survey, left_out: set[int]) -> list[int]:
    """Two or more columns of polarities, of a few shared codes, or of a few shared words."""
    draft = _draft(survey, left_out)
    free = draft.free()
    polar = [index for index in free if is_polar(survey.table, index)]
    if len({subject_of(survey.names[index]) for index in polar}) == 1 < len(polar):  # as of several raters
        return []
    firsts = {subject_of(survey.names[index]): index for index in reversed(polar)}
    polar = sorted(firsts.values()) if len(firsts) > 1 else polar
    groups = (polar, coded_aspects(draft), sharing_few_values(draft, free))
    return next((group for group in groups if len(group) > 1), [])


def value_for_not_mentioned(table: Table, aspects: Sequence[int]) -> str | None:
    """Where no cell is empty, the commonest code stands for that; or among polarities, the one word that is none."""
    values = Counter(value for index in aspects for value in words(table, index))
    if not values or all(map(is_truth, values)) or values.total() < len(aspects) * len(table.rows[:2000]):
        return None
    others = [value for value in values if not is_rating(value) and value not in ("average", "medium")]
    unsaid = max(others, key=values.__getitem__, default="")
    if not (all(map(is_number, values)) or (len(others) == 1 < len(values) and 3 * values[unsaid] > values.total())):
        return None
    written = (str(row.cells[index]).strip() for row in table.rows for index in aspects)
    return next((cell for cell in written if cell.lower() == unsaid), unsaid)


def holds_whole_opinions(field: Field) -> bool:
    if not field.cells or evidence.is_by_a_program(field):
        return False
    is_named = field.name in USUAL_NAMES["labels"] or ASPECT_NAME.search(field.name) or field.name.endswith("labels")
    return bool(is_named and field.is_structured) or holds_opinions(_draft(field.survey, set()), min(field.columns))


def _draft(survey: Survey, left_out: set[int]) -> Draft:
    return Draft(Origin(""), survey.table, {"text": [survey.names.index(str(survey.text))]}, left_out)


def fields_of(survey: Survey, scope: str) -> list[Field]:
    """Those of a list's items, and of the lists around it."""
    return [field for field in survey.fields if field.scope == scope or (field.scope and scope.startswith(field.scope))]


def nested_picks(survey: Survey) -> list[Picks]:
    """For each list whose items seem to be opinions, the fullest first."""
    scopes = dict.fromkeys(field.scope for field in survey.fields if field.scope)
    by_scope = {scope: picks_among(fields_of(survey, scope), Evidence.LIKELY) for scope in scopes}
    found = [
        picks
        for scope, picks in by_scope.items()
        if len(picks) > 1 and any(field.scope == scope for field in picks.values()) and _are_opinions(scope, picks)
    ]
    return sorted(found, key=lambda picks: ("polarity" in picks, len(picks)), reverse=True)


def _are_opinions(scope: str, picks: Picks) -> bool:
    """Tokens, named entities and mentions have words and offsets too."""
    is_named = ASPECT_NAME.search(plain_name(scope)) or "target" in scope.lower()
    has_category = "category" in picks and evidence.of_category(picks["category"]) >= Evidence.STRONG
    return "polarity" in picks or ("target" in picks and bool(is_named or has_category))


def picks_among(fields: Sequence[Field], least: Evidence, given: Picks | None = None) -> Picks:
    """The best field for each part of an opinion."""
    picks = dict(given or {})
    for role, judge in _EVIDENCE.items():
        free = [field for field in fields if field not in picks.values()]
        if role == "target" and role not in picks:  # offsets make any words a target
            possible = ranked(free, judge, Evidence.POSSIBLE)
            free = [field for field in possible if judge(field) >= least or evidence.offsets_of(field, fields)]
        if role == "category" and "target" in picks:
            free = [field for field in free if not field.quotes.mostly or evidence.of_target(field) < Evidence.STRONG]
            free = [
                field for field in free if field.scope or judge(field) >= Evidence.STRONG or least < Evidence.LIKELY
            ]
            free = [field for field in free if not field.name or field.name != picks["target"].name]
        if role == "polarity" and "category" in picks:  # and not the category's number
            free = [
                field for field in free if field.is_polar or field.scope or not evidence.agree(field, picks["category"])
            ]
        is_last_number = role == "polarity" and len(free) == 1 and bool(free[0].scope) and not free[0].name
        for field in ranked(free, judge, Evidence.POSSIBLE if role == "target" or is_last_number else least)[:1]:
            picks.setdefault(role, field)
        if role == "target" and role in picks and not {"offsets", "start"} & picks.keys():
            picks |= evidence.offsets_of(picks[role], fields)
    return picks


def _is_obvious(picks: Picks, fields: Sequence[Field]) -> bool:
    free = [field for field in fields if field not in picks.values()]
    has_rival = any(
        judge(field) >= judge(picks[role]) for role, judge in _EVIDENCE.items() if role in picks for field in free
    )
    loses_scores = "polarity" not in picks and any(evidence.POLARITY_NAME.search(field.name) for field in free)
    return "target" in picks and picks["target"].quotes.mostly and not has_rival and not loses_scores


def _names(picks: Picks) -> RoleNames:
    return {role: (picks[role].path,) for role in sorted(picks, key=lambda role: (*OPINION_PARTS, role).index(role))}


def completed(table: Table, given: RoleNames) -> RoleNames:
    """A path for one part of the opinions leaves the other parts to the fields beside it."""
    texts = [*given.get("text", ()), *(field.path for field in Survey(table).likely_texts())]
    survey = Survey(table, next(iter(texts), None))
    by_path = {field.path: field for field in survey.fields}
    named = {role: given[role][0] for role in OPINION_PARTS if given.get(role)}
    picks = {role: by_path.get(path) or Field(survey, path) for role, path in named.items()}
    scope = max((field.scope for field in picks.values()), key=len)
    found = _names(picks_among(fields_of(survey, scope), Evidence.LIKELY, picks))
    left_out = ("start", "end", "offsets") if () in map(given.get, ("target", "start", "offsets")) else ()
    return {role: names for role, names in found.items() if role not in left_out} | given


def unused_beside(table: Table, given: RoleNames) -> list[str]:
    """The other fields of the lists that the paths lead into."""
    fields, named = Survey(table).fields, {name for names in given.values() for name in names}
    scopes = {field.scope for field in fields if field.path in named and field.is_nested}
    return [
        field.path
        for field in fields
        if field.scope in scopes
        and field.path not in named
        and field.cells
        and not any(name.startswith(field.path) for name in named)
    ]
