"""What a worker keeps from one run to the next: tokenised data, pretrained weights, and measurements of memory."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from aspectune.data.document import Document, categories_in
from aspectune.data.split import DEV_FOLD
from aspectune.inference.fingerprints import fingerprints, load_fingerprints
from aspectune.inference.saved_model import build_network
from aspectune.models.category_names import name_rows
from aspectune.models.config import Config
from aspectune.models.encoder import load_blank, load_tokenizer, load_weights
from aspectune.models.heads.base import Targets
from aspectune.models.network import Network
from aspectune.models.tokens import TokenRow, seen_ids, targets_by_row, tokenize
from aspectune.planning.memory import HeadSize, MicroBatchPlan, estimate, plan_micro_batches, precision_for
from aspectune.planning.resources import memory_limit_here
from aspectune.planning.training_data import TrainingData
from aspectune.tasks.objective import Objective
from aspectune.tasks.values import LabelSchema, SigmoidTarget
from aspectune.trainables import device
from aspectune.trainables.job import Job, Run
from aspectune.trainables.probe import MeasuredMemory, measure_memory
from aspectune.units import MIB

_LOADED_BY_TRAINING = 80 * MIB  # kernels and code that are paged in only by the first steps


class _Tokenized(NamedTuple):
    """The rows of each document."""

    train: list[list[TokenRow]]
    dev: list[list[TokenRow]]


class WorkerCache:
    def __init__(self, job: Job, *, is_pretrained: bool = True) -> None:
        """Encoders that are not pretrained get random weights, which is enough to time them."""
        self.job = job
        self.task = job.data.task
        self.schema = job.data.schema
        self.objective = job.objective
        self.epoch_objective: str | None = job.objective.name  # picks the epoch that is saved; None takes the last
        self.part_label: str | None = None  # for one network of a task that has one per label
        self._with_all_labels = job.data.train
        self.device = torch.device(job.resources.device)
        self.memory_limit = memory_limit_here(job.resources)
        self._fingerprints = fingerprints(job.data.train)
        self._precision = device.choose_precision(self.device, job.precision)
        self._is_pretrained = is_pretrained
        self._tokenizers: dict[str, Any] = {}
        self._tokenized: dict[tuple[str, int], _Tokenized] = {}  # by encoder and max_length
        self._pretrained: dict[Path, Any] = {}  # by folder
        self._measured: dict[str, MeasuredMemory] = {}
        self._base_memory = 0  # the process's RAM before it held any weights

    def for_finishing(self, documents: list[Document]) -> "WorkerCache":
        """The cache for a run on these documents. It has the labels of all, so that such runs can be averaged."""
        data = self.job.data
        return self._on_other_data(data.learning_all_of(documents), data.whole_schema, data.labelled)

    def for_first_fold(self) -> "WorkerCache":
        """The same for a run on train, which is scored on dev after each epoch."""
        data = self.job.data
        cache = self._on_other_data(replace(data, train=data.learnt_in(DEV_FOLD)), data.whole_schema, data.labelled)
        cache.objective = self.objective
        return cache

    def for_first_stage(self, weak: list[Document]) -> "WorkerCache":
        data = self.job.data.with_only(weak)
        return self._on_other_data(data, data.schema, weak)

    def _on_other_data(self, data: TrainingData, schema: LabelSchema, with_all_labels: list[Document]) -> "WorkerCache":
        """Its run keeps its last epoch."""
        cache = self.keeping_the_last_epoch()
        cache.job, cache._tokenized, cache._fingerprints = replace(self.job, data=data), {}, fingerprints(data.train)
        cache.schema, cache._with_all_labels, cache.objective = schema, with_all_labels, Objective()
        return cache

    def going_on_from(self, first_stage: Path, encoder_name: str) -> "WorkerCache":
        """The cache in which this encoder's weights and heads are those of a saved model."""
        cache, encoder = copy.copy(self), replace(self.job.encoders[encoder_name], folder=first_stage)
        cache.job = replace(self.job, encoders=self.job.encoders | {encoder_name: encoder})
        return cache

    def for_part(self, number: int) -> "WorkerCache":
        """The cache for one network of a task that has a network per label. It shares all that this one keeps."""
        part, task = copy.copy(self), self.task.parts(self.schema)[number]
        part.part_label = self.schema.labels[number]
        part.task, part.schema = task, task.examples.schema(self._with_all_labels, self.schema.phrases)
        if self.objective.function:  # a user's function scores whole predictions, not those of one label
            part.objective = Objective()
        return part

    def keeping_the_last_epoch(self) -> "WorkerCache":
        cache = copy.copy(self)
        cache.epoch_objective = None
        return cache

    def trained_texts(self, encoder_name: str) -> set[str]:
        """The hashes of the training texts, and of those that the encoder has learnt as an earlier model."""
        return self._fingerprints | load_fingerprints(self.job.encoders[encoder_name].folder)

    def name_rows(self, config: Config) -> list[TokenRow]:
        """The categories' names, if this config learns from them, or if some category has nothing else."""
        if not (config.category_names and self.schema.categories) and not self.schema.without_examples:
            return []
        return name_rows(self.tokenizer(config.model), self.schema, config.max_length)

    def precision(self, encoder_name: str) -> str:
        return precision_for(self.job.encoders[encoder_name], self._precision)

    def tokenizer(self, encoder_name: str) -> Any:
        if encoder_name not in self._tokenizers:
            self._tokenizers[encoder_name] = load_tokenizer(self.job.encoders[encoder_name].folder)
        return self._tokenizers[encoder_name]

    def train_rows(self, config: Config) -> list[TokenRow]:
        return [row for rows in self._rows(config).train for row in rows]

    def dev_examples(self, config: Config) -> list[list[TokenRow]]:
        """The rows of each dev document."""
        return self._rows(config).dev

    def targets(self, config: Config) -> list[Targets]:
        """For each head, what to learn from each training row."""
        examples, schema = self.task.examples, self.schema
        first: list[Sequence[int]] = []
        auxiliary: dict[str, list[SigmoidTarget]] = {name: [] for name in examples.auxiliary_heads(schema)}
        for document, rows in zip(self.job.data.train, self._rows(config).train, strict=True):
            first += targets_by_row(examples.example(document, schema), rows, examples.target(document, schema))
            by_head = examples.auxiliary_targets(document, schema, [len(row.words) for row in rows])
            for name, targets in by_head.items():
                auxiliary[name] += targets
        return [first, *auxiliary.values()]

    def new_network(self, run: Run) -> Network:
        """The pretrained encoder with a new head. It is the same whatever ran before."""
        facts = self.job.encoders[run.config.model]
        if facts.folder not in self._pretrained:
            self._load_pretrained(facts.folder)
        torch.manual_seed(run.finishing.head_seed if run.finishing else run.seed)
        encoder = copy.deepcopy(self._pretrained[facts.folder])
        return build_network(encoder, self.task, self.schema, run.config, facts.summary_token).to(self.device)

    def micro_batch_plan(self, network: Network, config: Config) -> MicroBatchPlan:
        """How this config's steps stay within the memory limit here. Raises `DoesNotFit`."""
        rows, precision = self.train_rows(config), self.precision(config.model)
        ids = seen_ids(rows)
        if config.model not in self._measured:
            self._measured[config.model] = measure_memory(network, precision, self._base_memory, token_id=int(ids[-1]))
        footprint = estimate(
            self.job.encoders[config.model],
            replace(HeadSize.of(self.task, self.schema, self.job.data.dev), crf=config.crf),
            device=self.job.resources.device,
            precision=precision,
            distinct_ids=len(ids),
            in_ray=self.job.in_ray,
        )
        footprint = self._measured[config.model].correct(footprint)
        return plan_micro_batches(footprint, self.memory_limit, longest_row=max(map(len, rows)))

    def _rows(self, config: Config) -> _Tokenized:
        def rows_of(documents: Sequence[Document], schema: LabelSchema, *, may_cut: bool) -> list[list[TokenRow]]:
            examples = [self.task.examples.example(document, schema) for document in documents]
            tokenizer, usual = self.tokenizer(config.model), self.job.data.usual_characters
            return tokenize(tokenizer, examples, config.max_length, may_cut=may_cut, usual_characters=usual)

        key, data = (config.model, config.max_length), self.job.data
        if key not in self._tokenized:
            dev_schema = self.task.examples.schema_for(self.schema, categories_in(data.dev))
            train = rows_of(data.train, self.schema, may_cut=True)
            self._tokenized[key] = _Tokenized(train, dev=rows_of(data.dev, dev_schema, may_cut=False))
        return self._tokenized[key]

    def _load_pretrained(self, folder: Path) -> None:
        self._pretrained.clear()  # one spare copy at a time, however many encoders the sweep has
        device.release_free_memory(self.device)
        self._base_memory = 0 if self.job.resources.gpus else device.memory_in_use(self.device) + _LOADED_BY_TRAINING
        torch.manual_seed(0)  # for weights that the checkpoint lacks
        load = load_weights if self._is_pretrained else load_blank
        self._pretrained[folder] = load(folder)
