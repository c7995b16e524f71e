"""The rules of `check`. Each is a function that yields findings, in time linear in the data."""

import math
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import Literal

from aspectune.data.copies import copy_key
from aspectune.data.document import NO_CATEGORY, Document
from aspectune.data.spelling import names_in
from aspectune.data.split import DEV_SHARE
from aspectune.data.tables.contents import is_number, is_rating
from aspectune.errors import brief, visible
from aspectune.result import Result
from aspectune.tasks.base import Task
from aspectune.tasks.words import find_words, needs_characters

RARE = 5  # examples in training, below which a label is seldom learnt
SMALL_DEV = 200
_NAMES_SHOWN = 5
_MOST_MISSPELLINGS = 100
_FAR_OFF_CODE = re.compile(r"-?9{2,}|-100")


@dataclass(frozen=True, eq=False)
class Finding(Result):
    level: Literal["error", "warning", "info"]
    message: str


@dataclass(frozen=True)
class CheckedSplits:
    """The documents of each split. Without a task, all labels count."""

    task: Task | None
    train: Sequence[Document]
    dev: Sequence[Document]
    tests: Sequence[Sequence[Document]]
    is_cross_validated: bool = False  # so that every training text is held out once

    @property
    def held_out(self) -> list[Sequence[Document]]:
        return [documents for documents in (self.dev, *self.tests) if documents]

    @property
    def all(self) -> list[Sequence[Document]]:
        return [self.train, *self.held_out]


def find_all(splits: CheckedSplits) -> list[Finding]:
    rules = (
        _rare_labels,
        _labels_not_in_train,
        _misspelt_labels,
        _stand_ins_for_no_label,
        _categories_without_sentiment,
        _every_category_everywhere,
        _texts_in_two_splits,
        _contradicting_copies,
        _empty_texts,
        _unlearnable_gold,
        _spans_inside_words,
        _small_dev,
    )
    return [Finding("warning", message) for rule in rules for message in rule(splits)]


def _labels(document: Document, task: Task | None) -> Iterable[str]:
    return task.annotations.learnt_labels(document) if task else names_in([_without_repeated_polarity(document)])


def _without_repeated_polarity(document: Document) -> Document:
    """One cell may give both an opinion's polarity and the whole text's. It is to count once."""
    is_repeated = any(opinion.polarity == document.polarity for opinion in document.opinions or ())
    return replace(document, polarity=None) if is_repeated else document


def _count_labels(documents: Iterable[Document], task: Task | None) -> tuple[Counter[str], dict[str, str]]:
    """Each label's count, and the location of its first use."""
    counts, locations = Counter[str](), dict[str, str]()
    for document in documents:
        for label in _labels(document, task):
            counts[label] += 1
            locations.setdefault(label, document.location)
    return counts, locations


def _some_of(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_NAMES_SHOWN])
    return f"{shown} and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else shown


def _relative(location: str, first_location: str) -> str:
    """A location, without its file if the message has already named that."""
    file, _, line = location.rpartition(":")
    return f"line {line}" if file == first_location.rpartition(":")[0] else location


def _rare_labels(splits: CheckedSplits) -> Iterator[str]:
    counts, locations = _count_labels(splits.train, splits.task)
    rare = [label for label, count in counts.items() if count < RARE]
    if rare:
        first = locations[rare[0]]
        listed = _some_of([f"{brief(label)} ({counts[label]}, {_relative(locations[label], first)})" for label in rare])
        yield f"{first}: labels with under {RARE} training examples: {listed}. Add more, or merge or drop them."


def _labels_not_in_train(splits: CheckedSplits) -> Iterator[str]:
    task = splits.task
    known, _ = _count_labels(splits.train, task)
    asks_by_phrase = task and task.examples.is_paired and task.role == "aspects"
    fate = "are asked about by their phrases" if asks_by_phrase else "count as misses"
    for documents in splits.held_out:
        _, locations = _count_labels(documents, task)
        new = [label for label in locations if label not in known]
        if new:
            first = locations[new[0]]
            listed = _some_of([f"{brief(label)} ({_relative(locations[label], first)})" for label in new])
            yield f"{first}: labels that are not in train, and so {fate}: {listed}."


