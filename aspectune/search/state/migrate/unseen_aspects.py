"""How a sweep with `data.unseen_aspects` made dev a test of categories that training never saw."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from aspectune.data.document import Document, categories_in
from aspectune.planning.training_data import TrainingData


def with_categories_held_out(data: TrainingData) -> TrainingData:
    """Every third of dev's categories by frequency is left out of train, and dev keeps only those."""
    counts = Counter(category for document in data.train for category in categories_in([document]))
    held_out = sorted(categories_in(data.dev), key=lambda category: (-counts[category], category))[1::3]
    train = data.task.select(_only_about(data.train, counts.keys() - set(held_out)), "train")
    return replace(
        data,
        train=train,
        dev=data.task.select(_only_about(data.dev, held_out), "dev"),
        schema=data.task.examples.schema(train, data.schema.phrases),
        with_all_categories=data.labelled,
    )


def _only_about(documents: Sequence[Document], categories: Collection[str]) -> list[Document]:
    return [
        replace(document, opinions=tuple(o for o in document.opinions or () if o.category in categories))
        for document in documents
    ]
