"""What a worker keeps from one trial to the next."""

import copy
from typing import Any

import torch

from aspectune.models.encoder import load_tokenizer, load_weights
from aspectune.models.network import Network
from aspectune.models.params import Params
from aspectune.models.tokens import Row, seen_ids, tokenize
from aspectune.spaces.memory import Layout, estimate, lay_out
from aspectune.spaces.resources import limit_here
from aspectune.tasks import get_task
from aspectune.trainables import device
from aspectune.trainables.job import Job
from aspectune.trainables.probe import Calibration, calibrate
from aspectune.units import MIB

_TO_COME = 80 * MIB  # kernels and code that only training pages in


class Workshop:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.task = get_task(job.task)
        self.labels = self.task.labels(job.train)
        self.targets = [self.task.target(document, self.labels) for document in job.train]
        self.device = torch.device(job.share.device)
        self.precision = device.choose_precision(self.device, job.precision)
        self.memory = limit_here(job.share)
        self._calibrations: dict[str, Calibration] = {}
        self._tokenizers: dict[str, Any] = {}
        self._rows: dict[tuple[str, int], tuple[list[Row], list[Row]]] = {}
        self._weights: dict[str, Any] = {}
        self._base = 0  # the process's RAM before it held any weights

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
            device.release(self.device)
            self._base = 0 if self.job.share.gpus else device.in_use(self.device) + _TO_COME
            torch.manual_seed(0)  # for weights that the checkpoint lacks
            self._weights[params.model] = load_weights(self.job.encoders[params.model].folder)
        torch.manual_seed(seed)
        encoder = copy.deepcopy(self._weights[params.model])
        return Network(encoder, self.task.kind, self.task.classes(self.labels), params).to(self.device)

    def layout(self, network: Network, params: Params) -> Layout:
        """How this config's steps stay within the memory limit here. Raises `DoesNotFit`."""
        train, _ = self.rows(params)
        seen, share, head = seen_ids(train), self.job.share, network.head
        if params.model not in self._calibrations:
            self._calibrations[params.model] = calibrate(network, self.precision, self._base, int(seen[-1]))
        encoder, classes = self.job.encoders[params.model], head.linear.out_features
        footprint = estimate(encoder, share.device, self.precision, classes, head.per_word, len(seen), self.job.in_ray)
        footprint = self._calibrations[params.model].apply(footprint)
        return lay_out(footprint, self.memory, max(map(len, train)))
