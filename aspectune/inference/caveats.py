"""Warnings for where a score means less than it seems. Each function gives a sentence, or None."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from aspectune.data.document import Document
from aspectune.errors import InputError, listed
from aspectune.tasks.base import CLASSIFIES_GIVEN_ASPECTS, Task

if TYPE_CHECKING:
    from aspectune.inference.predictor import Predictor

_MANY_CUT = 0.1  # of the texts
_ENOUGH_TEXTS = 5  # for one answer to all of them to be no chance


def of_trained_model(
    predictor: "Predictor",
    *,
    train: Sequence[Document],
    dev: Sequence[Document],
    predicted: Sequence[Document],
    tests: Mapping[str, Sequence[Document]],
) -> list[str]:
    """What to know about a model that has just been trained on `train` and has `predicted` the `dev` texts."""
    sentences = [_cut_texts(predictor, train), one_answer(predictor.task, predicted, dev, "dev texts")]
    return [*map(_capitalised, filter(None, sentences)), *of_learnt_texts(predictor, {"dev": dev, **tests})]


def of_learnt_texts(predictor: "Predictor", gold_by_name: Mapping[str, Sequence[Document]]) -> list[str]:
    sentences = {name: trained_texts(predictor, gold) for name, gold in gold_by_name.items()}
    return [f"In {name}, {sentence}" for name, sentence in sentences.items() if sentence]


def _capitalised(sentence: str) -> str:
    return f"{sentence[0].upper()}{sentence[1:]}"


def _cut_texts(predictor: "Predictor", train: Sequence[Document]) -> str | None:
    cut = predictor.count_cut(train)
    if cut < _MANY_CUT * len(train):
        return None
    return (
        f"{cut} of {len(train)} training texts are cut at max_length {predictor.metadata.max_length}, so the model "
        "has learnt their labels from their start alone. Train with a larger max_length, or split the texts."
    )


def one_answer(task: Task, predicted: Sequence[Document], gold: Sequence[Document], texts: str) -> str | None:
    """Warn of a model that says the same of every text."""
    if task.role == CLASSIFIES_GIVEN_ASPECTS:
        predicted = list(map(_only_classified, predicted))
    answers = {
        frozenset(item.label for item in task.annotations.answers(guess, truth))
        for guess, truth in zip(predicted, gold, strict=True)
    }
    truths = {frozenset(item.label for item in task.annotations.items(truth)) for truth in gold}
    if len(answers) > 1 or (len(truths) == 1 and len(gold) < _ENOUGH_TEXTS):
        return None
    (labels,) = answers
    said = listed(sorted(labels)) or "nothing"
    if len(labels) == 1:
        said = f"one class only, {said},"
    return (
        f"the model predicts {said} for all {len(gold)} {texts}, so its score does not show that it tells texts "
        "apart. If they do differ, train longer or on more examples, or set space.class_weights=true."
    )


def _only_classified(document: Document) -> Document:
    return replace(document, opinions=tuple(opinion for opinion in document.opinions or () if opinion.polarity))


def unlearnt_kinds(predictor: "Predictor", gold: Sequence[Document]) -> str | None:
    """Warn where whole opinions cannot match, because the gold says more than the model has learnt to."""
    if predictor.task.role != "opinions":
        return None
    in_gold = {kind for truth in gold for kind in truth.kinds_in_file or ()} - {"relevance"}
    lacking = sorted(in_gold - set(predictor.metadata.schema.kinds))
    if not lacking:
        return None
    return (
        f"the gold has {', '.join(lacking)}, which the model has not learnt. They count as misses, "
        "so go by the scores of the other parts."
    )


def unknown_labels(predictor: "Predictor", gold: Sequence[Document]) -> str | None:
    task, schema = predictor.task, predictor.metadata.schema
    unknown = []
    with suppress(InputError):  # in a chain, the gold need not have this model's kind of label
        labels = {
            label for truth in task.annotations.of_one_file(gold) for label in task.annotations.learnt_labels(truth)
        }
        unknown = [label for label in sorted(labels) if not task.examples.can_predict(label, schema)]
    if not unknown:
        return None
    by_name = " List new categories with --categories FILE." if predictor.reads_names else ""
    return (
        f"labels that are unknown to the model count as misses: {listed(unknown)}. "
        f"It knows {listed(task.examples.known_labels(schema))}. "
        f"Spell them as in training, or leave them out with --drop.{by_name}"
    )


def trained_texts(predictor: "Predictor", gold: Sequence[Document]) -> str | None:
    seen = predictor.learnt_among(gold)
    if not seen:
        return None
    return (
        f"the model has trained on {len(seen)} of these {len(gold)} texts, "
        f"such as {Path(seen[0].location).name}, which flatters its score. Evaluate it on texts that it has not seen."
    )
