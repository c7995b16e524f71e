"""What is wrong with labelled data. Each check is a function that yields findings, in time linear in the data."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Literal, NamedTuple

from aspectune.data.document import Document
from aspectune.data.spelling import folded, names_in
from aspectune.data.split import DEV_SHARE
from aspectune.errors import brief
from aspectune.tasks.base import Task

RARE = 5  # examples in training, below which a label is seldom learnt
SMALL_DEV = 200
_SHOWN = 5


class Finding(NamedTuple):
    level: Literal["error", "warning", "info"]
    message: str


@dataclass(frozen=True)
class Data:
    """The documents of each split. Without a task, all labels count."""

    task: Task | None
    train: Sequence[Document]
    dev: Sequence[Document]
    tests: Sequence[Sequence[Document]]

    @property
    def held_out(self) -> list[Sequence[Document]]:
        return [documents for documents in (self.dev, *self.tests) if documents]

    @property
    def splits(self) -> list[Sequence[Document]]:
        return [self.train, *self.held_out]

    def labels(self, document: Document) -> Iterable[str]:
        return sorted(item.label for item in self.task.items(document)) if self.task else names_in([document])

    def tally(self, documents: Iterable[Document]) -> tuple[Counter[str], dict[str, str]]:
        """Each label's count, and the place of its first use."""
        counts, places = Counter[str](), dict[str, str]()
        for document in documents:
            for label in self.labels(document):
                counts[label] += 1
                places.setdefault(label, document.place)
        return counts, places


def find_all(data: Data) -> list[Finding]:
    checks = (_rare, _unlearnt, _misspelt, _everywhere, _leaks, _contradictions, _empty, _inexpressible, _small_dev)
    return [finding for check in checks for finding in check(data)]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")


def _at(place: str, first: str) -> str:
    """A place, without its file if that is the `first` place's."""
    file, _, line = place.rpartition(":")
    return f"line {line}" if file == first.rpartition(":")[0] else place


def _rare(data: Data) -> Iterator[Finding]:
    counts, places = data.tally(data.train)
    if rare := [label for label, count in counts.items() if count < RARE]:
        first = places[rare[0]]
        found = _some([f"{brief(label)} ({counts[label]}, {_at(places[label], first)})" for label in rare])
        yield Finding(
            "warning", f"{first}: labels with under {RARE} training examples: {found}. Add more, or merge or drop them."
        )


def _unlearnt(data: Data) -> Iterator[Finding]:
    known = data.tally(data.train)[0]
    fate = "are asked about by their phrases" if data.task and data.task.unrelated else "count as misses"
    for documents in data.held_out:
        places = data.tally(documents)[1]
        if new := [label for label in places if label not in known]:
            first = places[new[0]]
            found = _some([f"{brief(label)} ({_at(places[label], first)})" for label in new])
            yield Finding("warning", f"{first}: labels that are not in train, and so {fate}: {found}.")


def _misspelt(data: Data) -> Iterator[Finding]:
    """Names that are equal after each has lost at most one letter. "food" and "mood" pass if both are common."""
    counts, places = Data(None, (), (), ()).tally(document for documents in data.splits for document in documents)
    letters = {name: re.sub(r"[\W_]", "", name.casefold()) for name in counts}
    alike = defaultdict(list)
    for name, word in letters.items():
        shorter = (word[:n] + word[n + 1 :] for n in range(len(word)) if 3 < len(word) < 80 and word[n].isalpha())
        for key in {word or name, *shorter}:
            alike[key].append(name)
    pairs = dict.fromkeys(pair for names in alike.values() for pair in combinations(names[:_SHOWN], 2))
    for rarer, other in islice((sorted(pair, key=counts.__getitem__) for pair in pairs), 100):
        a, b = letters[rarer], letters[other]
        if any(map(str.isalpha, a)) and (
            len(a) != len(b) or sorted(a) == sorted(b) or 10 * counts[rarer] < counts[other]
        ):
            uses = f"{brief(rarer)} ({counts[rarer]}) looks like {brief(other)} ({counts[other]})"
            yield Finding("warning", f"{places[rarer]}: the label {uses}. If they are one, spell them alike.")


def _everywhere(data: Data) -> Iterator[Finding]:
    """A column per aspect often says "neutral" for an aspect that a text does not mention."""
    kinds = {frozenset(opinion.category for opinion in document.opinions or ()) for document in data.train}
    if len(data.train) > 1 and len(kinds) == 1 and len(kinds.pop()) > 1:
        polarity = Counter(o.polarity for d in data.train for o in d.opinions or ()).most_common(1)[0][0]
        yield Finding(
            "warning",
            f"{data.train[0].place}: every text has every category. "
            f"If {brief(polarity)} means not mentioned, pass --drop {polarity}.",
        )


def _leaks(data: Data) -> Iterator[Finding]:
    seen: dict[str, str] = {}
    for documents in data.splits:
        texts = [folded(document.text) for document in documents]
        if shared := [(d.place, seen[text]) for d, text in zip(documents, texts, strict=True) if text in seen]:
            yield Finding(
                "warning",
                f"{shared[0][0]}: this text is also at {shared[0][1]}. {len(shared)} of its split's {len(documents)} "
                "texts are in an earlier split, which flatters the score. Remove the copies.",
            )
        seen = {text: d.place for d, text in zip(documents, texts, strict=True) if text} | seen


def _contradictions(data: Data) -> Iterator[Finding]:
    for documents in data.splits:
        first: dict[str, Document] = {}
        copies = ((document, first.setdefault(document.text, document)) for document in documents)
        if found := [(a, b) for a, b in copies if a is not b and set(data.labels(a)) != set(data.labels(b))]:
            copy, original = found[0]
            message = f"this text has other labels at {_at(original.place, copy.place)} ({len(found)} such copies)"
            yield Finding("warning", f"{copy.place}: {message}. Label them alike.")


def _empty(data: Data) -> Iterator[Finding]:
    for documents in data.splits:
        if empty := [document for document in documents if not document.text.strip()]:
            yield Finding("warning", f"{empty[0].place}: the text is empty ({len(empty)} in all). Fill or remove it.")


def _inexpressible(data: Data) -> Iterator[Finding]:
    if task := data.task:
        for documents in data.splits:
            places = defaultdict(list)
            for document in documents:
                for fault in sorted(task.beyond(document)):
                    places[fault].append(document.place)
            for fault, found in places.items():
                yield Finding("warning", f"{found[0]}: for '{task.name}', {len(found)} documents have {fault}.")


def _small_dev(data: Data) -> Iterator[Finding]:
    documents = data.dev or data.train
    count = sum(any(data.labels(document)) for document in documents) * (1 if data.dev else DEV_SHARE)
    if documents and count < SMALL_DEV:
        margin = 1.96 * math.sqrt(0.75 * 0.25 / max(count, 1))
        yield Finding(
            "warning",
            f"{documents[0].place}: {'dev has' if data.dev else 'a dev set held out of this has about'} {count:.0f} "
            f"labelled documents, so its scores are uncertain by some {margin:.2f} and rank trials poorly. "
            f"Give it {SMALL_DEV} or more.",
        )
