"""Saved models in a chain, each adding to what those before it have found."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Any

from aspectune.data import in_memory
from aspectune.data.document import Document, Label, LabelKind, categories_in
from aspectune.data.formats.jsonl import to_record
from aspectune.data.formats.table_writers import RowLayout, input_cells
from aspectune.data.labels import whole_characters
from aspectune.data.origin import Origin, Purpose
from aspectune.errors import InputError, brief
from aspectune.inference.pickling import ModelFiles, files_of, model_from
from aspectune.inference.predictor import DOCUMENTS_AT_ONCE, Predictor
from aspectune.inference.questions import AskedAspects, Question, question_for
from aspectune.inference.threads import map_on_threads
from aspectune.tasks.base import CLASSIFIES_GIVEN_ASPECTS, FINDS_ASPECTS, Role
from aspectune.tasks.phrases import Descriptions, descriptions_of

log = logging.getLogger(__name__)


@dataclass
class InputSummary:
    """What a first pass over the input finds. It also keeps a fault on the last line from leaving half an output."""

    name: str
    count: int = 0
    categories: set[str] = field(default_factory=set)
    has_opinions: bool = False
    columns: dict[str, None] = field(default_factory=dict)  # of the input, in order

    @classmethod
    def of(cls, documents: Iterable[Document], origin: Origin) -> "InputSummary":
        summary = cls(origin.name)
        for document in documents:
            summary.add(document)
        origin.log_reading()
        return summary

    def add(self, document: Document) -> None:
        self.count += 1
        if document.opinions:
            self.categories |= categories_in([document])
            self.has_opinions = True
        self.columns |= dict.fromkeys(input_cells(document))


class Pipeline:
    """One or more saved models, ready to use. It can be pickled. Only `predict` is public."""

    def __init__(self, stages: Sequence[Predictor]) -> None:
        self.stages = stages
        self.roles = [stage.task.role for stage in stages]
        for number, (stage, role) in enumerate(zip(stages, self.roles, strict=True)):
            earlier = self.roles[:number]
            finders = [other for other in (*earlier, role) if other in FINDS_ASPECTS]
            if "opinions" in finders and len(finders) > 1:
                raise InputError(
                    f"{stage.folder}: an opinions model finds the aspects and their spans itself. Keep one."
                )
            if role in earlier:
                raise InputError(f"{stage.folder}: an earlier model of the chain gives the {role} too. Keep one.")
            if CLASSIFIES_GIVEN_ASPECTS in earlier and role in FINDS_ASPECTS:
                raise InputError(
                    f"{stage.folder}: a model that classifies given aspects needs its {role} first. Put it before that."
                )
        self.finds_aspects = any(role in FINDS_ASPECTS for role in self.roles)
        self.needs_aspects = CLASSIFIES_GIVEN_ASPECTS in self.roles and not self.finds_aspects

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (list(map(files_of, self.stages)),)

    def predict(
        self,
        texts: Iterable[str] | in_memory.Data,
        aspects: AskedAspects = (),
        *,
        given_aspects: bool = False,
        categories: AskedAspects = (),
        all_scores: bool = False,
    ) -> list[dict[str, Any]]:
        """Label texts, and return a dict for each, as `aspectune predict` writes them beside the input's columns.

        Args:
            texts: A list of texts, whose ids count from 1; a list of `Document`; or a DataFrame or a Hugging Face
                data set, whose text column is labelled.
            aspects: What to ask a pair model about: a list of phrases, or `{category: phrase}`. An opinions model
                classifies the polarity of each of these categories.
            given_aspects: Classify the polarity of the categories and targets that the input names, and find no others.
            categories: More categories to find: a list of names, or `{category: description}`.
            all_scores: Give every category's probability, under `scores`.

        Example:
            >>> aspectune.load("sweeps/first").predict(["The soup was cold."])
            [{'id': 1, 'text': 'The soup was cold.', 'opinions': [{'category': 'food', 'confidence': 0.98}]}]
        """
        if isinstance(texts, str) or isinstance(aspects, str):
            raise InputError("predict takes lists of texts and of aspects. For one text, call predict([text]).")
        pipeline = self.with_categories(descriptions_of(categories or ()))
        pipeline = pipeline.for_question(aspects, given_aspects=given_aspects)
        origin = Origin("texts", purpose=pipeline.purpose(aspects))
        documents = _documents_of(texts, origin)
        question = pipeline.question(InputSummary.of(documents, origin), aspects, all_scores=all_scores)
        return [to_record(predicted) for _, predicted in pipeline.annotate(documents, question)]

    def question(
        self, summary: InputSummary, aspects: AskedAspects, level: str = "", *, all_scores: bool = False
    ) -> Question:
        """Check a request, before any text is labelled."""
        self.require_categories()
        if self.needs_aspects and not aspects and not summary.has_opinions:
            raise InputError(
                f"{summary.name}: the input names no aspects for the model to classify. Name some (--aspect food, or "
                "aspects=['food']), pass data with categories or targets, or put a model that finds them first."
            )
        if not level and any(stage.metadata.preparation.level == "text" for stage in self.stages):
            log.info("The model has trained on whole reviews. Join sentences into reviews first, as --level text does.")
        question = question_for(self.stages, summary.categories, aspects, summary.name)
        if all_scores and not self.scored_categories(question):
            raise InputError(
                "--all-scores takes a model that finds the categories of a whole text, such as one of the task "
                "opinions or aspects. Leave it out."
            )
        ignores_opinions = bool(aspects) or not summary.has_opinions
        return replace(question, ignores_opinions=ignores_opinions, with_probabilities=all_scores)

    def scored_categories(self, question: Question) -> list[str]:
        stages = zip(self.stages, question.schemas, strict=True)
        return [category for stage, schema in stages for category in stage.task.decoder.scored_categories(schema)]

    def layout(self, columns: Mapping[str, Any], *, per_opinion: bool) -> RowLayout:
        return RowLayout(
            has_spans=self.gives_spans,
            has_relevance=self.gives_relevance,
            has_polarity=self.gives_polarity,
            per_opinion=per_opinion,
            input_columns=columns,
        )

    def with_categories(self, descriptions: Descriptions) -> "Pipeline":
        """The chain in which each model that reads the names of categories knows these too."""
        if not descriptions:
            return self
        can_read = [stage.task.examples.takes_descriptions for stage in self.stages]
        if not any(can_read):
            raise InputError("only opinions and pair models read the names of categories. Leave out --categories.")
        stages = zip(self.stages, can_read, strict=True)
        return Pipeline([stage.with_categories(descriptions) if reads else stage for stage, reads in stages])

    @property
    def has_start(self) -> bool:
        """Whether a model has no categories of its own."""
        return any(stage.metadata.schema.is_of_start for stage in self.stages)

    def require_categories(self) -> None:
        if self.has_start:
            raise InputError("a start has no categories of its own. List yours in a file, and pass --categories FILE.")

    def for_question(self, aspects: AskedAspects, *, given_aspects: bool) -> "Pipeline":
        """The chain that answers. On given aspects, an opinions model only classifies their polarity."""
        if not aspects and not given_aspects:
            return self
        if aspects and given_aspects:
            raise InputError("aspects are named, and also to be taken from the input. Leave out one of the two.")
        pipeline = Pipeline([stage.on_given_aspects() for stage in self.stages])
        if given_aspects and not pipeline.needs_aspects:
            raise InputError(
                "only an opinions or a pair-polarity model classifies given aspects, with no model that finds them."
            )
        return pipeline

    @property
    def gives_spans(self) -> bool:
        """Whether the predictions can have spans: found ones, or given ones that an opinions model classifies."""
        return "spans" in self.roles or any("spans" in stage.metadata.schema.kinds for stage in self.stages)

    @property
    def gives_opinions(self) -> bool:
        schemas = (stage.metadata.schema for stage in self.stages if stage.task.role == "opinions")
        has_other_stage = not set(self.roles) <= {"relevance", "polarity", "opinions"}
        return has_other_stage or any(schema.categories or "spans" in schema.kinds for schema in schemas)

    @property
    def gives_relevance(self) -> bool:
        return "relevance" in self.roles or "relevance" in self._kinds_of_opinions_model

    @property
    def gives_polarity(self) -> bool:
        """Whether the whole text gets one."""
        return "polarity" in self.roles or "text polarity" in self._kinds_of_opinions_model

    @property
    def _kinds_of_opinions_model(self) -> tuple[LabelKind, ...]:
        return next((stage.metadata.schema.kinds for stage in self.stages if stage.task.role == "opinions"), ())

    def purpose(self, aspects: AskedAspects) -> Purpose:
        """What input is read as. A pair model is asked about the input's own aspects, unless the user names some."""
        is_paired = any(stage.task.examples.is_paired for stage in self.stages)
        return "texts with aspects" if (is_paired or self.needs_aspects) and not aspects else "texts"

    def annotate(self, documents: Iterable[Document], question: Question) -> Iterator[tuple[Document, Document]]:
        """Yield each document with its prediction. All predicting comes here."""
        stream = iter(documents)
        chunks = iter(lambda: list(islice(stream, DOCUMENTS_AT_ONCE)), [])
        first = next(chunks, [])
        threads = min(stage.engine.calls_at_once for stage in self.stages) if len(first) == DOCUMENTS_AT_ONCE else 1
        for pairs in map_on_threads(partial(self._annotate_chunk, question=question), chain([first], chunks), threads):
            yield from pairs

    def _annotate_chunk(self, chunk: Sequence[Document], question: Question) -> list[tuple[Document, Document]]:
        scored = list(map(Label, self.scored_categories(question))) if question.with_probabilities else []
        predictions = [self._input_of(document, question) for document in chunk]
        probabilities = [dict.fromkeys(scored, 0.0) for _ in chunk]  # which a blank or irrelevant text keeps
        for stage, schema in zip(self.stages, question.schemas, strict=True):
            role = stage.task.role
            indices = [
                index for index, one in enumerate(predictions) if one.relevant is not False or role == "polarity"
            ]
            asked = [predictions[index] for index in indices]
            answers = stage.annotate(asked, schema, with_probabilities=question.with_probabilities)
            for index, answer in zip(indices, answers, strict=True):
                predictions[index] = _combined(predictions[index], answer, role)
                probabilities[index] |= answer.probabilities or {}
        if question.with_probabilities:
            predictions = [replace(one, probabilities=own) for one, own in zip(predictions, probabilities, strict=True)]
        return list(zip(chunk, map(self._finished, predictions), strict=True))

    def _input_of(self, document: Document, question: Question) -> Document:
        """All that the models see of a document: its text, and the aspects that a polarity model is to classify."""
        return Document(
            document.id, document.text, opinions=question.given_aspects(document) if self.needs_aspects else None
        )

    def _finished(self, document: Document) -> Document:
        """An irrelevant document gets no opinions, and an opinion without a polarity gets the document's."""
        if set(self.roles) <= {"relevance", "polarity"} or self.roles == ["opinions"]:
            return document
        opinions = () if document.relevant is False else document.opinions or ()
        filled = tuple(replace(opinion, polarity=opinion.polarity or document.polarity) for opinion in opinions)
        return replace(document, opinions=filled)


