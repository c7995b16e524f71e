"""Making dev a test of categories that training never saw."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from aspectune.data.document import Document, categories_in
from aspectune.errors import InputError

_EVERY = 3


def categories_to_hold_out(train: Sequence[Document], dev: Sequence[Document]) -> list[str]:
    """Every third of dev's categories by frequency, so that common and rare ones lie on both sides."""
    counts = Counter(category for document in train for category in sorted(categories_in([document])))
    commonest_first = sorted(categories_in(dev), key=lambda category: (-counts[category], category))
    if len(commonest_first) < _EVERY:
        raise InputError(
            f"data.unseen_aspects: dev has {len(commonest_first)} categories, and holding some out takes {_EVERY}. "
            "Add labelled data with more."
        )
    return commonest_first[1::_EVERY]


def only_about(documents: Sequence[Document], categories: Collection[str]) -> list[Document]:
    return [
        replace(document, opinions=tuple(o for o in document.opinions or () if o.category in categories))
        for document in documents
    ]
