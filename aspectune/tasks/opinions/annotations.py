"""Whole opinions, with as much of each as the gold has."""

from collections.abc import Sequence
from dataclasses import replace

from aspectune.data.document import NO_CATEGORY, Document, LabelKind, Opinion
from aspectune.data.spelling import names_in
from aspectune.tasks.base import Annotations
from aspectune.tasks.metrics import Item
from aspectune.tasks.opinions.kinds import kinds_in, kinds_of, without_copied_labels
from aspectune.tasks.spans import faults_of_spans


class WholeOpinions(Annotations):
    """In a file without opinions, the text's polarity counts instead, or else its relevance."""

    needs = "an opinion with a category or a span, a polarity, or a relevance label"

    def takes_part(self, document: Document) -> bool:
        return True

    def of_one_file(self, documents: Sequence[Document]) -> list[Document]:
        documents = list(map(without_lost_terms, without_copied_labels(documents)))
        kinds = kinds_in(documents)
        return [replace(document, kinds_in_file=kinds) for document in documents]

    def items(self, document: Document) -> set[Item]:
        if not _has_opinions_in_file(document):
            return _text_label(document, document)
        return set() if document.relevant is False else set(map(_item, document.opinions or ()))

    def answers(self, predicted: Document, gold: Document) -> set[Item]:
        if not _has_opinions_in_file(gold):
            return _text_label(predicted, gold) if _text_label(gold, gold) else set()
        if gold.relevant is False:
            return set()
        comparable = (part for opinion in predicted.opinions or () for part in _parts_that_gold_has(opinion, gold))
        return {_item(_matched_despite_blanks(part, gold)) for part in comparable}

    def learnt_labels(self, document: Document) -> list[str]:
        return sorted(name for name in names_in([document]) if name != NO_CATEGORY)

    def unlearnable(self, document: Document) -> set[str]:
        spans = {(opinion.start or 0, opinion.end) for opinion in document.opinions or () if opinion.end}
        return faults_of_spans(sorted(spans))


def only_of_kinds(gold: Document, kinds: frozenset[LabelKind]) -> Document:
    """The gold as if its file had only these kinds of label."""
    reduced = replace(gold, kinds_in_file=kinds)
    parts = [part for opinion in gold.opinions or () for part in _parts_that_gold_has(opinion, reduced)]
    return replace(reduced, opinions=tuple(parts))


def without_lost_terms(document: Document) -> Document:
    """Leave out the opinions that have neither a category nor a span, since no prediction could match them.

    A term becomes such an opinion when it is not found in its text.
    """
    opinions = document.opinions and [o for o in document.opinions if o.end or o.category != NO_CATEGORY]
    return replace(document, opinions=None if opinions is None else tuple(opinions))


def _has_opinions_in_file(document: Document) -> bool:
    return not kinds_of(document).isdisjoint({"categories", "spans"})


def _item(opinion: Opinion) -> Item:
    label = f"{opinion.category}:{opinion.polarity}" if opinion.polarity else opinion.category
    return Item(label, opinion.start or 0, opinion.end or 0)


def _text_label(document: Document, gold: Document) -> set[Item]:
    if "text polarity" in kinds_of(gold):
        return {Item(document.polarity)} if document.polarity else set()
    if "relevance" in kinds_of(gold) and document.relevant is not None:
        return {Item("relevant" if document.relevant else "irrelevant")}
    return set()


def _parts_that_gold_has(opinion: Opinion, gold: Document) -> list[Opinion]:
    """A predicted opinion in the gold's terms. Where those keep categories and spans apart, it may become two."""
    kinds = kinds_of(gold)
    if "polarities" not in kinds:
        opinion = replace(opinion, polarity=None)
    if "categories of spans" in kinds:
        return [opinion]
    parts = []
    if "categories" in kinds and opinion.category != NO_CATEGORY:
        parts.append(replace(opinion, start=None, end=None))
    if "spans" in kinds and opinion.end:
        parts.append(replace(opinion, category=NO_CATEGORY))
    return parts


def _matched_despite_blanks(opinion: Opinion, gold: Document) -> Opinion:
    """Let a prediction match a gold opinion whose category or polarity was left blank.

    Returns that gold opinion if the two agree in everything else, and otherwise the prediction itself.
    """
    agreeing = [
        truth
        for truth in gold.opinions or ()
        if (truth.start, truth.end) == (opinion.start, opinion.end)
        and truth.category in (opinion.category, NO_CATEGORY)
        and truth.polarity in (opinion.polarity, None)
    ]
    is_exact = _item(opinion) in map(_item, agreeing)
    return agreeing[0] if agreeing and not is_exact else opinion
