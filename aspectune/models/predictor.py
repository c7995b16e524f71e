"""Running one saved model."""

from collections.abc import Sequence
from pathlib import Path

import torch

from aspectune.data.document import Document, categories_in
from aspectune.models import saved
from aspectune.models.tokens import tokenize
from aspectune.tasks import get_task
from aspectune.tasks.aspects import side_by_side
from aspectune.tasks.base import Output, Scheme
from aspectune.tasks.metrics import Metrics

CHUNK = 1024  # documents sorted by length together; bounds the memory for any size of input


class Predictor:
    def __init__(self, folder: Path, allow_gpu: bool = True) -> None:
        network, self._tokenizer, self.description = saved.restore(folder)
        self._network = network.to("cuda" if allow_gpu and torch.cuda.is_available() else "cpu")
        self.folder = folder
        self.task = get_task(self.description.task)

    def outputs(self, documents: Sequence[Document], scheme: Scheme) -> list[Output]:
        found = []
        for start in range(0, len(documents), CHUNK):
            examples = [self.task.example(document, scheme) for document in documents[start : start + CHUNK]]
            rows = tokenize(self._tokenizer, examples, self.description.params.max_length)
            parts = []
            for number in range(len(self.task.parts(scheme))):  # in turn, so that memory holds one
                saved.restore_part(self.folder, self._network, number)
                parts.append(self._network.infer(rows))
            found += side_by_side(parts) if parts else self._network.infer(rows)
        return found

    def annotate(self, documents: Sequence[Document], scheme: Scheme) -> list[Document]:
        pairs = zip(documents, self.outputs(documents, scheme), strict=True)
        return [self.task.annotate(document, output, scheme) for document, output in pairs]

    def evaluate(self, gold: Sequence[Document]) -> Metrics:
        """The scores on documents that the task has selected."""
        scheme = self.task.asking(self.description.scheme, categories_in(gold))
        return self.task.judge(gold, self.outputs(gold, scheme), scheme)
