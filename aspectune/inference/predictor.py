"""Running one saved model."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from aspectune.cgroup import usable_cores
from aspectune.data.document import Document, Opinion, categories_in
from aspectune.data.spelling import folded
from aspectune.errors import InputError, brief
from aspectune.inference.engine import Engine
from aspectune.inference.fingerprints import is_among, load_fingerprints
from aspectune.inference.metadata import ModelMetadata, read_metadata
from aspectune.inference.onnx.layout import is_onnx
from aspectune.models.category_names import name_rows, name_vectors, weights_for_categories
from aspectune.models.head_rows import HeadWeights, layers_of
from aspectune.models.tokens import TokenRow, tokenize
from aspectune.models.windows import join_outputs
from aspectune.tasks import get_task
from aspectune.tasks.label_sets import join_parts
from aspectune.tasks.metrics import LEARNT_TEXTS, Metrics
from aspectune.tasks.objective import Objective, score_outputs
from aspectune.tasks.phrases import Descriptions
from aspectune.tasks.values import LabelSchema, Output

DOCUMENTS_AT_ONCE = 1024  # they are sorted by length together; this bounds the memory for any size of input


class Predictor:
    def __init__(self, folder: Path, allow_gpu: bool = True, cores: int | None = None) -> None:
        self.folder = folder
        self.metadata = read_metadata(folder)
        self.task = get_task(self.metadata.task)
        self.engine = _engine_for(folder, self.metadata, allow_gpu, cores or usable_cores())

    def on_given_aspects(self) -> "Predictor":
        """The same model as a classifier of given aspects, if its task can be one; else this predictor."""
        if self.task.on_given_aspects is None:
            return self
        if not self.metadata.schema.labels:
            raise InputError(f"{self.folder} has learnt no polarities of opinions. Train it on data that has them.")
        classifier = copy.copy(self)
        classifier.task = self.task.on_given_aspects
        return classifier

    def with_max_length(self, max_length: int) -> "Predictor":
        """The same model, which reads a text in windows of this length."""
        other = copy.copy(self)
        other.metadata = replace(self.metadata, params=self.metadata.params | {"max_length": max_length})
        return other

    @property
    def reads_names(self) -> bool:
        """Whether its heads can make the weights of a new category from its name."""
        return bool(self.metadata.params.get("category_names") and self.metadata.schema.categories)

    def with_categories(self, descriptions: Descriptions) -> "Predictor":
        """The same model, which also knows these categories. A start knows only them."""
        stored = self.metadata.schema
        known = {} if stored.is_of_start else {folded(category): category for category in stored.categories}
        asked = {known.get(folded(name), name): description for name, description in descriptions.items()}
        phrases = stored.phrases | {name: description for name, description in asked.items() if description}
        schema = replace(stored, categories=tuple(known.values()), phrases=phrases, domains=()).with_categories(asked)
        extended = copy.copy(self)
        extended.metadata = replace(self.metadata, schema=schema)
        if not self.task.examples.is_paired and schema.categories != stored.categories:
            extended.engine = self.engine.with_heads(self._head_weights_for(schema), schema)
        return extended

    def _head_weights_for(self, schema: LabelSchema) -> HeadWeights:
        stored, examples = self.metadata.schema, self.task.examples
        if not self.reads_names:
            new = next(category for category in schema.categories if category not in stored.categories)
            raise InputError(
                f"{self.folder} has not learnt the category {brief(new)}, and was trained without the names of "
                "categories. Train the task opinions on texts with categories, or leave the new ones out."
            )
        states = self.engine.mean_states(name_rows(self.engine.tokenizer, schema, self.metadata.max_length))
        return weights_for_categories(
            self.engine.head_weights(),
            layers_of(examples, stored),
            layers_of(examples, schema),
            schema,
            name_vectors(states, schema),
        )

    def outputs(self, documents: Sequence[Document], schema: LabelSchema) -> list[Output]:
        outputs = []
        for examples in self._tokenized(documents, schema):
            outputs += self._infer_by_part(examples, schema) if self.task.parts(schema) else self._infer(examples)
        return outputs

    def annotate(
        self, documents: Sequence[Document], schema: LabelSchema, *, with_probabilities: bool = False
    ) -> list[Document]:
        decoder, outputs = self.task.decoder, self.outputs(documents, schema)
        answers = decoder.decode_all(documents, outputs, schema)
        if not with_probabilities:
            return answers
        return [decoder.with_probabilities(*pair, schema) for pair in zip(answers, outputs, strict=True)]

    def answer(self, gold: Sequence[Document]) -> list[Document]:
        """The predictions that `evaluate` scores."""
        return self.annotate(gold, self._schema_for(gold))

    def evaluate(self, gold: Sequence[Document], objective: Objective | None = None) -> Metrics:
        """The scores on documents that the task has selected."""
        schema = self._schema_for(gold)
        metrics = score_outputs(self.task, self.outputs(gold, schema), gold, schema, objective or Objective())
        return metrics | ({LEARNT_TEXTS: len(learnt)} if (learnt := self.learnt_among(gold)) else {})

    def learnt_among(self, documents: Sequence[Document]) -> list[Document]:
        """Those whose texts the model has trained on, as far as it knows."""
        hashes = load_fingerprints(self.folder)
        return [document for document in documents if is_among(document, hashes)]

    def try_out(self) -> None:
        """Refuse a model whose weights load but give no numbers."""
        example = Document(1, "A short text.", opinions=(Opinion("aspect"),))
        (output,) = self.outputs([example], self.metadata.schema)
        if not output.is_finite:
            raise InputError(f"{self.folder}: the model is damaged (its outputs are NaN). Restore it from a copy.")

    def count_cut(self, documents: Sequence[Document]) -> int:
        """How many of these texts are longer than what training reads of them."""
        chunks = self._tokenized(documents, self.metadata.schema)
        return sum(any(row.continues for row in rows) for examples in chunks for rows in examples)

    def _schema_for(self, gold: Sequence[Document]) -> LabelSchema:
        return self.task.examples.schema_for(self.metadata.schema, categories_in(gold))

    def _tokenized(self, documents: Sequence[Document], schema: LabelSchema) -> Iterator[list[list[TokenRow]]]:
        for start in range(0, len(documents), DOCUMENTS_AT_ONCE):
            chunk = documents[start : start + DOCUMENTS_AT_ONCE]
            examples = [self.task.examples.example(document, schema) for document in chunk]
            max_length, usual = self.metadata.max_length, self.metadata.usual_characters
            yield tokenize(self.engine.tokenizer, examples, max_length, usual_characters=usual)

    def _infer_by_part(self, examples: Sequence[Sequence[TokenRow]], schema: LabelSchema) -> list[Output]:
        """Run a network per label, one after another, so that memory holds only one."""
        outputs_by_part = []
        for number in range(len(schema.labels)):
            self.engine.load_part(number)
            outputs_by_part.append(self._infer(examples))
        return join_parts(outputs_by_part)

    def _infer(self, examples: Sequence[Sequence[TokenRow]]) -> list[Output]:
        return join_outputs(self.engine.infer(examples), examples, self.task.examples, self.metadata.schema)


def _engine_for(folder: Path, metadata: ModelMetadata, allow_gpu: bool, cores: int) -> Engine:
    """Only the library that the model needs is imported."""
    if is_onnx(folder):
        from aspectune.inference.onnx.engine import OnnxEngine

        return OnnxEngine(folder, cores)
    from aspectune.inference.torch_engine import TorchEngine

    return TorchEngine(folder, metadata, allow_gpu=allow_gpu, cores=cores)
