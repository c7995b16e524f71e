"""Timing optimiser steps of `aspects`: ours and those of transformers' Trainer, on the same texts and encoder."""

import random
import tempfile
import time
from dataclasses import dataclass

import torch
from common import worker_cache

from aspectune.data.document import Document
from aspectune.models.config import Config
from aspectune.models.encoder import Encoder, quiet
from aspectune.planning.resources import TrialResources
from aspectune.trainables.device import within_memory
from aspectune.trainables.job import Run
from aspectune.trainables.stepper import Stepper, targets_of_rows


@dataclass(frozen=True)
class Case:
    encoder: Encoder
    documents: list[Document]
    batch_size: int
    steps: int  # that are timed
    warm_steps: int
    resources: TrialResources

    @property
    def config(self):
        return Config(model=self.encoder.name, max_length=256)

    def cache(self):
        return worker_cache("aspects", self.documents, self.documents[:1], self.encoder, self.resources)


def now():
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def evenly(items, count):
    return [items[int((k + 0.5) * len(items) / count)] for k in range(count)]


def draw(case, lengths, seed, *, is_grouped):
    """Batches to warm up on and to time. The timed ones have the whole file's mix of lengths."""
    from transformers.trainer_pt_utils import get_length_grouped_indices

    rng, size, everything = random.Random(seed), case.batch_size, range(len(lengths))

    def chunks(indices):
        return [indices[start : start + size] for start in range(0, len(indices) - size + 1, size)]

    if is_grouped:
        batches = chunks(get_length_grouped_indices(lengths, size, generator=torch.Generator().manual_seed(seed)))
        batches.sort(key=lambda batch: max(lengths[i] for i in batch))
        return evenly(batches, case.warm_steps), evenly(batches, case.steps)
    timed = evenly(sorted(everything, key=lambda i: (lengths[i], rng.random())), case.steps * size)
    rng.shuffle(timed)
    return chunks(rng.sample(everything, case.warm_steps * size)), chunks(timed)


def tokens_per_second(case, contender, precision, seed=0):
    """The real tokens that a contender trains on. It is "ours", "Trainer" or "Trainer, grouped"."""
    torch.set_num_threads(case.resources.cpus)
    cache = case.cache()
    lengths = [len(row) for row in cache.train_rows(case.config)]
    warm, timed = draw(case, lengths, seed, is_grouped=contender == "Trainer, grouped")
    seconds = (our_seconds if contender == "ours" else trainer_seconds)(case, cache, warm, timed, precision)
    return sum(lengths[i] for batch in timed for i in batch) / seconds


def our_seconds(case, cache, warm, timed, precision):
    config = case.config
    rows, targets, network = cache.train_rows(config), cache.targets(config), cache.new_network(Run(config, 0))
    stepper = Stepper(network, config, rows, cache.micro_batch_plan(network, config), precision)
    longest = sorted(map(len, rows), reverse=True)[: case.batch_size]
    with within_memory(cache.device, cache.memory_limit, stepper.plan, longest):
        for batches in (warm, timed):
            started = now()
            for step, batch in enumerate(batches):
                stepper.step([rows[i] for i in batch], targets_of_rows(targets, batch), rate_factor=1.0, seed=[step])
    return now() - started


def trainer_seconds(case, cache, warm, timed, precision):
    import transformers

    tokenizer, classes, clock = cache.tokenizer(case.encoder.name), range(len(cache.schema.labels)), []
    examples = []
    for document in (cache.job.data.train[i] for batch in (*warm, *timed) for i in batch):
        target = cache.task.examples.target(document, cache.schema)
        ids = tokenizer(document.text, truncation=True, max_length=case.config.max_length, return_token_type_ids=False)
        examples.append({**ids, "labels": [float(label in target) for label in classes]})

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, arguments, state, *_, **__):
            if state.global_step in (len(warm), len(warm) + len(timed)):
                clock.append(now())

    with quiet(), tempfile.TemporaryDirectory() as out:
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            case.encoder.folder, num_labels=len(classes), problem_type="multi_label_classification", use_kernels=False
        )
        arguments = transformers.TrainingArguments(
            out,
            per_device_train_batch_size=case.batch_size,
            num_train_epochs=1,
            train_sampling_strategy="sequential",  # the batches are already drawn
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            use_cpu=not case.resources.gpus,
            bf16=precision == "bf16",
            fp16=precision == "fp16",
        )
        run = transformers.Trainer(model, arguments, train_dataset=examples, processing_class=tokenizer)
        run.callback_handler.callbacks = [run.callback_handler.callbacks[0], Clock()]
        run.train()
    return clock[1] - clock[0]
