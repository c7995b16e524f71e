"""The shared tasks' own scoring rules, each under its own name."""

from collections.abc import Callable, Sequence

from aspectune.data.document import Document, LabelKind, Opinion
from aspectune.tasks.base import CLASSIFIES_GIVEN_ASPECTS, Task
from aspectune.tasks.label_sets import ASPECT_POLARITY, ASPECTS
from aspectune.tasks.metrics import PER_LABEL, Item, Metrics, score_items
from aspectune.tasks.opinions.kinds import has_gold
from aspectune.tasks.spans import TARGETS

_Span = tuple[int, int]
_SpansMatch = Callable[[str, _Span, _Span], bool]  # given the text, the gold span and the predicted one


def germeval(task: Task, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
    """GermEval's score: TP / (TP + FP + FN), over the documents that have a gold opinion."""
    if task.role == "opinions":
        return _germeval_for_opinions(predicted, gold)
    pairs = [(guess, truth) for guess, truth in zip(predicted, gold, strict=True) if truth.opinions]
    if task.role == "aspects":
        sets = [(task.annotations.items(guess), task.annotations.items(truth)) for guess, truth in pairs]
        right = sum(len(guesses & truths) for guesses, truths in sets)
        return {"germeval": right / (sum(len(guesses | truths) for guesses, truths in sets) or 1)}
    if task.role != "spans":
        return {}
    total = sum(len(guess.opinions or ()) + len(truth.opinions or ()) for guess, truth in pairs)
    scores = {}
    for name, spans_match in (("germeval", _are_equal), ("germeval_overlap", _are_within_a_word)):
        right = sum(_count_matches(guess, truth, spans_match) for guess, truth in pairs)
        scores[name] = right / (total - right or 1)
    return scores


def _germeval_for_opinions(predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
    """The scores of subtasks C1, C2 and D, as far as the gold has their labels."""
    scores = {}
    if with_categories := _with_gold("categories", predicted, gold):
        guesses, truths = with_categories
        scores["germeval_aspect"] = germeval(ASPECTS, guesses, truths)["germeval"]
        if all(opinion.polarity for document in (*guesses, *truths) for opinion in document.opinions or ()):
            scores["germeval_aspect_polarity"] = germeval(ASPECT_POLARITY, guesses, truths)["germeval"]
    if with_targets := _with_gold("categories of spans", predicted, gold):
        scores |= germeval(TARGETS, *with_targets)
    return scores


def _with_gold(
    kind: LabelKind, predicted: Sequence[Document], gold: Sequence[Document]
) -> tuple[list[Document], list[Document]] | None:
    """The predicted and the gold documents where the gold has this kind of label, or None if it nowhere has."""
    numbers = [number for number, truth in enumerate(gold) if has_gold(kind, truth)]
    return ([predicted[number] for number in numbers], [gold[number] for number in numbers]) if numbers else None


def _span(opinion: Opinion) -> _Span:
    return opinion.start or 0, opinion.end or 0


def _count_matches(guess: Document, truth: Document, spans_match: _SpansMatch) -> int:
    """Count the gold opinions that are found. Each takes the first free guess on its category."""
    free = list(guess.opinions or ())
    for wanted in truth.opinions or ():
        for opinion in free:
            if opinion.category == wanted.category and spans_match(truth.text, _span(wanted), _span(opinion)):
                free.remove(opinion)
                break
    return len(guess.opinions or ()) - len(free)


def _are_equal(text: str, gold: _Span, predicted: _Span) -> bool:
    return gold == predicted


def _are_within_a_word(text: str, gold: _Span, predicted: _Span) -> bool:
    return all(_may_move(text, offset, to) for offset, to in zip(gold, predicted, strict=True))


def _may_move(text: str, offset: int, to: int) -> bool:
    """Whether `to` lies within a space-separated word and one character of `offset`."""
    before, after = text[:offset].strip(), text[offset:].strip()
    earliest = offset - len(before.rpartition(" ")[2]) - 1 if " " in text[:offset] else offset
    return earliest <= to and (" " not in after or to <= offset + after.index(" ") + 1)


def semeval(task: Task, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
    """SemEval's slots that the task answers, each with the number of gold annotations that it counts."""
    if task.role == "opinions":
        with_spans, with_categories = _with_gold("spans", predicted, gold), _with_gold("categories", predicted, gold)
        of_spans = semeval(TARGETS, *with_spans) if with_spans else {}
        slot_2 = {name: value for name, value in of_spans.items() if name.startswith("semeval_slot2")}
        return (semeval(ASPECTS, *with_categories) if with_categories else {}) | slot_2
    slots: dict[int, Metrics] = {}
    if task.role in ("aspects", "spans"):
        slots[1] = ASPECTS.scorer.score(predicted, gold)
    if task.role == "spans":
        slots[2] = score_items(list(map(_unlabelled_spans, predicted)), list(map(_unlabelled_spans, gold)))
    if task.role == CLASSIFIES_GIVEN_ASPECTS:
        slots[3] = task.scorer.score(predicted, gold)
    scores = {}
    for slot, metrics in slots.items():
        scores[f"semeval_slot{slot}"] = metrics.get("accuracy", metrics["f1"])
        scores[f"semeval_slot{slot}_gold"] = sum(row["support"] for row in metrics[PER_LABEL].values())
    return scores


def _unlabelled_spans(document: Document) -> set[Item]:
    return {Item("target", *_span(opinion)) for opinion in document.opinions or () if opinion.end}


RULES = {"germeval": germeval, "semeval": semeval}
