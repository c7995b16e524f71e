"""A language model's answer as a document. Not every server holds its model to the schema, so all is checked."""

import json
from collections.abc import Iterable
from typing import Any, Literal

from aspectune.data.document import NO_CATEGORY, Document, Opinion
from aspectune.data.origin import Origin
from aspectune.data.spans import NO_SPAN, locate
from aspectune.data.spelling import folded
from aspectune.labelling.guideline import Guideline

Fault = Literal["broken JSON", "an unknown category", "an unknown polarity", "a target that is not in the text"]


class BadAnswer(ValueError):
    def __init__(self, fault: Fault, value: object = None) -> None:
        super().__init__(fault if value is None else f"{fault}, {json.dumps(value, ensure_ascii=False)}")
        self.fault = fault


def read_answer(answer: str, document: Document, guideline: Guideline) -> Document:
    """The document with the answer's labels. Raises `BadAnswer` unless all of it is sound."""
    try:
        whole = json.loads(answer)
    except (ValueError, RecursionError):
        raise BadAnswer("broken JSON") from None
    relevant = _field(whole, "relevant", bool) if guideline.has_relevance else None
    polarity = _name(whole, "polarity", guideline.text_polarities, "an unknown polarity")
    opinions = None
    if guideline.has_opinions:
        opinions = () if relevant is False else _opinions(_field(whole, "opinions", list), document.text, guideline)
    return Document(document.id, document.text, relevant, polarity, opinions, document.group)


def _opinions(items: list[Any], text: str, guideline: Guideline) -> tuple[Opinion, ...]:
    opinions: dict[tuple[str, str | None, str], Opinion] = {}  # a repeated one counts once
    for item in items:
        category = _name(item, "category", guideline.categories, "an unknown category") or NO_CATEGORY
        polarity = _name(item, "polarity", guideline.polarities, "an unknown polarity")
        target = (_field(item, "target", str | None) or "").strip() if guideline.has_targets else ""
        taken = {opinion.start for opinion in opinions.values() if opinion.category == category}
        span = locate(Origin("answer"), 1, text, target, taken) if target else NO_SPAN
        if span == NO_SPAN and (target or category == NO_CATEGORY):
            raise BadAnswer("a target that is not in the text", target)
        opinions.setdefault((category, polarity, folded(target)), Opinion(category, polarity, *span))
    return tuple(opinions.values())


def _field(item: object, key: str, kind: Any) -> Any:
    if not isinstance(item, dict) or key not in item or not isinstance(item[key], kind):
        raise BadAnswer("broken JSON")
    return item[key]


def _name(item: object, key: str, known: Iterable[str], fault: Fault) -> str | None:
    """In the user's spelling. None if no such label is asked for."""
    spellings = {folded(name): name for name in known}
    if not spellings:
        return None
    name = _field(item, key, str)
    if folded(name) not in spellings:
        raise BadAnswer(fault, name)
    return spellings[folded(name)]
