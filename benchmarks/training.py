"""Seconds per optimiser step: Aspectune and its peers in turn, on the same texts, encoder, batch size and threads."""

import argparse
import os
import random
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import torch
from common import DISTILBERT, MINILM, RESTAURANTS, SYN, in_new_process, spread, worker_cache

from aspectune.data.read import read_labelled
from aspectune.models.config import Config
from aspectune.models.encoder import quiet, resolve
from aspectune.models.fast import linear
from aspectune.planning.resources import TrialResources
from aspectune.trainables.job import Run
from aspectune.trainables.stepper import Stepper, targets_of_rows

BATCH, LENGTH = 32, 256


@dataclass(frozen=True)
class Case:
    data: Path
    model: str
    warm_steps: int
    steps: int
    fixed_steps: int  # padded to 256, every step costs the same


CASES = {"germeval": Case(SYN, DISTILBERT, 1, 3, 1), "semeval": Case(RESTAURANTS, MINILM, 8, 16, 1)}


def cache_for(case, threads):
    documents, resources = read_labelled(case.data).documents, TrialResources(threads, 0, 2**34, 1)
    return worker_cache("aspects", documents, documents[:1], resolve(case.model), resources, "fp32")


def ours(case, threads, batches, variant):
    torch.set_num_threads(threads)
    linear.USE_ONEDNN &= variant != "mkl"
    cache, config = cache_for(case, threads), Config(model=case.model)
    rows, targets, network = cache.train_rows(config), cache.targets(config), cache.new_network(Run(config, 0))
    stepper = Stepper(network, config, rows, cache.micro_batch_plan(network, config), "fp32")
    ends = [time.perf_counter()]
    for step, batch in enumerate(batches):
        stepper.step([rows[i] for i in batch], targets_of_rows(targets, batch), rate_factor=1.0, seed=[step])
        ends.append(time.perf_counter())
    return ends


def trainer(case, threads, batches, variant):
    import transformers

    torch.set_num_threads(threads)
    cache, ends = cache_for(case, threads), []
    tokenizer, classes = cache.tokenizer(case.model), range(len(cache.schema.labels))
    padding = "max_length" if variant == "fixed" else False
    examples = [
        {
            **tokenizer(cache.job.data.train[i].text, truncation=True, max_length=LENGTH, padding=padding),
            "labels": [
                float(label in cache.task.examples.target(cache.job.data.train[i], cache.schema)) for label in classes
            ],
        }
        for batch in batches
        for i in batch
    ]

    class Clock(transformers.TrainerCallback):
        def on_train_begin(self, *_, **__):
            ends.append(time.perf_counter())

        on_step_end = on_train_begin

    with quiet(), tempfile.TemporaryDirectory() as out:
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            case.model, num_labels=len(classes), problem_type="multi_label_classification"
        )
        arguments = transformers.TrainingArguments(
            out,
            per_device_train_batch_size=BATCH,
            num_train_epochs=1,
            train_sampling_strategy="sequential",  # the batches are already drawn
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            use_cpu=True,
        )
        run = transformers.Trainer(model, arguments, train_dataset=examples, processing_class=tokenizer)
        run.callback_handler.callbacks = [run.callback_handler.callbacks[0], Clock()]
        run.train()
    return ends


def evenly(items, count):
    return [items[int((k + 0.5) * len(items) / count)] for k in range(count)]


def chunks(indices):
    return [indices[start : start + BATCH] for start in range(0, len(indices) - BATCH + 1, BATCH)]


def draw(case, lengths, seed):
    """Random batches, and batches from Trainer's length grouping; each set has the whole file's mix of lengths."""
    from transformers.trainer_pt_utils import get_length_grouped_indices

    rng, everything = random.Random(seed), range(len(lengths))
    warm = chunks(rng.sample(everything, case.warm_steps * BATCH))
    timed = evenly(sorted(everything, key=lambda i: (lengths[i], rng.random())), case.steps * BATCH)
    rng.shuffle(timed)
    grouped = chunks(get_length_grouped_indices(lengths, BATCH, generator=torch.Generator().manual_seed(seed)))
    grouped.sort(key=lambda batch: max(lengths[i] for i in batch))
    return warm, chunks(timed), evenly(grouped, max(case.steps, 6))


def compare(case, threads, rounds):
    lengths = [len(row) for row in cache_for(case, threads).train_rows(Config(model=case.model))]
    tokens_per_step = BATCH * sum(lengths) / len(lengths)
    seconds = {}
    for seed in range(rounds):
        warm, timed, grouped = draw(case, lengths, seed)
        contenders = {
            "Aspectune": (ours, warm, timed, ""),
            "Aspectune without oneDNN": (ours, warm, timed, "mkl"),
            "Trainer": (trainer, warm, timed, ""),
            "Trainer, length grouping": (trainer, grouped[:1], grouped, ""),
            "Trainer, fixed padding": (trainer, warm[:1], timed[: case.fixed_steps], "fixed"),
        }
        for name, (function, first, batches, variant) in contenders.items():
            ends = in_new_process(function, case, threads, first + batches, variant)
            tokens = sum(lengths[i] for batch in batches for i in batch)
            steps = len(batches) if variant == "fixed" else tokens / tokens_per_step
            seconds.setdefault(name, []).append((ends[-1] - ends[len(first)]) / steps)

    print(f"\n{case.model} on {case.data.name}, {threads} threads: median (range) of {rounds} rounds")
    for name, values in seconds.items():
        ratios = [theirs / own for theirs, own in zip(values, seconds["Aspectune"], strict=True)]
        print(f"  {name:26} {spread(values, 3):28} s a step   {spread(ratios)} x our time")
    torch.set_num_threads(threads)
    rate = linear.operations_per_second(torch.device("cpu"))
    work = 6 * resolve(case.model).body_parameters * tokens_per_step
    shares = [work / value / rate for value in seconds["Aspectune"]]
    print(f"  share of the matrix-product rate ({rate / 1e9:.0f} GFLOP/s) on real tokens: {spread(shares)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=CASES, action="append")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    for name in args.case or CASES:
        compare(CASES[name], args.threads, args.rounds)
