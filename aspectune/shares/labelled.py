"""The labelled texts by which a model's counts are corrected."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aspectune.data.copies import copy_key
from aspectune.data.document import NO_CATEGORY, Document, Label, LabelKind, labels_of
from aspectune.data.split import group_numbers
from aspectune.shares.groups import Cells
from aspectune.shares.ppi import REFIT_SHIFT, Sample


@dataclass(frozen=True, kw_only=True)
class LabelledTexts:
    name: str  # in words, as in "held-out texts of the sweep"
    gold: Sequence[Document]
    predicted: Sequence[Document]  # with probabilities, by a model that has not learnt the text
    is_of_other_runs: bool = False  # than the model that is summed up
    all_gold: Sequence[Document] = ()  # `gold`, and further texts with known labels but no such prediction
    rows: Sequence[Document] = ()  # texts with the columns of their files
    unasked: Sequence[str] = ()  # categories that nobody has labelled the texts for

    def without_blanks(self) -> "LabelledTexts":
        kept = [index for index, document in enumerate(self.gold) if not document.is_blank]
        return replace(self, gold=[self.gold[i] for i in kept], predicted=[self.predicted[i] for i in kept])

    def cells(self, texts: Sequence[Document]) -> list[Cells]:
        """The columns of each labelled text: those in its own file, and those where it is among `texts`."""
        among, own = ({copy_key(one.text): one.cells or {} for one in reversed(rows)} for rows in (texts, self.rows))
        return [{**among.get(key, {}), **own.get(key, {})} for key in (copy_key(one.text) for one in self.gold)]

    def can_correct(self, label: Label) -> bool:
        return kind_of(label) in self._kinds and label.category not in self.unasked

    @cached_property
    def _kinds(self) -> set[LabelKind]:
        """Those that every file of them has."""
        kinds = {kind_of(label) for document in self.gold for label in labels_of(document)}
        return kinds.intersection(*{one.kinds_in_file for one in self.gold if one.kinds_in_file is not None})

    def sample(self, labels: Sequence[Label]) -> Sample:
        return Sample(
            np.array([[label in own for label in labels] for own in map(labels_of, self.gold)], float),
            np.array([[own.get(label, 0.0) for label in labels] for own in map(probabilities_of, self.predicted)]),
            np.array(group_numbers(self.gold)),
            REFIT_SHIFT if self.is_of_other_runs else 0.0,
        )


def kind_of(label: Label) -> LabelKind:
    if label.category is None:
        return "text polarity"
    if label.category == NO_CATEGORY:
        return "polarities of spans" if label.polarity else "spans"
    return "polarities of categories" if label.polarity else "categories"


def probabilities_of(predicted: Document) -> dict[Label, float]:
    """A label that the model gives without weighing it counts as sure."""
    return dict.fromkeys(labels_of(predicted), 1.0) | dict(predicted.probabilities or {})
