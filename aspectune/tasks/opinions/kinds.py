"""Which kinds of label a file has. A kind that it lacks is neither learnt from its documents nor scored on them."""

from collections.abc import Sequence

from aspectune.data.document import NO_CATEGORY, Document, LabelKind


def kinds_in(documents: Sequence[Document]) -> frozenset[LabelKind]:
    opinions = [opinion for document in documents for opinion in document.opinions or ()]
    with_category = [opinion for opinion in opinions if opinion.category != NO_CATEGORY]
    is_present: dict[LabelKind, bool] = {
        "relevance": any(document.relevant is False for document in documents),
        "text polarity": any(document.polarity for document in documents),
        "categories": bool(with_category),
        "polarities": any(opinion.polarity for opinion in opinions),
        "spans": any(opinion.end for opinion in opinions),
        "categories of spans": any(opinion.end for opinion in with_category),
    }
    return frozenset(kind for kind in is_present if is_present[kind])


def kinds_of(document: Document) -> frozenset[LabelKind]:
    """The kinds that the document's file has. For a document on its own, those that it has itself."""
    return kinds_in([document]) if document.kinds_in_file is None else document.kinds_in_file


def has_gold(kind: LabelKind, document: Document) -> bool:
    """Whether the document's opinions are known in this respect. Those of an irrelevant document never are."""
    return document.relevant is not False and kind in kinds_of(document)
