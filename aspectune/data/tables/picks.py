"""The best field for each part of an opinion, and the columns that seem to be aspects."""

from collections import Counter
from collections.abc import Sequence

from aspectune.data.labels import is_truth
from aspectune.data.origin import Origin
from aspectune.data.read_options import RoleNames
from aspectune.data.tables import evidence
from aspectune.data.tables.contents import SAMPLE, is_number, is_polar, is_rating, words
from aspectune.data.tables.draft import Draft
from aspectune.data.tables.evidence import Evidence, ranked
from aspectune.data.tables.opinion_columns import ASPECT_NAME, holds_opinions
from aspectune.data.tables.polarity_columns import coded_aspects, sharing_few_values, subject_of
from aspectune.data.tables.survey import Field, Survey
from aspectune.data.tables.table import USUAL_NAMES, Table, plain_name

OPINION_PARTS = ("category", "polarity", "target", "start", "end", "offsets")
EVIDENCE = {"target": evidence.of_target, "category": evidence.of_category, "polarity": evidence.of_polarity}

Picks = dict[str, Field]


def picks_among(fields: Sequence[Field], least: Evidence, given: Picks | None = None) -> Picks:
    picks = dict(given or {})

    def free() -> list[Field]:
        return [field for field in fields if field not in picks.values()]

    def pick(role: str, candidates: Sequence[Field]) -> None:
        if candidates:
            picks.setdefault(role, candidates[0])

    quoted = ranked(free(), evidence.of_target, Evidence.POSSIBLE)
    pick("target", [one for one in quoted if evidence.of_target(one) >= least or evidence.offsets_of(one, fields)])
    if "target" in picks and picks.keys().isdisjoint(("offsets", "start")):
        picks |= evidence.offsets_of(picks["target"], fields)
    categories = ranked(free(), evidence.of_category, least)
    pick("category", [one for one in categories if "target" not in picks or _adds_to(one, picks["target"], least)])
    is_last_of_a_tuple = [(bool(field.scope), field.name) for field in free()] == [(True, "")]
    polarities = ranked(free(), evidence.of_polarity, Evidence.POSSIBLE if is_last_of_a_tuple else least)
    pick("polarity", [one for one in polarities if not _is_number_of(one, picks.get("category"))])
    return picks


def _adds_to(category: Field, target: Field, least: Evidence) -> bool:
    """Beside a target, a column needs more evidence, as anything may be said of that. Nor is it the target again."""
    is_target = category.quotes.mostly and evidence.of_target(category) >= Evidence.STRONG
    is_likely = category.scope or evidence.of_category(category) >= Evidence.STRONG or least < Evidence.LIKELY
    return bool(is_likely) and not is_target and (not category.name or category.name != target.name)


def _is_number_of(codes: Field, category: Field | None) -> bool:
    return category is not None and not codes.is_polar and not codes.scope and evidence.agree(codes, category)


def nested_picks(survey: Survey) -> list[Picks]:
    """For each list whose items seem to be opinions, the fullest first."""
    scopes = dict.fromkeys(field.scope for field in survey.fields if field.scope)
    by_scope = {scope: picks_among(survey.fields_of(scope), Evidence.LIKELY) for scope in scopes}
    found = [picks for scope, picks in by_scope.items() if _are_opinions(scope, picks)]
    return sorted(found, key=lambda picks: ("polarity" in picks, len(picks)), reverse=True)


def _are_opinions(scope: str, picks: Picks) -> bool:
    """Tokens, named entities and mentions have words and offsets too."""
    if len(picks) < 2 or all(field.scope != scope for field in picks.values()):
        return False
    is_named = ASPECT_NAME.search(plain_name(scope)) or "target" in scope.lower()
    has_category = "category" in picks and evidence.of_category(picks["category"]) >= Evidence.STRONG
    return "polarity" in picks or ("target" in picks and bool(is_named or has_category))


def names_of(picks: Picks) -> RoleNames:
    return {role: (picks[role].path,) for role in dict.fromkeys([*OPINION_PARTS, *picks]) if role in picks}


def completed(survey: Survey, given: RoleNames) -> RoleNames:
    """A path for one part of the opinions leaves the other parts to the fields beside it."""
    by_path = {field.path: field for field in survey.fields}
    named = {role: given[role][0] for role in OPINION_PARTS if given.get(role)}
    picks = {role: by_path.get(path) or Field(survey, path) for role, path in named.items()}
    scope = max((field.scope for field in picks.values()), key=len)
    found = names_of(picks_among(survey.fields_of(scope), Evidence.LIKELY, picks))
    left_out = ("start", "end", "offsets") if () in map(given.get, ("target", "start", "offsets")) else ()
    return {role: names for role, names in found.items() if role not in left_out} | given


def holds_whole_opinions(field: Field, *, by_name_too: bool = True) -> bool:
    if not field.cells or evidence.is_by_a_program(field):
        return False
    is_named = field.name in USUAL_NAMES["labels"] or ASPECT_NAME.search(field.name) or field.name.endswith("labels")
    return bool(by_name_too and is_named and field.is_structured) or holds_opinions(
        _draft(field.survey), min(field.columns)
    )


def aspect_columns(survey: Survey, candidates: Sequence[Field]) -> list[int]:
    """Two or more columns of polarities, of a few shared codes, or of a few shared words."""
    draft = _draft(survey)
    draft.left_out = set(range(len(survey.names))).difference(*(field.columns for field in candidates))
    polar = [index for index in draft.free() if is_polar(survey.table, index)]
    firsts = {subject_of(survey.names[index]): index for index in reversed(polar)}  # several people may label each
    if len(polar) > 1:
        return sorted(firsts.values()) if len(firsts) > 1 else []
    groups = (coded_aspects(draft), sharing_few_values(draft, draft.free()))
    return next((group for group in groups if len(group) > 1), [])


def value_for_not_mentioned(table: Table, aspects: Sequence[int]) -> str | None:
    """Where no cell is empty, the commonest code stands for that; or among polarities, the one word that is none."""
    values = Counter(value for index in aspects for value in words(table, index))
    if not values or all(map(is_truth, values)) or values.total() < len(aspects) * len(table.rows[:SAMPLE]):
        return None
    others = [value for value in values if not is_rating(value) and value not in ("average", "medium")]
    unsaid = max(others, key=values.__getitem__, default="")
    if not (all(map(is_number, values)) or (len(others) == 1 < len(values) and 3 * values[unsaid] > values.total())):
        return None
    written = (str(row.cells[index]).strip() for row in table.rows for index in aspects)
    return next((cell for cell in written if cell.lower() == unsaid), unsaid)


def _draft(survey: Survey) -> Draft:
    return Draft(Origin(""), survey.table, {"text": [survey.names.index(str(survey.text))]})