def _misspelt_labels(splits: CheckedSplits) -> Iterator[str]:
    """Find names that are equal after each has lost at most one letter. "food" and "mood" pass if both are common."""
    counts, locations = _count_labels((document for documents in splits.all for document in documents), task=None)
    letters = {name: re.sub(r"[\W_]", "", name.casefold()) for name in counts}
    alike = defaultdict(list)
    for name, word in letters.items():
        for key in {word or name, *_without_one_letter(word)}:
            alike[key].append(name)
    pairs = dict.fromkeys(pair for names in alike.values() for pair in combinations(names[:_NAMES_SHOWN], 2))
    for pair in islice(pairs, _MOST_MISSPELLINGS):
        rarer, commoner = sorted(pair, key=counts.__getitem__)
        has_letters = any(map(str.isalpha, letters[rarer]))
        lacks_a_letter = len(letters[rarer]) != len(letters[commoner])
        has_swapped_letters = sorted(letters[rarer]) == sorted(letters[commoner])
        is_much_rarer = 10 * counts[rarer] < counts[commoner]
        if has_letters and (lacks_a_letter or has_swapped_letters or is_much_rarer):
            uses = f"{brief(rarer)} ({counts[rarer]}) looks like {brief(commoner)} ({counts[commoner]})"
            yield f"{locations[rarer]}: the label {uses}. If they are one, spell them alike."


def _without_one_letter(word: str) -> list[str]:
    if not 3 < len(word) < 80:
        return []
    return [word[:index] + word[index + 1 :] for index, character in enumerate(word) if character.isalpha()]


def _stand_ins_for_no_label(splits: CheckedSplits) -> Iterator[str]:
    """Find a number among words, one such as -999 among small numbers, or an unknown word that outnumbers the known."""
    counts, locations = Counter[str](), dict[str, str]()
    for document in map(_without_repeated_polarity, splits.train):
        polarities = [document.polarity, *(opinion.polarity for opinion in document.opinions or ())]
        for polarity in filter(None, polarities):
            counts[polarity] += 1
            locations.setdefault(polarity, document.location)
    numbers, known = set(filter(is_number, counts)), set(filter(is_rating, counts))
    known_uses = sum(counts[polarity] for polarity in known)
    for polarity in sorted(counts.keys() - known):
        is_lone_number = numbers == {polarity} and len(counts) > 2
        outnumbers_known = len(known) > 1 and counts[polarity] > known_uses
        if is_lone_number or outnumbers_known or _FAR_OFF_CODE.fullmatch(polarity):
            problem = f"the polarity {brief(polarity)} ({counts[polarity]}) looks like a code for no label"
            yield f"{locations[polarity]}: {problem}. If it is, pass {_drop_flags([polarity])}."


def _categories_without_sentiment(splits: CheckedSplits) -> Iterator[str]:
    """Find a field such as a summary, which has been read as an aspect because it stands among aspects."""
    polarities, locations = defaultdict[str, set[str]](set), dict[str, str]()
    for document in splits.train:
        for opinion in document.opinions or ():
            if opinion.category != NO_CATEGORY:
                polarities[opinion.category].add(opinion.polarity or "")
                locations.setdefault(opinion.category, document.location)
    with_sentiment = [values for values in polarities.values() if any(map(is_rating, values))]
    usual = set[str]().union(*with_sentiment)
    strays = [name for name, values in polarities.items() if values.isdisjoint(usual)][:_NAMES_SHOWN]
    if strays and len(with_sentiment) > 1:
        problem = f"the values of {_some_of(list(map(brief, strays)))} are not the polarities of the other categories"
        yield f"{locations[strays[0]]}: {problem}. If these are no aspects, pass {_drop_flags(strays)}."


def _drop_flags(labels: Iterable[str]) -> str:
    return " ".join(f"--drop {shlex.quote(visible(label))}" for label in labels)


