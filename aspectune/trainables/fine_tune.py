"""Training a run into a saved model."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

from aspectune.inference import saved_model
from aspectune.inference.metadata import ModelMetadata, is_saved_model, read_metadata
from aspectune.tasks.calibration import calibrate
from aspectune.tasks.label_sets import join_parts
from aspectune.tasks.values import LabelSchema, Output
from aspectune.trainables.job import Epoch, Run, TrialUpdate, best_epoch
from aspectune.trainables.loop import EpochEnd, TrainingLoop
from aspectune.trainables.snapshots import Snapshots
from aspectune.trainables.worker_cache import WorkerCache


def fine_tune(
    cache: WorkerCache, run: Run, out: Path, snapshots: Snapshots | None = None, deadline: float = math.inf
) -> Iterator[TrialUpdate]:
    """Train, with an update after every step. When the last is reported, `out` holds the best epoch's model.

    The `deadline` is a Unix time. Training stops in mid-epoch to meet it, and still leaves a model.
    """
    if cache.task.parts(cache.schema):
        yield from _fine_tune_parts(cache, run, out, deadline)
        return

    def save_if_best(end: EpochEnd) -> None:
        is_needed = cache.epoch_objective or snapshots or end.is_last
        if is_needed and best_epoch(end.history, cache.epoch_objective) is end.history[-1]:
            saved_model.save_weights(out, end.network)
            _save_metadata(cache, run, out, end.schema, end.history[-1])

    yield from TrainingLoop(cache, run, snapshots, deadline).updates(save_if_best)


def _fine_tune_parts(cache: WorkerCache, run: Run, out: Path, deadline: float) -> Iterator[TrialUpdate]:
    """Train a network per label, one after another, each kept at its own best epoch. Together they report one epoch."""
    parts = [cache.for_part(number) for number in range(len(cache.task.parts(cache.schema)))]
    best_outputs: dict[int, list[Output]] = {}
    epochs: list[Epoch] = []
    last_losses, is_cut_short = [], False

    def save_if_best(number: int, end: EpochEnd) -> None:
        latest_first = end.history[::-1]  # the later of equals, as a label that dev lacks always scores 0
        is_best = best_epoch(latest_first, parts[number].objective.name) is end.history[-1]
        if is_best if cache.epoch_objective else end.is_last:
            saved_model.save_part(out, end.network, number)
            best_outputs[number] = end.dev_outputs

    for number, part in enumerate(parts):
        part_deadline = time.time() + (deadline - time.time()) / (len(parts) - number)  # so that every label is trained
        for update in TrainingLoop(part, run, None, part_deadline).updates(partial(save_if_best, number)):
            if update.epoch:
                epochs.append(update.epoch)
            is_cut_short = is_cut_short or update.cut_short
            yield TrialUpdate((number + update.progress) / len(parts))
        last_losses.append(epochs[-1].loss)

    outputs, dev = join_parts(list(best_outputs.values())), cache.job.data.dev
    schema, metrics = calibrate(
        cache.task, outputs, dev, cache.schema, threshold=run.config.threshold, objective=cache.objective
    )
    whole = Epoch(
        number=run.config.epochs,
        loss=fmean(last_losses),
        dev=metrics,
        seconds=sum(epoch.seconds for epoch in epochs),
        peak_memory=max(epoch.peak_memory for epoch in epochs),
        finished=time.time(),
    )
    _save_metadata(cache, run, out, schema, whole)
    yield TrialUpdate(1.0, whole, done=True, cut_short=is_cut_short)


def _save_metadata(cache: WorkerCache, run: Run, out: Path, schema: LabelSchema, epoch: Epoch) -> None:
    encoder = cache.job.encoders[run.config.model]
    earlier = read_metadata(encoder.folder) if is_saved_model(encoder.folder) else None
    weak_texts = Counter(filter(None, (document.model_labelled_by for document in cache.job.data.train)))
    metadata = ModelMetadata(
        task=cache.task.name,
        schema=schema,
        params=run.config.model_dump(),
        seed=run.seed,
        epoch=epoch.number,
        dev=epoch.dev,
        preparation=cache.job.data.preparation,
        summary_token=encoder.summary_token,
        usual_characters=cache.job.data.usual_characters,
        sources=earlier.sources if earlier else (),
        weak_texts=dict(weak_texts + Counter(earlier.weak_texts if earlier else {})),
    )
    saved_model.save_metadata(out, metadata, cache.tokenizer(run.config.model), cache.trained_texts(run.config.model))
