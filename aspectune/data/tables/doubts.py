"""What speaks against a reading of a table: labels that it drops, or another reading that is as likely."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aspectune.data.document import NO_CATEGORY, Document
from aspectune.data.read_options import RoleNames
from aspectune.data.tables import evidence, proposals
from aspectune.data.tables.columns import MAPPED, Columns
from aspectune.data.tables.contents import are_mostly, is_numeric, is_polar
from aspectune.data.tables.draft import OPINION_ROLES, listed
from aspectune.data.tables.evidence import Evidence, ranked
from aspectune.data.tables.opinion_columns import ASPECT_NAME, NO_GOLD_NAME
from aspectune.data.tables.plausible import strange_category
from aspectune.data.tables.polarity_columns import subject_of
from aspectune.data.tables.rows import RowReader
from aspectune.data.tables.survey import Field, Survey
from aspectune.data.tables.table import USUAL_NAMES, Table
from aspectune.errors import brief

_WORD = re.compile(r"[^\W_]+")


class Doubt(NamedTuple):
    problem: str
    confirmation: RoleNames | None  # what the user says to have the table read so all the same


def doubt_of_text(table: Table, text: str) -> Doubt | None:
    """A column that is the text only by its length may be a reply to it."""
    survey = Survey(table, text)
    own = Field(survey, text)
    if are_mostly(lambda cell: "[SEP]" in cell, [str(cell) for cell in own.cells.values()]):
        return Doubt(f"{listed([text])} holds two things, with [SEP] between them.", {"text": (text,)})
    if own.name in USUAL_NAMES["text"] or not own.may_be_replies:
        return None
    others = [field for field in survey.likely_texts() if field.holds_sentences and not field.is_nested]
    rivals = [field.path for field in others if not field.is_repetitive and not field.is_derived]
    return Doubt(f"which of {listed([*rivals, text])} holds the text?", {"text": (text,)}) if rivals else None


class Audit:
    """A role that the user has given is never in doubt."""

    def __init__(self, table: Table, columns: Columns, reader: RowReader, documents: Sequence[Document]) -> None:
        self.columns, self.options, self.spans = columns, reader.origin.options, reader.span_counts
        self.survey = Survey(table, columns.names[columns.roles["text"][0]])
        self.flat = [field for field in proposals.fields_of(self.survey, "") if not field.is_nested]
        unused = set(columns.unused)
        self.unused = [field for field in self.flat if field.columns <= unused and not field.name.startswith("outer")]
        opinions = [opinion for document in documents for opinion in document.opinions or ()]
        are_polarities = reader.labels_may_be_polarities
        self.has = {
            "category": any(opinion.category != NO_CATEGORY for opinion in opinions) and not are_polarities,
            "polarity": any(opinion.polarity for opinion in opinions),
            "target": any(opinion.end for opinion in opinions),
            "start": self.spans["by offsets"] > 0,
            "offsets": self.spans["by offsets"] > 0,
        }
        self.polarity_count = len({opinion.polarity for opinion in opinions} - {None})
        self.strange_category = strange_category(documents)
        labels = {f"{opinion.category} {opinion.polarity}" for opinion in opinions}
        labels |= {own.text[one.start : one.end] for own in documents for one in own.opinions or () if one.end}
        self.words_of_labels = set(_WORD.findall(" ".join(labels).casefold()))
        self.has_whole_opinions = bool(columns.roles.get("aspects")) or (
            bool(columns.roles.get("labels")) and self.has["polarity"] and not reader.is_per_opinion
        )

    def doubts(self) -> Iterator[Doubt]:
        given = self.options.columns
        if "text" not in given and (doubt := doubt_of_text(self.survey.table, str(self.survey.text))):
            yield doubt
        role = "target" if self.columns.roles.get("target") else "labels"
        if role not in given and 2 * self.spans["not in the text"] > self.spans.total():
            yield self._doubt(self._used(role), "holds targets, of which most do not stand in their texts", role)
        if self.polarity_count > evidence.MOST_POLARITIES and "polarity" not in given:
            yield self._doubt(
                self._used("polarity", "labels", "aspects"), "gives many different polarities", "polarity"
            )
        if MAPPED in self.columns.names:
            return
        if not any(given.get(role) for role in OPINION_ROLES):
            if self.strange_category:
                problem = f"categories such as {brief(self.strange_category)} look like targets, polarities or ids."
                yield Doubt(problem, {"category": ()})
            yield from self._of_unread_opinions()
            yield from self._of_categories() if "category" not in given and not self.has_whole_opinions else ()
        if "aspects" not in given:
            yield from self._of_aspects()
        if "polarity" not in given and not self.has_whole_opinions:
            yield from self._of_polarities()
        if not self.has_whole_opinions and not {"start", "offsets"} & given.keys():
            yield from self._of_targets()

    def _used(self, *roles: str) -> list[Field]:
        indices = {index for role in roles for index in self.columns.roles.get(role, ())}
        return [field for field in self.flat if field.columns <= indices]

    def _doubt(self, fields: Sequence[Field], problem: str, role: str) -> Doubt:
        as_read = tuple(self.columns.names[index] for index in self.columns.roles.get(role, ()))
        return Doubt(f"{listed([field.path for field in fields])} {problem}.", {role: as_read})

    def _of_unread_opinions(self) -> Iterator[Doubt]:
        if "labels" in self.options.columns:
            return
        unread = [field for field in self.unused if not NO_GOLD_NAME.search(field.name)]
        unread = [field for field in unread if proposals.holds_whole_opinions(field)]
        for picks in proposals.nested_picks(self.survey):
            unread += [field for role, field in picks.items() if not self.has.get(role, True) and self._is_lost(field)]
        if by_polarity := evidence.columns_per_polarity(self.flat):
            unread += by_polarity.values() if "aspects" not in self.options.columns else ()
        unread += evidence.polarities_of_words(self.unused)
        structured = [field for field in self._used("labels") if field.is_structured]
        plain = [field for field in self._used("category") if not field.is_structured]
        if structured and plain and "category" not in self.options.columns:
            yield Doubt(f"{listed([plain[0].path])} may be a product's, beside whole opinions.", None)
        if unread:
            yield self._doubt(unread, "may hold labels that would be lost", "labels")

    def _is_lost(self, field: Field) -> bool:
        """Whether its values are missing among the labels, or are many terms that were taken for categories."""
        is_read = are_mostly(lambda value: self.words_of_labels >= set(_WORD.findall(value)), field.values)
        return field.is_numeric or not is_read or _seem_to_be_terms(field)

    def _of_categories(self) -> Iterator[Doubt]:
        used = self._used("category", "labels") if self.has["category"] else []
        best = max(
            map(evidence.of_category, used), default=Evidence.LIKELY if self.has["target"] else Evidence.POSSIBLE
        )
        rivals = [field for field in self.unused if evidence.of_category(field) > max(best, Evidence.POSSIBLE)]
        rivals = [field for field in rivals if not any(evidence.agree(field, own) for own in self._used("labels"))]
        if rivals:
            yield self._doubt(rivals, "may hold categories that would be lost", "category")
        for field in self._used("category"):
            if _seem_to_be_terms(field) and not self.has["target"]:
                yield self._doubt([field], "may hold categories or targets", "category")
            elif field.name == "category" and self._goes_with_a_product(field):
                yield self._doubt([field], "may be the category of a product, or the aspect of a text", "category")

    def _goes_with_a_product(self, category: Field) -> bool:
        if category.differs_within_a_text or evidence.has_usual_aspects(category):
            return False
        products = [field for field in self.unused if evidence.PRODUCT_NAME.search(field.name)]
        categories = defaultdict(set)
        for product in products:
            for place, name in product.cells.items():
                categories[product.path, str(name)].add(str(category.cells.get(place)))
        return bool(products) and all(len(names) == 1 for names in categories.values())

    def _of_aspects(self) -> Iterator[Doubt]:
        table, used = self.survey.table, self.columns.roles.get("aspects", [])
        if used and (unsaid := proposals.value_for_not_mentioned(table, used)) and not self.options.drop:
            yield self._doubt(self._used("aspects"), f"hold {unsaid!r}, which may mean no opinion", "aspects")
        subjects = [subject_of(field.path) for field in self._used("aspects")]
        if (
            len(set(subjects)) < len(subjects)
            and all(subjects)
            and not re.search(r"\d", str(self._used("aspects")[0].path))
        ):
            yield self._doubt(self._used("aspects"), "may label the same aspects twice", "aspects")
        named = ranked(self.unused, evidence.of_category, Evidence.SURE)
        if used and named and "category" not in self.options.columns:
            yield self._doubt(named, "may hold categories that would be lost", "aspects")
        if strays := _in_other_words(self._used("aspects")):
            yield self._doubt(strays, "may be aspects, but share no value with the others", "aspects")
        if any(self.options.columns.get(role) for role in OPINION_ROLES) or (self.has_whole_opinions and not used):
            return
        free = {min(field.columns) for field in self.unused if evidence.may_be_an_aspect(field)}
        group = proposals.aspect_columns(self.survey, set(range(len(self.survey.names))) - free - set(used))
        lost = [index for index in group if index not in used and (is_numeric(table, index) or is_polar(table, index))]
        fields = [field for field in self.unused if field.columns <= set(lost)]
        if _are_more_than_counts(fields) and not self.has["target"] and not self.columns.roles.get("category"):
            yield self._doubt(fields, "may be aspects", "aspects")

    def _of_polarities(self) -> Iterator[Doubt]:
        rivals = ranked(self.unused, evidence.of_polarity, Evidence.LIKELY)
        for used in self._used("polarity") or ([] if self.has["category"] else self._used("labels")):
            others = [field for field in rivals if evidence.of_polarity(field) >= evidence.of_polarity(used)]
            rivals = [
                field for field in others if not field.name.startswith("overall") and not evidence.agree(field, used)
            ]
        if rivals:
            yield self._doubt(rivals, "may hold polarities that would be lost", "polarity")

    def _of_targets(self) -> Iterator[Doubt]:
        if not self.has["target"] and "target" not in self.options.columns:
            picks = proposals.picks_among(self.unused, Evidence.LIKELY)
            if "target" in picks:
                yield self._doubt([picks["target"]], "may hold targets that would be lost", "target")
        for target in self._used("target") if not self.has["start"] else ():
            if offsets := evidence.offsets_of(target, self.unused):
                yield self._doubt(list(offsets.values()), "may hold offsets that would be lost", "offsets")


def _are_more_than_counts(fields: Sequence[Field]) -> bool:
    are_codes = any(not field.is_numeric or any(value[0] == "-" for value in field.values) for field in fields)
    are_named = any(evidence.USUAL_ASPECT.fullmatch(field.name) or ASPECT_NAME.search(field.name) for field in fields)
    return are_codes or are_named or len(fields) > 2


def _in_other_words(ticked: Sequence[Field]) -> list[Field]:
    """Such as a column of True and False beside those of 0 and 1."""
    in_digits = [field for field in ticked if field.is_numeric]
    others = [field for field in ticked if field.values and not field.is_numeric]
    return min(others, in_digits, key=len)


def _seem_to_be_terms(field: Field) -> bool:
    return evidence.of_target(field) >= Evidence.STRONG and field.distinct > 5 and not evidence.has_usual_aspects(field)
