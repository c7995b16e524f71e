"""Using a saved model."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from aspectune.data.document import Document
from aspectune.data.jsonl import to_record, whole_characters
from aspectune.errors import InputError, brief
from aspectune.models import saved
from aspectune.models.tokens import tokenize
from aspectune.tasks import get_task
from aspectune.tasks.metrics import Metrics

_CHUNK = 1024  # documents sorted by length together; bounds the memory for any size of input


class Predictor:
    """A saved model, ready to use. Only `predict` is public."""

    def __init__(self, folder: Path, allow_gpu: bool = True) -> None:
        network, self._tokenizer, self.description = saved.restore(folder)
        self._network = network.to("cuda" if allow_gpu and torch.cuda.is_available() else "cpu")
        self.task = get_task(self.description.task)

    def predict(self, texts: Iterable[str]) -> list[dict[str, Any]]:
        """One record per text, as `aspectune predict` writes them. Ids count from 1."""
        if isinstance(texts, str):
            raise InputError("predict takes a list of texts. For one text, call predict([text]).")
        documents = []
        for number, text in enumerate(texts, 1):
            if not isinstance(text, str):
                raise InputError(f"text {number} is {brief(text)}, not a string. Replace or remove it.")
            documents.append(Document(number, whole_characters(text)))
        return [to_record(document) for document in self.annotate(documents)]

    def annotate(self, documents: Iterable[Document]) -> Iterator[Document]:
        stream = iter(documents)
        while chunk := list(islice(stream, _CHUNK)):
            examples = [self.task.example(document) for document in chunk]
            rows = tokenize(self._tokenizer, examples, self.description.params.max_length)
            for document, output in zip(chunk, self._network.infer(rows), strict=True):
                yield self.task.annotate(document, output, self.description.scheme)

    def evaluate(self, gold: Sequence[Document]) -> Metrics:
        """The scores on documents that the task has selected."""
        return self.task.score(list(self.annotate(gold)), gold)
