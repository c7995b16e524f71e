"""Which kinds of label a file has. A kind that it lacks is neither learnt from its documents nor scored on them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from aspectune.data.document import NO_CATEGORY, Document, LabelKind, Opinion

_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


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
        "polarities of categories": any(opinion.polarity for opinion in with_category),
        "polarities of spans": any(opinion.polarity and opinion.end for opinion in opinions),
    }
    return frozenset(kind for kind in is_present if is_present[kind])


def without_copied_labels(documents: Sequence[Document]) -> list[Document]:
    """The documents of one file, with each label once. A table gives some twice, so that they serve two tasks.

    A row for each opinion gives a text the polarity that its opinions share. A lone column of the user's own names is
    both polarity and category. Here numbers, such as stars, are taken for the first, and words for the second.
    But where some text has a polarity and no opinion, the texts' polarity is a label of its own, and stays.
    """
    with_both = [document for document in documents if document.polarity and document.opinions]
    if not with_both:
        return list(documents)
    is_lone_column = all(document.opinions == (Opinion(document.polarity or ""),) for document in with_both)
    has_polarity_alone = any(document.polarity and not document.opinions for document in documents)
    are_numbers = all(_NUMBER.fullmatch(document.polarity or "") for document in with_both)
    if is_lone_column and (are_numbers or has_polarity_alone):
        return [replace(document, opinions=None) for document in documents]
    is_shared = all(
        {opinion.polarity for opinion in document.opinions or ()} == {document.polarity} for document in with_both
    )
    if (is_lone_column or is_shared) and not has_polarity_alone:
        return [replace(document, polarity=None) for document in documents]
    return list(documents)


def kinds_of(document: Document) -> frozenset[LabelKind]:
    """The kinds that the document's file has. For a document on its own, those that it has itself."""
    return kinds_in([document]) if document.kinds_in_file is None else document.kinds_in_file


def has_gold(kind: LabelKind, document: Document) -> bool:
    """Whether the document's opinions are known in this respect. Those of an irrelevant document never are."""
    return document.relevant is not False and kind in kinds_of(document)
