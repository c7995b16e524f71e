"""The commonest targets of each label, and a few texts that show it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from aspectune.data.copies import copy_key
from aspectune.data.document import Document, Label, Opinion

_QUOTES = 3
_GOOD_LENGTHS = range(30, 240)
_CONTEXT = 120  # characters on each side of a target


class Quote(NamedTuple):
    before: str
    target: str
    after: str


class Examples:
    def __init__(self) -> None:
        self.targets = defaultdict[Label, Counter[str]](Counter)
        self._best = defaultdict[Label, dict[str, tuple[tuple[bool, float], Quote]]](dict)  # by `copy_key`

    def noting(self, pairs: Iterable[tuple[Document, Document]]) -> Iterator[tuple[Document, Document]]:
        for text, predicted in pairs:
            for opinion in predicted.opinions or ():
                self._note(Label(opinion.category, opinion.polarity), text.text, opinion)
            if predicted.polarity:
                label = Label(None, predicted.polarity)
                self._note(label, text.text, Opinion("", confidence=(predicted.probabilities or {}).get(label)))
            yield text, predicted

    def quotes(self, label: Label) -> list[Quote]:
        """The model's surest, of those that are short."""
        return [quote for _, quote in sorted(self._best[label].values(), reverse=True)]

    def _note(self, label: Label, text: str, opinion: Opinion) -> None:
        start, end = opinion.start or 0, opinion.end or 0
        if end:
            self.targets[label][" ".join(text[start:end].lower().split())] += 1
        merit, best = (len(text) in _GOOD_LENGTHS, opinion.confidence or 0.0), self._best[label]
        if len(best) == _QUOTES and merit <= min(best.values())[0]:
            return
        before, after = text[:start], text[end:]
        if len(text) >= _GOOD_LENGTHS.stop:
            before = "…" + before[-_CONTEXT:] if len(before) > _CONTEXT else before
            after = after[:_CONTEXT] + "…" if len(after) > _CONTEXT else after
        best.setdefault(copy_key(text), (merit, Quote(before, text[start:end], after)))
        if len(best) > _QUOTES:
            del best[min(best, key=best.__getitem__)]
