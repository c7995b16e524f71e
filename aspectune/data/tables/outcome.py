"""What a reading has made of a table: which fields it has used, and which kinds of label it has found."""

import re
from collections.abc import Sequence
from functools import cached_property

from aspectune.data.document import NO_CATEGORY, Document
from aspectune.data.tables.columns import Columns
from aspectune.data.tables.contents import are_mostly
from aspectune.data.tables.draft import OPINION_ROLES
from aspectune.data.tables.rows import RowReader
from aspectune.data.tables.survey import Field, Survey
from aspectune.data.tables.table import Table

_WORD = re.compile(r"[^\W_]+")


class Outcome:
    def __init__(self, table: Table, columns: Columns, reader: RowReader, documents: Sequence[Document]) -> None:
        self.columns, self.documents = columns, documents
        self.options, self.span_counts = reader.origin.options, reader.span_counts
        self.survey = Survey(table, columns.names[columns.roles["text"][0]])
        self.opinions = [opinion for document in documents for opinion in document.opinions or ()]
        has_categories = any(opinion.category != NO_CATEGORY for opinion in self.opinions)
        self.has = {
            "category": has_categories and not reader.labels_may_be_polarities,
            "polarity": any(opinion.polarity for opinion in self.opinions),
            "target": any(opinion.end for opinion in self.opinions),
            **dict.fromkeys(("start", "end", "offsets"), self.span_counts["by offsets"] > 0),
        }
        are_in_cells = bool(self.used("labels")) and self.has["polarity"] and not reader.is_per_opinion
        self.has_whole_opinions = are_in_cells or bool(self.used("aspects"))

    def is_given(self, *roles: str) -> bool:
        """Whether the user has named a column for any of them, or said that there is none."""
        return not self.options.columns.keys().isdisjoint(roles)

    @property
    def has_given_opinions(self) -> bool:
        return any(map(self.options.columns.get, OPINION_ROLES))

    @cached_property
    def flat(self) -> list[Field]:
        """The fields that are whole columns."""
        return [field for field in self.survey.fields if not field.scope and not field.is_nested]

    def used(self, *roles: str) -> list[Field]:
        indices = {index for role in roles for index in self.columns.roles.get(role, ())}
        return [field for field in self.flat if field.columns <= indices]

    @cached_property
    def unused(self) -> list[Field]:
        indices = set(self.columns.unused)
        return [field for field in self.flat if field.columns <= indices and not field.name.startswith("outer")]

    def has_values_of(self, field: Field) -> bool:
        """Whether its words are among those of the categories, polarities and targets."""
        return are_mostly(lambda value: self._words_of_labels >= set(_WORD.findall(value)), field.values)

    @cached_property
    def _words_of_labels(self) -> set[str]:
        labels = {f"{opinion.category} {opinion.polarity}" for opinion in self.opinions}
        labels |= {own.text[one.start : one.end] for own in self.documents for one in own.opinions or () if one.end}
        return set(_WORD.findall(" ".join(labels).casefold()))
