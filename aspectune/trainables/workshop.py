"""What a worker keeps from one trial to the next."""

import copy
from collections.abc import Sequence
from typing import Any

import torch

from aspectune.data.document import categories_in
from aspectune.models.encoder import load_blank, load_tokenizer, load_weights
from aspectune.models.fingerprints import fingerprints
from aspectune.models.network import Network
from aspectune.models.params import Params
from aspectune.models.tokens import Row, seen_ids, share_out, tokenize
from aspectune.spaces.memory import HeadSize, Layout, estimate, lay_out, precision_for
from aspectune.spaces.resources import limit_here
from aspectune.tasks import get_task
from aspectune.tasks.base import Task
from aspectune.trainables import device
from aspectune.trainables.job import Job
from aspectune.trainables.probe import Calibration, calibrate
from aspectune.units import MIB

_TO_COME = 80 * MIB  # kernels and code that only training pages in


class Workshop:
    def __init__(self, job: Job, is_pretrained: bool = True) -> None:
        """Encoders that are not pretrained get random weights, which is enough to time them."""
        self.job, self._is_pretrained = job, is_pretrained
        self.task = get_task(job.task)
        self.scheme = self.task.scheme(job.train, job.phrases)
        self.device = torch.device(job.share.device)
        self.memory = limit_here(job.share)
        self._precision = device.choose_precision(self.device, job.precision)
        self._calibrations: dict[str, Calibration] = {}
        self._tokenizers: dict[str, Any] = {}
        self._rows: dict[tuple[str, int], tuple[list[list[Row]], list[list[Row]]]] = {}
        self._weights: dict[str, Any] = {}
        self.trained_texts = fingerprints(job.train)
        self._base = 0  # the process's RAM before it held any weights

    def precision(self, model: str) -> str:
        return precision_for(self.job.encoders[model], self._precision)

    def tokenizer(self, model: str) -> Any:
        if model not in self._tokenizers:
            self._tokenizers[model] = load_tokenizer(self.job.encoders[model].folder)
        return self._tokenizers[model]

    def for_part(self, task: Task) -> "Workshop":
        """For one of the task's parts. It shares all that this one keeps."""
        part = copy.copy(self)
        part.task, part.scheme = task, task.scheme(self.job.train, self.job.phrases)
        return part

    def _tokenized(self, params: Params) -> tuple[list[list[Row]], list[list[Row]]]:
        key = (params.model, params.max_length)
        if key not in self._rows:
            task, job = self.task, self.job
            asked = task.asking(self.scheme, categories_in(job.dev))
            train, dev = (
                tokenize(self.tokenizer(params.model), [task.example(d, scheme) for d in documents], params.max_length)
                for documents, scheme in ((job.train, self.scheme), (job.dev, asked))
            )
            self._rows[key] = train, dev
        return self._rows[key]

    def rows(self, params: Params) -> tuple[list[Row], list[list[Row]]]:
        """The training rows, and the rows of each dev document."""
        train, dev = self._tokenized(params)
        return [row for rows in train for row in rows], dev

    def targets(self, params: Params) -> list[Sequence[int]]:
        """What to learn from each training row."""
        task, scheme = self.task, self.scheme
        return [
            target
            for document, rows in zip(self.job.train, self._tokenized(params)[0], strict=True)
            for target in share_out(task.example(document, scheme), rows, task.target(document, scheme))
        ]

    def network(self, params: Params, seed: int) -> Network:
        """The pretrained encoder with a new head, the same whatever ran before."""
        if params.model not in self._weights:
            self._weights.clear()  # one spare copy at a time, however many encoders the sweep has
            device.release(self.device)
            self._base = 0 if self.job.share.gpus else device.in_use(self.device) + _TO_COME
            torch.manual_seed(0)  # for weights that the checkpoint lacks
            load = load_weights if self._is_pretrained else load_blank
            self._weights[params.model] = load(self.job.encoders[params.model].folder)
        torch.manual_seed(seed)
        encoder = copy.deepcopy(self._weights[params.model])
        return Network(encoder, self.task.kind, self.task.classes(self.scheme), params).to(self.device)

    def layout(self, network: Network, params: Params) -> Layout:
        """How this config's steps stay within the memory limit here. Raises `DoesNotFit`."""
        train, _ = self.rows(params)
        seen, precision = seen_ids(train), self.precision(params.model)
        if params.model not in self._calibrations:
            self._calibrations[params.model] = calibrate(network, precision, self._base, int(seen[-1]))
        encoder = self.job.encoders[params.model]
        head = HeadSize.of(self.task, self.scheme, self.job.dev, params.crf)
        footprint = estimate(encoder, self.job.share.device, precision, head, len(seen), self.job.in_ray)
        footprint = self._calibrations[params.model].apply(footprint)
        return lay_out(footprint, self.memory, max(map(len, train)))