def _every_category_everywhere(splits: CheckedSplits) -> Iterator[str]:
    """Find a table whose column per aspect says "neutral" for an aspect that a text does not mention."""
    train = splits.train
    category_sets = [*{frozenset(opinion.category for opinion in document.opinions or ()) for document in train}]
    if len(train) > 1 and len(category_sets) == 1 and len(category_sets[0]) > 1:
        polarities = Counter(opinion.polarity for document in train for opinion in document.opinions or ())
        ((polarity, _),) = polarities.most_common(1)
        advice = f"If {brief(polarity)} means not mentioned, pass {_drop_flags([str(polarity)])}."
        yield f"{train[0].location}: every text has every category. {advice}"


def _texts_in_two_splits(splits: CheckedSplits) -> Iterator[str]:
    earlier: dict[str, str] = {}  # the location of each text in the splits before
    for documents in splits.all:
        located = [(copy_key(document.text), document.location) for document in documents]
        shared = [(location, earlier[text]) for text, location in located if text in earlier]
        if shared:
            location, earlier_location = shared[0]
            yield (
                f"{location}: this text is also at {earlier_location}. {len(shared)} of its split's {len(documents)} "
                "texts are in an earlier split, which flatters the score. Remove the copies."
            )
        earlier = {text: location for text, location in located if text} | earlier


def _contradicting_copies(splits: CheckedSplits) -> Iterator[str]:
    for documents in splits.all:
        originals: dict[str, Document] = {}
        contradictions = []
        for document in documents:
            original = originals.setdefault(copy_key(document.text), document)
            if original is not document and set(_labels(document, splits.task)) != set(_labels(original, splits.task)):
                contradictions.append((document, original))
        if contradictions:
            copy, original = contradictions[0]
            yield (
                f"{copy.location}: this text has other labels at {_relative(original.location, copy.location)} "
                f"({len(contradictions)} such copies). Label them alike."
            )


def _empty_texts(splits: CheckedSplits) -> Iterator[str]:
    for documents in splits.all:
        empty = [document for document in documents if document.is_blank]
        if empty:
            yield f"{empty[0].location}: the text is empty ({len(empty)} in all). Fill or remove it."


def _unlearnable_gold(splits: CheckedSplits) -> Iterator[str]:
    if splits.task is None:
        return
    for documents in splits.all:
        locations_by_fault = defaultdict(list)
        for document in documents:
            for fault in sorted(splits.task.annotations.unlearnable(document)):
                locations_by_fault[fault].append(document.location)
        for fault, locations in locations_by_fault.items():
            yield f"{locations[0]}: for '{splits.task.name}', {len(locations)} documents have {fault}."


def _spans_inside_words(splits: CheckedSplits) -> Iterator[str]:
    if splits.task is None or splits.task.examples.head_kind != "tags" or needs_characters(splits.train):
        return
    for documents in splits.all:
        if cut := [document for document in documents if _has_a_span_inside_a_word(document)]:
            yield (
                f"{cut[0].location}: {len(cut)} documents have a span that starts or ends inside a word. Train has "
                "too few of those to learn them, so the model finds whole words, and they count as misses."
            )


def _has_a_span_inside_a_word(document: Document) -> bool:
    edges = {edge for opinion in document.opinions or () if opinion.end for edge in (opinion.start, opinion.end)}
    return bool(edges) and not edges <= {edge for word in find_words(document.text) for edge in word}


def _small_dev(splits: CheckedSplits) -> Iterator[str]:
    documents = splits.dev or splits.train
    labelled = len([document for document in documents if any(_labels(document, splits.task))])
    count = labelled if splits.dev else labelled * DEV_SHARE
    if documents and count < SMALL_DEV and not splits.is_cross_validated:
        margin = 1.96 * math.sqrt(0.75 * 0.25 / max(count, 1))  # of a 95% interval around a score of 0.75
        subject = f"dev has {labelled} labelled documents"
        if not splits.dev:
            subject = f"a dev set held out of this has about {count:.0f} labelled documents"
        elif labelled < len(documents):
            subject = f"only {labelled} of dev's {len(documents)} documents have a label"
        yield (
            f"{documents[0].location}: {subject}, so its scores are uncertain by some "
            f"{margin:.2f} and rank trials poorly. Give it {SMALL_DEV} or more."
        )
