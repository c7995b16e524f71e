"""The fine-tuning loop. It serves every task and never asks which one it is running."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from aspectune.errors import SweepError
from aspectune.models import saved
from aspectune.models.network import Network
from aspectune.models.params import Params
from aspectune.tasks.aspects import side_by_side
from aspectune.tasks.base import Output, Scheme
from aspectune.tasks.sampling import Sampler
from aspectune.trainables.device import held_within, read_peak, release, reset_peak
from aspectune.trainables.job import Epoch, Report, best_of
from aspectune.trainables.snapshots import Snapshots
from aspectune.trainables.stepper import Stepper, rate_factor
from aspectune.trainables.workshop import Workshop

_EVALUATION_COST = 0.4  # the time of evaluating a token, over that of training on one

Keep = Callable[[Network, Scheme, list[Output], Sequence[Epoch]], None]
"""Is offered the network after each epoch, with its scheme, its outputs on dev, and the epochs so far."""


def fine_tune(
    workshop: Workshop,
    params: Params,
    seed: int,
    out: Path,
    snapshots: Snapshots | None = None,
    deadline: float = math.inf,
) -> Iterator[Report]:
    """Train, and report after every step. Whenever an epoch is reported, `out` holds the best epoch's model.

    Training ends early, in mid-epoch, when one more step and an evaluation would pass the `deadline`, in Unix time.
    """

    def describe(scheme: Scheme, epoch: Epoch) -> None:
        job = workshop.job
        summary_token = job.encoders[params.model].summary_token
        description = saved.Description(
            job.task, scheme, params, seed, epoch.number, epoch.dev, job.preparation, summary_token
        )
        saved.describe(out, workshop.tokenizer(params.model), description, workshop.trained_texts)

    def keep(network: Network, scheme: Scheme, _: list[Output], history: Sequence[Epoch]) -> None:
        if best_of(history, workshop.job.objective) is history[-1]:
            saved.save_weights(out, network)
            describe(scheme, history[-1])

    if workshop.task.parts(workshop.scheme):
        return _train_parts(workshop, params, seed, out, describe, deadline)
    return _train(workshop, params, seed, keep, snapshots, deadline)


def _train_parts(
    workshop: Workshop, params: Params, seed: int, out: Path, describe: Callable[[Scheme, Epoch], None], deadline: float
) -> Iterator[Report]:
    """A model per label, one after another, each kept at its own best epoch. Together they report one epoch."""
    parts = workshop.task.parts(workshop.scheme)
    kept: dict[int, list[Output]] = {}
    epochs: list[Epoch] = []
    ends: list[Report] = []

    def keep(number: int, network: Network, _: Scheme, outputs: list[Output], history: Sequence[Epoch]) -> None:
        if (
            best_of(history[::-1], workshop.job.objective) is history[-1]
        ):  # the later of equals, as a label that dev lacks always scores 0
            saved.save_part(out, network, number)
            kept[number] = outputs

    for number, part in enumerate(parts):
        until = time.time() + (deadline - time.time()) / (len(parts) - number)  # so that no label goes untrained
        for report in _train(workshop.for_part(part), params, seed, partial(keep, number), None, until):
            epochs += [report.epoch] if report.epoch else []
            ends += [report] if report.done else []
            yield Report((number + report.progress) / len(parts))
    outputs = side_by_side(list(kept.values()))
    scheme, metrics = workshop.task.settle(
        workshop.job.dev, outputs, workshop.scheme, params.threshold, workshop.job.objective
    )
    loss = fmean(end.epoch.loss for end in ends if end.epoch)
    seconds, peak = sum(epoch.seconds for epoch in epochs), max(epoch.peak_memory for epoch in epochs)
    whole = Epoch(params.epochs, loss, metrics, seconds, peak, time.time())
    describe(scheme, whole)
    yield Report(1.0, whole, done=True, cut_short=any(end.cut_short for end in ends))


def _train(
    workshop: Workshop, params: Params, seed: int, keep: Keep, snapshots: Snapshots | None, deadline: float
) -> Iterator[Report]:
    """All randomness follows from the seed and the step's number.

    So a trial that continues from a snapshot ends as it would have without the break. It first reports the
    snapshot's epochs again.
    """
    torch.set_num_threads(workshop.job.share.cpus)
    release(workshop.device)
    reset_peak(workshop.device)
    train, dev = workshop.rows(params)
    network = workshop.network(params, seed)
    layout = workshop.layout(network, params)
    targets = workshop.targets(params)
    sampler = Sampler(targets, workshop.task.unrelated, params.undersample, params.oversample)
    drawn = [targets[index] for index in sampler.epoch([seed, 1])]  # the frequencies that the head will meet
    network.head.adapt(drawn, prior=params.label_prior, weighted=params.class_weights)
    with snapshots.newest() if snapshots else nullcontext() as snapshot:
        if snapshot:
            snapshot.restore_weights(network)
        stepper = Stepper(network, params, train, layout, workshop.precision(params.model))
        if snapshot:
            snapshot.restore_optimizer(stepper)
    history = snapshot.history if snapshot else []
    yield from (Report(epoch.number / params.epochs, epoch, replayed=True) for epoch in history)

    per_epoch = math.ceil(len(sampler) / params.batch_size)
    steps = per_epoch * params.epochs
    dev_tokens = sum(len(row) for rows in dev for row in rows)
    longest = sorted(map(len, train), reverse=True)[: params.batch_size]
    limit, spare = workshop.memory - layout.footprint.base, workshop.memory - layout.peak(longest)
    with held_within(workshop.device, limit, layout.ceiling(longest), spare):
        for epoch in range(len(history) + 1, params.epochs + 1):
            order = sampler.epoch([seed, epoch])
            loss = seconds = seen = trained_tokens = 0.0
            for index in range(per_epoch):
                started = time.perf_counter()
                step = (epoch - 1) * per_epoch + index
                batch = order[index * params.batch_size : (index + 1) * params.batch_size]
                rows, wanted = [train[i] for i in batch], [targets[i] for i in batch]
                factor = rate_factor(step, steps, params.warmup)
                loss += len(batch) * stepper.step(rows, wanted, factor, seed=(seed, epoch, index + 1))
                step_seconds = time.perf_counter() - started
                seconds += step_seconds
                seen += len(batch)
                trained_tokens += sum(map(len, rows))
                yield Report((step + 1) / steps)
                evaluation_seconds = _EVALUATION_COST * dev_tokens * seconds / trained_tokens
                is_late = time.time() + step_seconds + evaluation_seconds > deadline and step + 1 < steps
                if is_late:
                    break
            is_last = is_late or epoch == params.epochs

            with stepper.paused():
                started = time.perf_counter()
                outputs = network.infer(dev)
                if not all(np.isfinite(output.probabilities).all() for output in outputs):
                    raise SweepError("training diverged: the model's outputs are NaN. Lower the learning rate.")
                scheme, metrics = workshop.task.settle(
                    workshop.job.dev, outputs, workshop.scheme, params.threshold, workshop.job.objective
                )
                seconds += time.perf_counter() - started
                history.append(Epoch(epoch, loss / seen, metrics, seconds, read_peak(workshop.device), time.time()))
                keep(network, scheme, outputs, history)
                if snapshots and not is_last and time.time() + 2 * snapshots.save_seconds < deadline:
                    snapshots.save(stepper, history)
            yield Report(epoch / params.epochs, history[-1], done=is_last, cut_short=is_late)
            if is_last:
                return
