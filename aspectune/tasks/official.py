"""The shared tasks' own scoring rules, each under its own name."""

from collections.abc import Callable, Sequence

from aspectune.data.document import Document, Opinion
from aspectune.tasks.aspects import Aspects
from aspectune.tasks.base import Task
from aspectune.tasks.metrics import Item, Metrics, score_items
from aspectune.tasks.pairs import PairPolarity

Span = tuple[int, int]


def germeval(task: Task, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
    """TP / (TP + FP + FN), over the documents that have a gold opinion."""
    pairs = [(guess, truth) for guess, truth in zip(predicted, gold, strict=True) if truth.opinions]
    if task.role == "aspects":
        sets = [(task.items(guess), task.items(truth)) for guess, truth in pairs]
        return {"germeval": sum(len(a & b) for a, b in sets) / (sum(len(a | b) for a, b in sets) or 1)}
    if task.role != "spans":
        return {}
    total = sum(len(guess.opinions or ()) + len(truth.opinions or ()) for guess, truth in pairs)
    matches = {
        name: sum(_matches(guess, truth, is_near) for guess, truth in pairs)
        for name, is_near in (("germeval", _is_equal), ("germeval_overlap", _is_within_a_word))
    }
    return {name: count / (total - count or 1) for name, count in matches.items()}


def _span(opinion: Opinion) -> Span:
    return opinion.start or 0, opinion.end or 0


def _matches(guess: Document, truth: Document, is_near: Callable[[str, Span, Span], bool]) -> int:
    """Each gold opinion takes the first free guess on its category."""
    free = list(guess.opinions or ())
    for wanted in truth.opinions or ():
        for found in free:
            if found.category == wanted.category and is_near(truth.text, _span(wanted), _span(found)):
                free.remove(found)
                break
    return len(guess.opinions or ()) - len(free)


def _is_equal(text: str, wanted: Span, found: Span) -> bool:
    return wanted == found


def _is_within_a_word(text: str, wanted: Span, found: Span) -> bool:
    return all(_may_move(text, offset, to) for offset, to in zip(wanted, found, strict=True))


def _may_move(text: str, offset: int, to: int) -> bool:
    before, after = text[:offset].strip(), text[offset:].strip()
    back = len(before.rpartition(" ")[2]) + 1 if " " in text[:offset] else 0
    return offset - back <= to and (" " not in after or to <= offset + after.index(" ") + 1)


def semeval(task: Task, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
    """The slots that the task answers, each with the number of gold annotations that it counts."""
    slots: dict[int, Metrics] = {}
    if task.role in ("aspects", "spans"):
        slots[1] = Aspects().score(predicted, gold)
    if task.role == "spans":
        slots[2] = score_items([_offsets(document) for document in predicted], [_offsets(d) for d in gold])
    if isinstance(task, PairPolarity):
        slots[3] = task.score(predicted, gold)
    scores = {}
    for slot, metrics in slots.items():
        scores[f"semeval_slot{slot}"] = metrics.get("accuracy", metrics["f1"])
        scores[f"semeval_slot{slot}_gold"] = sum(row["support"] for row in metrics["per_label"].values())
    return scores


def _offsets(document: Document) -> set[Item]:
    return {Item("target", *_span(opinion)) for opinion in document.opinions or () if opinion.end}


RULES = {"germeval": germeval, "semeval": semeval}
