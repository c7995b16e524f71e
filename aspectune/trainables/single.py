"""`train`: one config, from its files to a saved model."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from aspectune.data.document import Document
from aspectune.data.read import file_reader
from aspectune.data.split import NO_FOLD
from aspectune.files import new_folder, require_unused
from aspectune.inference import caveats
from aspectune.inference.label_rate import keep_to_label_rate
from aspectune.inference.metadata import read_metadata, write_metadata
from aspectune.inference.predictor import Predictor
from aspectune.models.encoder import resolve
from aspectune.planning.encoder_choice import with_encoders
from aspectune.planning.inputs import read_inputs
from aspectune.planning.teacher_bias import warning_on_dev
from aspectune.planning.training_data import TrainingData
from aspectune.spaces.defaults import centre
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks.metrics import COLLAPSED_BELOW, Metrics
from aspectune.tasks.objective import Objective
from aspectune.trainables.in_process import (
    OnUpdate,
    TrainedModel,
    require_one_config,
    run_to_the_end,
    without_scores,
    worker_here,
)
from aspectune.trainables.job import Run, first_stage_of
from aspectune.trainables.only_weak import train_on_weak_labels

if TYPE_CHECKING:
    from aspectune.trainables.worker_cache import WorkerCache

log = logging.getLogger(__name__)

_ENOUGH_TO_CHOOSE_ON = 150  # held-out texts
_MOST_LEFT_UNLEARNT = 0.25  # of the new texts


def train_one(
    spec: SweepSpec, objective: Objective | None, out: Path, on_update: OnUpdate, deadline: float = math.inf
) -> TrainedModel:
    """Train the config that `spec` fixes, with the default space's centre for the rest, and save it.

    The `deadline` is a Unix time, and binds only a run on weak labels alone.
    """
    require_unused(out)
    require_one_config(spec, "train")
    if not spec.data.train:
        return train_on_weak_labels(spec, objective, out.resolve(), on_update, deadline)
    find_encoder, read_file = cache(resolve), file_reader(spec.data.read_options)
    spec = with_encoders(spec, find_encoder, read_file)
    inputs = read_inputs(spec, objective, find_encoder=find_encoder, read_file=read_file)
    data, config = inputs.data, centre(inputs.spaces[spec.encoder_names[0]])
    is_refitted = not spec.data.dev and _needs_its_dev_texts(data)
    if is_refitted and isinstance(config.threshold, str):
        config = config.replace(threshold=inputs.task.decoder.usual_threshold)
    run = Run(config, spec.seed)
    with (
        worker_here(run, spec, inputs) as pretrained,
        new_folder(out.resolve(), is_output=True) as folder,
        _after_weak_labels(pretrained, run, inputs.weak, on_update) as worker,
    ):
        if is_refitted:
            log.info(
                "A first run is scored on the %d held-out texts, and a second learns all %d. "
                "Both keep their last epoch",
                *(len(data.dev), len(data.labelled)),
            )
            dev, warnings = _score_on_dev(worker, run, on_update)
            warnings += _refit(worker, run, folder, dev, on_update, may_raise_threshold=not spec.fixes_threshold)
        else:
            run_to_the_end(worker, run, folder, on_update)

    predictor = Predictor(out, allow_gpu=bool(worker.job.resources.gpus))
    if not is_refitted:
        warnings = _warnings(predictor, data)
    warnings += warning_on_dev(inputs.weak if config.weak_epochs else [], len(data.labelled))
    return TrainedModel.of(predictor, config, inputs, warnings)


@contextmanager
def _after_weak_labels(
    worker: "WorkerCache", run: Run, weak: list[Document], on_update: OnUpdate
) -> Iterator["WorkerCache"]:
    """Yield the worker that goes on from the run's first stage, if it has one."""
    if not run.config.weak_epochs:
        yield worker
        return
    stage = first_stage_of(run, worker.task, worker.job.encoders[run.config.model])
    log.info("First stage: %d epochs on %d weak texts", stage.config.epochs, len(weak))
    with TemporaryDirectory() as scratch:
        model = Path(scratch)
        run_to_the_end(worker.for_first_stage(weak), stage, model, lambda update: on_update(without_scores(update)))
        log.info("Second stage: your own labels")
        yield worker.going_on_from(model, run.config.model)


def _needs_its_dev_texts(data: TrainingData) -> bool:
    """Whether our own dev split is too small to choose by, or holds much of what is new to an earlier model."""
    new_count = len(data.labelled) - data.folds.count(NO_FOLD)
    return len(data.dev) < _ENOUGH_TO_CHOOSE_ON or len(data.dev) > _MOST_LEFT_UNLEARNT * new_count


def _warnings(predictor: Predictor, data: TrainingData) -> list[str]:
    answers = predictor.answer(data.dev)
    return caveats.of_trained_model(predictor, train=data.train, dev=data.dev, predicted=answers, tests={})


def _score_on_dev(worker: "WorkerCache", run: Run, on_update: OnUpdate) -> tuple[Metrics, list[str]]:
    """The dev scores of the run's last epoch, and its warnings. The model is thrown away."""
    with TemporaryDirectory() as scratch:
        run_to_the_end(
            worker.keeping_the_last_epoch(),
            run,
            Path(scratch),
            lambda update: on_update(replace(update, progress=update.progress / 2)),
        )
        predictor = Predictor(Path(scratch), allow_gpu=bool(worker.job.resources.gpus))
        return predictor.metadata.dev, _warnings(predictor, worker.job.data)


def _refit(
    worker: "WorkerCache", run: Run, folder: Path, dev: Metrics, on_update: OnUpdate, *, may_raise_threshold: bool
) -> list[str]:
    """Train on all labelled texts, and store the first run's `dev` scores with the model. Returns its warnings."""
    data = worker.job.data
    run_to_the_end(
        worker.for_finishing(data.labelled),
        run,
        folder,
        lambda update: on_update(replace(without_scores(update), progress=(1 + update.progress) / 2)),
    )
    write_metadata(folder, replace(read_metadata(folder), dev=dev, is_refit=True))
    predictor, checked = Predictor(folder, allow_gpu=bool(worker.job.resources.gpus)), data.checked_on(None)
    warnings = [keep_to_label_rate(predictor, checked) if may_raise_threshold else None]
    if (own := predictor.evaluate(checked)["f1"]) < COLLAPSED_BELOW * dev["f1"]:
        warnings.append(
            f"The model scores {own:.2f} on texts that it has learnt, far below the first run's {dev['f1']:.2f} "
            "on dev. Its training may have collapsed: train again with another seed, as in --set seed=1."
        )
    return list(filter(None, warnings))
