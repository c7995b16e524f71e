"""Adding up predictions by group and label, a part at a time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from aspectune.data.copies import copy_key
from aspectune.data.document import Document, Label, labels_of
from aspectune.shares.groups import Grouping
from aspectune.shares.labelled import probabilities_of
from aspectune.shares.ppi import Array, Unlabelled


class GroupSums:
    """Each array has a line for each group, and those of two axes a column for each label."""

    def __init__(self, group_count: int) -> None:
        self.texts = np.zeros(group_count, int)
        self.known_texts = np.zeros(group_count, int)  # whose true labels are at hand
        self._sums = np.zeros((group_count, 4, 0))

    def add(self, groups: NDArray[np.intp], is_known: NDArray[np.bool_], values: Array) -> None:
        self._sums = np.pad(self._sums, [(0, 0), (0, 0), (0, values.shape[2] - self._sums.shape[2])])
        np.add.at(self.texts, groups, 1)
        np.add.at(self.known_texts, groups, is_known)
        for group in np.unique(groups):
            self._sums[group] += values[groups == group].sum(0)

    def counted(self, group: int) -> Array:
        """How many texts the model has given each label."""
        counts: Array = self._sums[group, 0]
        return counts

    def known(self, group: int) -> Array:
        """How many of the known texts have each label."""
        counts: Array = self._sums[group, 1]
        return counts

    def unlabelled(self, group: int) -> Unlabelled:
        return Unlabelled(int(self.texts[group] - self.known_texts[group]), *self._sums[group, 2:])


class Tally:
    def __init__(self, groupings: Sequence[Grouping], known: Sequence[Document]) -> None:
        """Each `known` text gives its true labels to one copy. Further copies stay, as the sample stands for them."""
        self._groupings, self._known = groupings, defaultdict[str, list[Document]](list)
        for document in known:
            self._known[copy_key(document.text)].append(document)
        self.sums = [GroupSums(len(grouping.numbers)) for grouping in groupings]
        self.indices: dict[Label, int] = {}
        self.of_model: set[Label] = set()  # the labels that it has given or weighed
        self._number(label for document in known for label in labels_of(document))

    def add(self, pairs: Sequence[tuple[Document, Document]]) -> None:
        """Each text with its prediction."""
        probabilities = [probabilities_of(predicted) for _, predicted in pairs]
        self.of_model.update(*probabilities)
        self._number(self.of_model)
        values, is_known = np.zeros((len(pairs), 4, len(self.indices))), np.zeros(len(pairs), bool)
        for row, ((text, predicted), own) in enumerate(zip(pairs, probabilities, strict=True)):
            counted, true, probability, square = values[row]
            counted[self._indices(labels_of(predicted))] = 1
            if copies := self._known.get(copy_key(text.text)):
                is_known[row], true[self._indices(labels_of(copies.pop()))] = True, 1
            else:
                probability[self._indices(own)] = list(own.values())
                square[:] = probability**2
        rows = [text.cells or {} for text, _ in pairs]
        for grouping, sums in zip(self._groupings, self.sums, strict=True):
            sums.add(grouping.numbers_of(rows), is_known, values)

    def _number(self, labels: Iterable[Label]) -> None:
        for label in labels:
            self.indices.setdefault(label, len(self.indices))

    def _indices(self, labels: Iterable[Label]) -> list[int]:
        return [self.indices[label] for label in labels]
