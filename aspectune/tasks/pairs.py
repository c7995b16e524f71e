"""A label for a text paired with an aspect's phrase: `pair-aspect`, `pair-polarity` and `pair-combined`."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from aspectune.data.document import NO_CATEGORY, Document, Opinion, categories_in
from aspectune.tasks.aspects import SEMEVAL_RECIPE, AspectPolarity, Aspects
from aspectune.tasks.base import Example, Kind, Output, Role, Scheme, Task, pair_label, split_pair
from aspectune.tasks.metrics import Item, Metrics

_UNRELATED = 0


def phrase_of(category: str) -> str:
    """`FOOD#STYLE_OPTIONS` is "food, style options"."""
    return (category.lower() if category.isupper() else category).replace("#", ", ").replace("_", " ")


def _phrase(category: str, scheme: Scheme) -> str:
    return scheme.phrases.get(category) or phrase_of(category)


def _polarities(document: Document, opinions: Iterable[Opinion]) -> list[str]:
    return [split_pair(pair_label(document, opinion))[1] for opinion in opinions]


def _clashes(document: Document) -> set[str]:
    labels = {(o.category, o.polarity) for o in document.opinions or () if o.category != NO_CATEGORY}
    clashes = len(labels) > len(categories_in([document]))
    return {"several polarities for one category, of which a pair gets one"} if clashes else set()


class PairAspect(Aspects):
    name = "pair-aspect"
    kind: Kind = "label"
    options: tuple[str, ...] = ("pooling", "threshold", "undersample")
    recipe: ClassVar[dict[str, Any]] = SEMEVAL_RECIPE
    unrelated = (_UNRELATED,)
    is_paired = True

    def scheme(self, train: Sequence[Document], phrases: Mapping[str, str]) -> Scheme:
        return Scheme(("unrelated", "related"), categories=tuple(sorted(categories_in(train))), phrases=dict(phrases))

    def asking(self, scheme: Scheme, categories: Collection[str]) -> Scheme:
        """Data whose categories are mostly new is another domain, where the old ones have no place.

        Otherwise all the old ones are asked: leaving out those that the gold lacks would hide false alarms.
        """
        new = set(categories) - set(scheme.categories)
        asked = categories if 2 * len(new) > len(categories) else {*scheme.categories, *new}
        return replace(scheme, categories=tuple(sorted(asked)))

    def can_predict(self, label: str, scheme: Scheme) -> bool:
        return True  # it is asked about new categories by their phrases

    def example(self, document: Document, scheme: Scheme) -> Example:
        return Example(document.text, phrases=[_phrase(category, scheme) for category in scheme.categories])

    def target(self, document: Document, scheme: Scheme) -> list[int]:
        present = categories_in([document])
        return [int(category in present) for category in scheme.categories]

    def candidates(self, output: Output, scheme: Scheme) -> list[tuple[str, float]]:
        return list(zip(scheme.categories, output.probabilities[:, 1:].sum(1).tolist(), strict=True))


class PairCombined(PairAspect, AspectPolarity):
    name = "pair-combined"
    options = (*PairAspect.options, "oversample")
    objectives = ("f1", "f1_macro", "f1_aspect", "accuracy")

    def scheme(self, train: Sequence[Document], phrases: Mapping[str, str]) -> Scheme:
        polarities = sorted({split_pair(label)[1] for label in self.labels(train)})
        return replace(super().scheme(train, phrases), labels=("", *polarities))  # no polarity is named ""

    def can_predict(self, label: str, scheme: Scheme) -> bool:
        return split_pair(label)[1] in scheme.labels

    def target(self, document: Document, scheme: Scheme) -> list[int]:
        """A pair has one label, so of a category's polarities the commonest is learnt. The gold keeps them all."""
        classes = dict.fromkeys(scheme.categories, _UNRELATED)
        for category in categories_in([document]):
            polarities = _polarities(document, (o for o in document.opinions or () if o.category == category))
            classes[category] = scheme.labels.index(Counter(polarities).most_common(1)[0][0])
        return list(classes.values())

    def beyond(self, document: Document) -> set[str]:
        return _clashes(document)

    def _likeliest(self, output: Output, scheme: Scheme) -> dict[str, str]:
        """Each category's polarity, supposing that it is related."""
        best = output.probabilities[:, 1:].argmax(1)
        return {category: scheme.labels[1 + n] for category, n in zip(scheme.categories, best, strict=True)}

    def candidates(self, output: Output, scheme: Scheme) -> list[tuple[str, float]]:
        polarity = self._likeliest(output, scheme)
        return [(f"{category}:{polarity[category]}", p) for category, p in super().candidates(output, scheme)]

    def score(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        return {**super().score(predicted, gold), "f1_aspect": Aspects().score(predicted, gold)["f1"]}

    def judge(self, gold: Sequence[Document], outputs: Sequence[Output], scheme: Scheme) -> Metrics:
        """The polarity is judged on every gold opinion, also on those that the model calls unrelated."""
        answers = [
            replace(document, opinions=tuple(Opinion(*pair) for pair in self._likeliest(output, scheme).items()))
            for document, output in zip(gold, outputs, strict=True)
        ]
        named = [replace(d, opinions=tuple(o for o in d.opinions or () if o.category != NO_CATEGORY)) for d in gold]
        return {**super().judge(gold, outputs, scheme), "accuracy": PairPolarity().score(answers, named)["accuracy"]}


class PairPolarity(Task):
    """Its input is a document's opinions without their polarities. Each is an example, and is scored."""

    name = "pair-polarity"
    kind: Kind = "label"
    role: Role = "polarities of given aspects"
    needs = "an opinion with a polarity"
    options = ("pooling", "oversample")
    objectives = ("f1", "f1_macro", "f1_weighted", "accuracy")
    recipe: ClassVar[dict[str, Any]] = SEMEVAL_RECIPE
    is_paired = True

    def takes_part(self, document: Document) -> bool:
        return document.relevant is not False and bool(document.opinions)

    def items(self, document: Document) -> set[Item]:
        return {Item(polarity, n) for n, polarity in enumerate(_polarities(document, document.opinions or ()))}

    def scheme(self, train: Sequence[Document], phrases: Mapping[str, str]) -> Scheme:
        return Scheme(self.labels(train), categories=tuple(sorted(categories_in(train))), phrases=dict(phrases))

    def example(self, document: Document, scheme: Scheme) -> Example:
        """A term without a category is its own phrase."""
        phrases = [
            document.text[o.start : o.end] if o.category == NO_CATEGORY else _phrase(o.category, scheme)
            for o in document.opinions or ()
        ]
        return Example(document.text, phrases=phrases)

    def target(self, document: Document, scheme: Scheme) -> list[int]:
        return [scheme.labels.index(polarity) for polarity in _polarities(document, document.opinions or ())]

    def annotate(self, document: Document, output: Output, scheme: Scheme) -> Document:
        opinions = tuple(
            replace(opinion, polarity=scheme.labels[line.argmax()], confidence=round(float(line.max()), 4))
            for opinion, line in zip(document.opinions or (), output.probabilities, strict=True)
        )
        return Document(document.id, document.text, opinions=opinions)

    def beyond(self, document: Document) -> set[str]:
        return _clashes(document)

    def score(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        metrics = super().score(predicted, gold)
        rows = metrics["per_label"].values()
        weighted = sum(row["f1"] * row["support"] for row in rows) / (sum(row["support"] for row in rows) or 1)
        return {**metrics, "accuracy": metrics["recall"], "f1_weighted": weighted}

    def answers(self, guess: Document, truth: Document) -> set[Item]:
        """For each gold opinion, the polarity guessed for its category: on its span if there is a choice, in order."""
        answers, turns = set(), Counter[tuple[object, ...]]()
        for number, wanted in enumerate(truth.opinions or ()):
            place = (wanted.category, wanted.start, wanted.end)
            exact = [o for o in guess.opinions or () if (o.category, o.start, o.end) == place]
            if found := exact or [o for o in guess.opinions or () if o.category == wanted.category]:
                key = place if exact else place[:1]
                answers.add(Item(_polarities(guess, found)[min(turns[key], len(found) - 1)], number))
                turns[key] += 1
        return answers