def _unpickled(stages: Sequence[ModelFiles]) -> Pipeline:
    return Pipeline(list(map(model_from, stages)))


def _documents_of(texts: Any, origin: Origin) -> list[Document]:
    items = texts if in_memory.is_table(texts) else list(texts)
    if in_memory.is_table(items) or (items and isinstance(items[0], Document | Mapping)):
        try:
            return list(in_memory.read_documents(items, origin))
        except InputError as error:
            raise InputError(f"{error}\nOr pass the texts alone, as in predict(frame['NAME']).") from None
    for number, text in enumerate(items, 1):
        if not isinstance(text, str):
            raise InputError(f"text {number} is {brief(text)}, not a string. Replace or remove it.")
    return [Document(number, whole_characters(text)) for number, text in enumerate(items, 1)]


def _combined(document: Document, answer: Document, role: Role) -> Document:
    """What the chain has found so far, with one more model's answer."""
    if role == "relevance":
        return replace(document, relevant=answer.relevant)
    if role == "polarity":
        return replace(document, polarity=answer.polarity)
    if role == "opinions":  # an earlier model's word on the whole text stands
        relevant = answer.relevant if document.relevant is None else document.relevant
        return replace(answer, relevant=relevant, polarity=document.polarity or answer.polarity)
    if role == CLASSIFIES_GIVEN_ASPECTS:
        return replace(document, opinions=answer.opinions)
    opinions = (*(document.opinions or ()), *(answer.opinions or ()))
    with_span = [opinion for opinion in opinions if opinion.end]
    placed = {(opinion.category, polarity) for opinion in with_span for polarity in (opinion.polarity, None)}
    implicit = [
        opinion for opinion in opinions if not opinion.end and (opinion.category, opinion.polarity) not in placed
    ]
    return replace(document, opinions=(*with_span, *implicit))
