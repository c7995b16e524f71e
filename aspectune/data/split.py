"""Holding a dev set out of the training documents."""

import math
import random
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from aspectune.data.copies import copy_key
from aspectune.data.document import Document
from aspectune.errors import InputError

DEV_SHARE = 0.15
FOLDS = 4
NO_FOLD = -1  # of a document that is never held out
DEV_FOLD = -2  # dev, where it is the first fold of a race
SHARE_OF_A_FOLD = 1 / (FOLDS + 1)  # for such a dev set, so that it is as large as each fold of train


def hold_out(
    documents: Sequence[Document], learnt: Collection[int] = (), share: float = DEV_SHARE
) -> tuple[list[Document], list[Document]]:
    """Split into train and dev, keeping whole reviews, and copies of one text, on one side.

    The split does not follow the sweep's seed, so every sweep on a file is scored on the same dev set.
    `learnt` has the indices of texts that the model knows already. They stay in train, as do half of the others.
    """
    groups = group_numbers(documents)
    sizes = Counter(groups)
    if len(sizes) < 2:
        raise InputError(
            f"{documents[0].location}: the training data is a single review, or all its reviews share a text, "
            "so no dev set can be held out. Add documents, remove the shared text, or name a file with --dev."
        )
    largest_allowed = max(2 * share * len(documents), min(sizes.values()))  # as common sentences may tie many
    new = sizes.keys() - {groups[index] for index in learnt}
    dev_groups = [group for group in shuffled_numbers(len(sizes)) if group in new and sizes[group] <= largest_allowed]
    return split_by_groups(documents, groups, dev_groups[: math.ceil(min(share * len(sizes), len(new) / 2))])


def shuffled_numbers(count: int) -> list[int]:
    import numpy as np  # slow to import

    numbers: list[int] = np.random.RandomState(0).permutation(count).tolist()  # the migration needs this generator
    return numbers


def split_by_groups(
    documents: Sequence[Document], groups: Sequence[int], dev_groups: Iterable[int]
) -> tuple[list[Document], list[Document]]:
    in_dev = set(dev_groups)
    train = [document for document, group in zip(documents, groups, strict=True) if group not in in_dev]
    return train, [document for document, group in zip(documents, groups, strict=True) if group in in_dev]


def folds_of(documents: Sequence[Document], learnt: Collection[int]) -> list[int]:
    """Each document's fold. Those with an index in `learnt` have none, and nor have the others of their groups."""
    groups = group_numbers(documents)
    known = {groups[index] for index in learnt}
    folds = iter(fold_numbers([group for group in groups if group not in known]))
    return [NO_FOLD if group in known else next(folds) for group in groups]


def fold_numbers(groups: Sequence[int], count: int = FOLDS) -> list[int]:
    """Each document's fold, from its group. The folds are about equal in size; few groups make fewer of them."""
    sizes, fold_of_group, fold_sizes = Counter(groups), {}, [0] * count
    for group in random.Random(0).sample(sorted(sizes), len(sizes)):
        fold_of_group[group] = fold_sizes.index(min(fold_sizes))
        fold_sizes[fold_of_group[group]] += sizes[group]
    return [fold_of_group[group] for group in groups]


def group_numbers(documents: Sequence[Document]) -> list[int]:
    """A number per document, from 0. Those of one `group` share it, and so do copies of one text."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    tied = DisjointSet(range(len(documents)))
    first_with: dict[tuple[str, str], int] = {}
    for index, document in enumerate(documents):
        for kind, key in (("group", document.group), ("text", copy_key(document.text))):
            if key:
                tied.merge(index, first_with.setdefault((kind, key), index))
    numbers: dict[int, int] = {}
    return [numbers.setdefault(tied[index], len(numbers)) for index in range(len(documents))]
