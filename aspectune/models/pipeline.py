"""Saved models in a chain, each adding to what those before it have found."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from aspectune.data.document import Document, Opinion
from aspectune.data.jsonl import to_record, whole_characters
from aspectune.data.spelling import folded
from aspectune.data.tables import frames
from aspectune.errors import InputError, brief
from aspectune.models.predictor import CHUNK, Predictor
from aspectune.tasks.base import Role, Scheme, split_pair
from aspectune.tasks.pairs import phrase_of

Aspects = Sequence[str] | Mapping[str, str | None]
"""Categories or their phrases; or categories, each with the user's own phrase."""

_GIVEN: Role = "polarities of given aspects"


@dataclass(frozen=True)
class Question:
    schemes: list[Scheme]  # one per stage
    categories: tuple[str, ...] = ()  # those that the user has named


class Pipeline:
    """One or more saved models, ready to use. Only `predict` is public."""

    def __init__(self, stages: Sequence[Predictor]) -> None:
        self.stages = stages
        self.roles = [stage.task.role for stage in stages]
        for number, stage in enumerate(stages):
            earlier, role = self.roles[:number], stage.task.role
            if role in earlier:
                raise InputError(f"{stage.folder}: an earlier model of the chain gives the {role} too. Keep one.")
            if _GIVEN in earlier and role in ("aspects", "spans"):
                raise InputError(f"{stage.folder}: a pair-polarity model needs its {role} first. Put it before that.")
        self.needs_aspects = _GIVEN in self.roles and not {"aspects", "spans"} & set(self.roles)

    @property
    def names(self) -> list[str]:
        """The categories and polarities that the models know."""
        schemes = [stage.description.scheme for stage in self.stages]
        labels = [label for scheme in schemes for label in (*scheme.labels, *scheme.categories)]
        return [name for label in labels for name in (label, *split_pair(label))]

    def predict(self, texts: Iterable[str] | Any, aspects: Aspects = ()) -> list[dict[str, Any]]:
        """One record per text, as `aspectune predict` writes them.

        `texts` is a list of texts, whose ids count from 1, or a DataFrame, whose text column is labelled.
        """
        if isinstance(texts, str) or isinstance(aspects, str):
            raise InputError("predict takes lists of texts and of aspects. For one text, call predict([text]).")
        documents = frames.read_texts(texts) if frames.is_frame(texts) else _numbered(texts)
        if self.needs_aspects and not aspects:
            raise InputError("a pair-polarity model judges given aspects. Pass some, as in aspects=['food'].")
        records = [to_record(found) for _, found in self.annotate(documents, self.question((), aspects))]
        self.warn_of_cut_texts("predict")
        return records

    def warn_of_cut_texts(self, origin: str) -> None:
        for stage in self.stages:
            stage.warn_of_cut_texts(origin)

    def question(self, in_data: Collection[str], aspects: Aspects = ()) -> Question:
        """What to ask about data that has the categories `in_data`: the user's `aspects`, if there are any."""
        spelt = {folded(name): name for name in self.names}
        in_data = {spelt.get(folded(name), name) for name in in_data}.difference(
            *(stage.description.preparation.drop for stage in self.stages)
        )
        schemes = [stage.task.asking(stage.description.scheme, in_data) for stage in self.stages]
        if not aspects:
            return Question(schemes)
        finders = [stage.task for stage in self.stages if stage.task.role in ("aspects", "spans")]
        if not self.needs_aspects and not (finders and all(task.is_paired for task in finders)):
            raise InputError(
                "only pair models can be asked about aspects of your choice. "
                "Leave them out, or train the task pair-aspect or pair-combined."
            )
        known = [*(c for stage in self.stages for c in stage.description.scheme.categories), *sorted(in_data)]
        names = {phrase_of(category): category for category in known}
        names |= {phrase: category for scheme in schemes for category, phrase in scheme.phrases.items()}
        names |= {category: category for category in known}
        given = aspects if isinstance(aspects, Mapping) else dict.fromkeys(aspects)
        if not all(isinstance(name, str) and name.strip() for name in given):
            raise InputError("an aspect has no name. Write a category or a phrase, such as 'rooms, cleanliness'.")
        asked = {names.get(name, name): phrase for name, phrase in given.items()}
        own = {category: phrase for category, phrase in asked.items() if phrase}
        return Question([replace(s, categories=tuple(asked), phrases=s.phrases | own) for s in schemes], tuple(asked))

    def annotate(self, documents: Iterable[Document], question: Question) -> Iterator[tuple[Document, Document]]:
        """Each document with its prediction."""
        stream = iter(documents)
        while chunk := list(islice(stream, CHUNK)):
            found = [self._start(document, question) for document in chunk]
            for stage, scheme in zip(self.stages, question.schemes, strict=True):
                role = stage.task.role
                places = [n for n, d in enumerate(found) if d.relevant is not False or role == "polarity"]
                for place, answer in zip(places, stage.annotate([found[n] for n in places], scheme), strict=True):
                    found[place] = _combined(found[place], answer, role)
            yield from zip(chunk, map(self._finish, found), strict=True)

    def _start(self, document: Document, question: Question) -> Document:
        """All that the models see of the input: its text, and the aspects that a polarity model is to judge."""
        if not self.needs_aspects:
            return Document(document.id, document.text)
        if document.opinions is None:
            return Document(document.id, document.text, opinions=tuple(map(Opinion, question.categories)))
        given = tuple(replace(opinion, polarity=None) for opinion in document.opinions)
        return Document(document.id, document.text, opinions=given)

    def _finish(self, document: Document) -> Document:
        if set(self.roles) <= {"relevance", "polarity"}:
            return document
        opinions = () if document.relevant is False else document.opinions or ()
        filled = tuple(replace(opinion, polarity=opinion.polarity or document.polarity) for opinion in opinions)
        return replace(document, opinions=filled)


def _numbered(texts: Iterable[str]) -> list[Document]:
    documents = []
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError(f"text {number} is {brief(text)}, not a string. Replace or remove it.")
        documents.append(Document(number, whole_characters(text)))
    return documents


def _combined(document: Document, answer: Document, role: Role) -> Document:
    if role == "relevance":
        return replace(document, relevant=answer.relevant)
    if role == "polarity":
        return replace(document, polarity=answer.polarity)
    if role == _GIVEN:
        return replace(document, opinions=answer.opinions)
    opinions = (*(document.opinions or ()), *(answer.opinions or ()))
    spans = [opinion for opinion in opinions if opinion.end]
    placed = {(span.category, polarity) for span in spans for polarity in (span.polarity, None)}
    null_targets = [o for o in opinions if not o.end and (o.category, o.polarity) not in placed]
    return replace(document, opinions=(*spans, *null_targets))
