"""Running one saved model."""

import copy
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from aspectune.data.document import Document, Opinion, categories_in
from aspectune.errors import InputError, cause
from aspectune.inference import caveats
from aspectune.inference.saved_model import load_part, load_saved
from aspectune.models.cards import inspect_card
from aspectune.models.infer import infer, is_out_of_memory
from aspectune.models.network import Network
from aspectune.models.tokens import TokenRow, tokenize
from aspectune.tasks.label_sets import join_parts
from aspectune.tasks.metrics import Metrics
from aspectune.tasks.objective import Objective, score_outputs
from aspectune.tasks.values import LabelSchema, Output

log = logging.getLogger(__name__)

DOCUMENTS_AT_ONCE = 1024  # they are sorted by length together; this bounds the memory for any size of input


class Predictor:
    def __init__(self, folder: Path, allow_gpu: bool = True) -> None:
        self.folder = folder
        self.task, self._network, self._tokenizer, self.metadata = load_saved(folder)
        if allow_gpu and torch.cuda.device_count():
            _move_to_gpu(self._network)
        self._texts_read = self._texts_cut = 0  # since the last warning

    def on_given_aspects(self) -> "Predictor":
        """The same model as a judge of given aspects, if its task can be one; else this predictor."""
        if self.task.on_given_aspects is None:
            return self
        if not self.metadata.schema.labels:
            raise InputError(f"{self.folder} has learnt no polarities of opinions. Train it on data that has them.")
        judge = copy.copy(self)
        judge.task = self.task.on_given_aspects
        return judge

    def outputs(self, documents: Sequence[Document], schema: LabelSchema) -> list[Output]:
        outputs = []
        for examples in self._tokenized(documents, schema):
            self._texts_read += len(examples)
            self._texts_cut += _count_cut(examples)
            outputs += self._infer_by_part(examples, schema) if self.task.parts(schema) else self._infer(examples)
        return outputs

    def annotate(self, documents: Sequence[Document], schema: LabelSchema) -> list[Document]:
        return self.task.decoder.decode_all(documents, self.outputs(documents, schema), schema)

    def answer(self, gold: Sequence[Document]) -> list[Document]:
        """The predictions that `evaluate` scores."""
        return self.annotate(gold, self._schema_for(gold))

    def evaluate(self, gold: Sequence[Document], objective: Objective | None = None) -> Metrics:
        """The scores on documents that the task has selected."""
        schema = self._schema_for(gold)
        return score_outputs(self.task, self.outputs(gold, schema), gold, schema, objective or Objective())

    def try_out(self) -> None:
        """Refuse a model whose weights load but give no numbers."""
        example = Document(1, "A short text.", opinions=(Opinion("aspect"),))
        (output,) = self.outputs([example], self.metadata.schema)
        if not output.is_finite:
            raise InputError(f"{self.folder}: the model is damaged (its outputs are NaN). Restore it from a copy.")

    def count_cut(self, documents: Sequence[Document]) -> int:
        """How many of these texts are longer than the model reads."""
        return sum(map(_count_cut, self._tokenized(documents, self.metadata.schema)))

    def warn_of_cut_texts(self, origin: str) -> None:
        """Warn if many of the texts that were labelled since the last call were cut."""
        if warning := caveats.cut_texts(self._texts_cut, self._texts_read, self.metadata.config.max_length):
            log.warning("%s: %s", origin, warning)
        self._texts_read = self._texts_cut = 0

    def _schema_for(self, gold: Sequence[Document]) -> LabelSchema:
        return self.task.examples.schema_for(self.metadata.schema, categories_in(gold))

    def _tokenized(self, documents: Sequence[Document], schema: LabelSchema) -> Iterator[list[list[TokenRow]]]:
        for start in range(0, len(documents), DOCUMENTS_AT_ONCE):
            chunk = documents[start : start + DOCUMENTS_AT_ONCE]
            examples = [self.task.examples.example(document, schema) for document in chunk]
            yield tokenize(self._tokenizer, examples, self.metadata.config.max_length)

    def _infer_by_part(self, examples: Sequence[Sequence[TokenRow]], schema: LabelSchema) -> list[Output]:
        """Run a network per label, one after another, so that memory holds only one."""
        outputs_by_part = []
        for number in range(len(schema.labels)):
            load_part(self.folder, self._network, number)
            outputs_by_part.append(self._infer(examples))
        return join_parts(outputs_by_part)

    def _infer(self, examples: Sequence[Sequence[TokenRow]]) -> list[Output]:
        return self.task.examples.join_heads(self._infer_by_head(examples), self.metadata.schema)

    def _infer_by_head(self, examples: Sequence[Sequence[TokenRow]]) -> list[list[Output]]:
        try:
            return infer(self._network, examples)
        except RuntimeError as error:
            if self._network.device.type == "cpu" or not is_out_of_memory(error):
                raise
        log.warning("the GPU is out of memory, so the model runs on the CPU")
        return infer(self._network.to("cpu"), examples)


def _count_cut(examples: Sequence[Sequence[TokenRow]]) -> int:
    return len([rows for rows in examples if any(row.is_cut for row in rows)])


def _move_to_gpu(network: Network) -> None:
    """Use the GPU if it works. One that is full or unusable only costs speed, so the network stays on the CPU."""
    fault = inspect_card(0)["fault"]
    if not fault:
        try:
            network.to("cuda")
        except RuntimeError as error:
            network.to("cpu")
            fault = cause(error)
    if fault:
        log.warning("the GPU cannot be used (%s), so the model runs on the CPU", fault)
