"""The scores of whole opinions, and of each of their parts that the gold has."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from aspectune.data.document import Document, LabelKind
from aspectune.tasks.base import Scorer
from aspectune.tasks.metrics import Item, Metrics
from aspectune.tasks.opinions.annotations import only_of_kinds
from aspectune.tasks.opinions.decoder import GivenAspectDecoder
from aspectune.tasks.opinions.kinds import has_gold, kinds_of
from aspectune.tasks.pair_polarity import PAIR_POLARITY
from aspectune.tasks.values import LabelSchema, Output

SCORES_OF_PARTS = {
    "f1_aspect": "categories",
    "f1_aspect_polarity": "categories with polarity",
    "f1_span": "spans",
    "f1_labelled_span": "labelled spans",
    "accuracy": "polarity of given aspects",
    "accuracy_text": "polarity of the text",
    "accuracy_relevance": "relevance",
}
"""What each score beside F1 is of, in words."""

_KINDS_OF_PARTS: dict[str, frozenset[LabelKind]] = {
    "f1_aspect": frozenset({"categories"}),
    "f1_aspect_polarity": frozenset({"categories", "polarities"}),
    "f1_span": frozenset({"spans"}),
}


class OpinionScorer(Scorer):
    objectives = ("f1", "f1_macro", *SCORES_OF_PARTS)

    def objectives_on(self, gold: Sequence[Document]) -> tuple[str, ...]:
        names = {*self.score(gold, gold), *(["accuracy"] if len(_polarities_in(gold)) > 1 else [])}
        return tuple(name for name in self.objectives if name in names)

    def score(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        pairs = list(zip(predicted, gold, strict=True))
        metrics = super().score(predicted, gold)
        for name, kinds in _KINDS_OF_PARTS.items():
            scored = [(guess, truth) for guess, truth in pairs if all(has_gold(kind, truth) for kind in kinds)]
            if scored:
                metrics[name] = _f1([self._items(guess, only_of_kinds(truth, kinds)) for guess, truth in scored])
        with_spans = [(guess, truth) for guess, truth in pairs if has_gold("spans", truth)]
        if with_spans:
            metrics["f1_labelled_span"] = _f1([self._labelled_spans(guess, truth) for guess, truth in with_spans])
        with_relevance = [pair for pair in pairs if pair[1].relevant is not None and "relevance" in kinds_of(pair[1])]
        if with_relevance:  # a model that knows no relevance takes every text for relevant
            is_right = [(guess.relevant is not False) == truth.relevant for guess, truth in with_relevance]
            metrics["accuracy_relevance"] = fmean(is_right)
        if any(truth.polarity for truth in gold):
            metrics["accuracy_text"] = fmean(
                guess.polarity == truth.polarity for guess, truth in pairs if truth.polarity
            )
        return metrics

    def _items(self, guess: Document, truth: Document) -> tuple[set[Item], set[Item]]:
        return self.annotations.answers(guess, truth), self.annotations.items(truth)

    def _labelled_spans(self, guess: Document, truth: Document) -> tuple[set[Item], set[Item]]:
        answers, wanted = self._items(guess, truth)
        return {item for item in answers if item.end}, {item for item in wanted if item.end}

    def score_raw_outputs(self, outputs: Sequence[Output], gold: Sequence[Document], schema: LabelSchema) -> Metrics:
        """The accuracy of the polarity on every gold opinion, also on those that the model does not find.

        Where there is only one polarity, no answer could be wrong, and there is no such score.
        """
        if len({*schema.labels, *_polarities_in(gold)}) < 2:
            return {}
        is_right = []
        for document, output in zip(gold, outputs, strict=True):
            question = with_known_polarities(document)
            if question:
                classified = GivenAspectDecoder().decode(question, output, schema)
                pairs = zip(classified.opinions or (), question.opinions or (), strict=True)
                is_right += [guess.polarity == truth.polarity for guess, truth in pairs]
        return {"accuracy": fmean(is_right)} if is_right else {}


class GivenAspectScorer(Scorer):
    """Scores as `pair-polarity` does. An aspect that got no polarity is a miss."""

    def score(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        classified = [with_known_polarities(document) or replace(document, opinions=()) for document in predicted]
        return PAIR_POLARITY.scorer.score(classified, gold)


def with_known_polarities(document: Document) -> Document | None:
    """A relevant document with only those opinions that have a polarity, or None if there are none."""
    opinions = tuple(opinion for opinion in document.opinions or () if opinion.polarity)
    return replace(document, opinions=opinions) if opinions and document.relevant is not False else None


def _polarities_in(gold: Sequence[Document]) -> set[str | None]:
    questions = filter(None, map(with_known_polarities, gold))
    return {opinion.polarity for question in questions for opinion in question.opinions or ()}


def _f1(predicted_and_gold: Sequence[tuple[set[Item], set[Item]]]) -> float:
    right = sum(len(predicted & gold) for predicted, gold in predicted_and_gold)
    return 2 * right / (sum(len(predicted) + len(gold) for predicted, gold in predicted_and_gold) or 1)
