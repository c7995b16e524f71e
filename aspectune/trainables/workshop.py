"""What a worker keeps from one trial to the next."""

import copy
from typing import Any

import torch

from aspectune.models.encoder import load_tokenizer, load_weights
from aspectune.models.network import Network
from aspectune.models.params import Params
from aspectune.models.tokens import Row, tokenize
from aspectune.tasks import get_task
from aspectune.trainables.job import Job


class Workshop:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.task = get_task(job.task)
        self.labels = self.task.labels(job.train)
        self.targets = [self.task.target(document, self.labels) for document in job.train]
        self.device = torch.device("cuda" if job.gpus else "cpu")
        self._tokenizers: dict[str, Any] = {}
        self._rows: dict[tuple[str, int], tuple[list[Row], list[Row]]] = {}
        self._weights: dict[str, Any] = {}

    def tokenizer(self, model: str) -> Any:
        if model not in self._tokenizers:
            self._tokenizers[model] = load_tokenizer(self.job.encoders[model].folder)
        return self._tokenizers[model]

    def rows(self, params: Params) -> tuple[list[Row], list[Row]]:
        """The tokenised train and dev sets."""
        key = (params.model, params.max_length)
        if key not in self._rows:
            train, dev = (
                tokenize(self.tokenizer(params.model), [self.task.example(d) for d in documents], key[1])
                for documents in (self.job.train, self.job.dev)
            )
            self._rows[key] = train, dev
        return self._rows[key]

    def network(self, params: Params, seed: int) -> Network:
        """The pretrained encoder with a new head, the same whatever ran before."""
        if params.model not in self._weights:
            self._weights.clear()  # one spare copy at a time, however many encoders the sweep has
            torch.manual_seed(0)  # for weights that the checkpoint lacks
            self._weights[params.model] = load_weights(self.job.encoders[params.model].folder)
        torch.manual_seed(seed)
        encoder = copy.deepcopy(self._weights[params.model])
        return Network(encoder, self.task.kind, self.task.classes(self.labels), params).to(self.device)
