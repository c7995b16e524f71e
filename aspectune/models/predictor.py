"""Running one saved model."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from aspectune.data.document import Document, Opinion, categories_in
from aspectune.errors import InputError, cause
from aspectune.models import caveats, saved
from aspectune.models.cards import inspect_card
from aspectune.models.network import Network, is_out_of_memory
from aspectune.models.tokens import Row, tokenize
from aspectune.tasks import get_task
from aspectune.tasks.aspects import side_by_side
from aspectune.tasks.base import Output, Scheme
from aspectune.tasks.metrics import Metrics

log = logging.getLogger(__name__)

CHUNK = 1024  # documents sorted by length together; bounds the memory for any size of input


class Predictor:
    def __init__(self, folder: Path, allow_gpu: bool = True) -> None:
        self._network, self._tokenizer, self.description = saved.restore(folder)
        if allow_gpu and torch.cuda.device_count():
            _move_to_gpu(self._network)
        self.folder = folder
        self.task = get_task(self.description.task)
        self._texts_read = self._texts_cut = 0  # since the last warning

    def _rows(self, documents: Sequence[Document], scheme: Scheme) -> list[list[Row]]:
        examples = [self.task.example(document, scheme) for document in documents]
        return tokenize(self._tokenizer, examples, self.description.params.max_length)

    def count_cut(self, documents: Sequence[Document]) -> int:
        """How many of these texts are longer than the model reads."""
        chunks = (documents[start : start + CHUNK] for start in range(0, len(documents), CHUNK))
        return sum(_count_cut(self._rows(chunk, self.description.scheme)) for chunk in chunks)

    def warn_of_cut_texts(self, origin: str) -> None:
        """Warn if many of the texts that were labelled since the last call were cut."""
        if warning := caveats.cut_texts(self._texts_cut, self._texts_read, self.description.params.max_length):
            log.warning("%s: %s", origin, warning)
        self._texts_read = self._texts_cut = 0

    def outputs(self, documents: Sequence[Document], scheme: Scheme) -> list[Output]:
        found = []
        for start in range(0, len(documents), CHUNK):
            rows = self._rows(documents[start : start + CHUNK], scheme)
            self._texts_read += len(rows)
            self._texts_cut += _count_cut(rows)
            parts = []
            for number in range(len(self.task.parts(scheme))):  # in turn, so that memory holds one
                saved.restore_part(self.folder, self._network, number)
                parts.append(self._infer(rows))
            found += side_by_side(parts) if parts else self._infer(rows)
        return found

    def _infer(self, rows: Sequence[Sequence[Row]]) -> list[Output]:
        try:
            return self._network.infer(rows)
        except RuntimeError as error:
            if self._network.device.type == "cpu" or not is_out_of_memory(error):
                raise
        log.warning("the GPU is out of memory, so the model runs on the CPU")
        return self._network.to("cpu").infer(rows)

    def try_out(self) -> None:
        """Refuse a model whose weights load but give no numbers."""
        example = Document(1, "A short text.", opinions=(Opinion("aspect"),))
        (output,) = self.outputs([example], self.description.scheme)
        if not np.isfinite(output.probabilities).all():
            raise InputError(f"{self.folder}: the model is damaged (its outputs are NaN). Restore it from a copy.")

    def annotate(self, documents: Sequence[Document], scheme: Scheme) -> list[Document]:
        pairs = zip(documents, self.outputs(documents, scheme), strict=True)
        return [self.task.annotate(document, output, scheme) for document, output in pairs]

    def answer(self, gold: Sequence[Document]) -> list[Document]:
        """The predictions that `evaluate` scores."""
        return self.annotate(gold, self.task.asking(self.description.scheme, categories_in(gold)))

    def evaluate(self, gold: Sequence[Document]) -> Metrics:
        """The scores on documents that the task has selected."""
        scheme = self.task.asking(self.description.scheme, categories_in(gold))
        return self.task.judge(gold, self.outputs(gold, scheme), scheme)


def _count_cut(texts: Sequence[Sequence[Row]]) -> int:
    return sum(any(row.is_cut for row in rows) for rows in texts)


def _move_to_gpu(network: Network) -> None:
    """A GPU that is full or cannot be used only costs speed, so the network then stays on the CPU."""
    fault = inspect_card(0)["fault"]
    if not fault:
        try:
            network.to("cuda")
        except RuntimeError as error:
            network.to("cpu")
            fault = cause(error)
    if fault:
        log.warning("the GPU cannot be used (%s), so the model runs on the CPU", fault)
