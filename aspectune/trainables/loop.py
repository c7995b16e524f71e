"""The fine-tuning loop. It serves every task and never asks which one it is running."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch

from aspectune.errors import SweepError
from aspectune.models import saved
from aspectune.models.network import Network
from aspectune.models.params import Params
from aspectune.models.tokens import Row
from aspectune.tasks.base import Scheme
from aspectune.tasks.metrics import Metrics
from aspectune.trainables.device import held_within, read_peak, release, reset_peak
from aspectune.trainables.job import Epoch, Report, best_of
from aspectune.trainables.snapshots import Snapshots
from aspectune.trainables.stepper import Stepper, rate_factor
from aspectune.trainables.workshop import Workshop


def fine_tune(
    workshop: Workshop, params: Params, seed: int, out: Path, snapshots: Snapshots | None = None
) -> Iterator[Report]:
    """Train, and report after every step. After each epoch, `out` holds the best epoch's model so far.

    All randomness follows from the seed and the step's number, so a trial that continues from a snapshot
    ends as it would have without the break. It first reports the snapshot's epochs again.
    """
    torch.set_num_threads(workshop.job.share.cpus)
    release(workshop.device)
    reset_peak(workshop.device)
    train, dev = workshop.rows(params)
    network = workshop.network(params, seed)
    layout = workshop.layout(network, params)
    targets = workshop.targets
    if network.head.per_word:  # only training drops the words beyond max_length; the gold keeps them
        targets = [target[: len(row.words)] for target, row in zip(targets, train, strict=True)]
    network.head.adapt(targets, prior=params.label_prior, weighted=params.class_weights)
    with snapshots.newest() if snapshots else nullcontext() as snapshot:
        if snapshot:
            snapshot.restore_weights(network)
        stepper = Stepper(network, params, train, layout, workshop.precision)
        if snapshot:
            snapshot.restore_optimizer(stepper)
    history = snapshot.history if snapshot else []
    yield from (Report(epoch.number / params.epochs, epoch) for epoch in history)

    per_epoch = math.ceil(len(train) / params.batch_size)
    steps = per_epoch * params.epochs
    longest = sorted(map(len, train), reverse=True)[: params.batch_size]
    with held_within(workshop.device, workshop.memory - layout.footprint.base, layout.ceiling(longest)):
        for epoch in range(len(history) + 1, params.epochs + 1):
            order = np.random.default_rng([seed, epoch]).permutation(len(train))
            loss = seconds = 0.0
            for index in range(per_epoch):
                started = time.perf_counter()
                step = (epoch - 1) * per_epoch + index
                batch = order[index * params.batch_size : (index + 1) * params.batch_size]
                rows, wanted = [train[i] for i in batch], [targets[i] for i in batch]
                factor = rate_factor(step, steps, params.warmup)
                loss += len(batch) * stepper.step(rows, wanted, factor, seed=(seed, epoch, index + 1))
                seconds += time.perf_counter() - started
                yield Report((step + 1) / steps)

            with stepper.paused():
                started = time.perf_counter()
                scheme, metrics = _evaluate(workshop, network, dev, params)
                seconds += time.perf_counter() - started
                if not history or metrics["f1"] > best_of(history).dev["f1"]:
                    description = saved.Description(workshop.task.name, scheme, params, seed, epoch, metrics)
                    saved.save(out, network, workshop.tokenizer(params.model), description)
                history.append(
                    Epoch(epoch, loss / len(train), metrics, seconds, read_peak(workshop.device), time.time())
                )
                if snapshots and epoch < params.epochs:
                    snapshots.save(stepper, history)
            yield Report(epoch / params.epochs, history[-1], done=epoch == params.epochs)


def _evaluate(workshop: Workshop, network: Network, dev: Sequence[Row], params: Params) -> tuple[Scheme, Metrics]:
    task, gold, labels = workshop.task, workshop.job.dev, workshop.labels
    outputs = network.infer(dev)
    if not all(np.isfinite(output.probabilities).all() for output in outputs):
        raise SweepError("training diverged: the model's outputs are NaN. Lower the learning rate.")
    threshold = task.fit_threshold(gold, outputs, labels) if params.threshold == "fit" else params.threshold
    scheme = Scheme(labels, threshold)
    predicted = [task.annotate(document, output, scheme) for document, output in zip(gold, outputs, strict=True)]
    return scheme, task.score(predicted, gold)
