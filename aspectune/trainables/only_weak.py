"""Training on weak labels alone, which gives a model and no score."""

import logging
import math
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

from aspectune.data.read import read_labelled
from aspectune.errors import InputError
from aspectune.files import new_folder
from aspectune.inference.metadata import read_metadata, write_metadata
from aspectune.inference.predictor import Predictor
from aspectune.models.encoder import resolve
from aspectune.planning.cost import CostModel
from aspectune.planning.encoder_choice import with_encoders
from aspectune.planning.inputs import inputs_of
from aspectune.planning.splits import only_weak_splits
from aspectune.spaces.defaults import centre, usual_weak_epochs
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks.objective import Objective
from aspectune.trainables.in_process import OnUpdate, TrainedModel, run_to_the_end, without_scores, worker_here
from aspectune.trainables.job import Run

log = logging.getLogger(__name__)

_NO_SCORE = (
    "The model has learnt only weak labels, so no score can be given. "
    "Label 50 texts yourself, and pass them with --train beside --weak."
)
_TIME_FOR_TRAINING = 0.8  # the rest is for saving and testing, and for errors of the estimate


def train_on_weak_labels(
    spec: SweepSpec, objective: Objective | None, out: Path, on_update: OnUpdate, deadline: float = math.inf
) -> TrainedModel:
    """The user's settings apply to the one stage that there is. The `deadline` is a Unix time."""
    if spec.data.dev or "weak_epochs" in spec.space:
        raise InputError(
            "--dev and space.weak_epochs need your own labels for training. Pass those with --train. "
            "On weak labels alone, --test gives a score, and space.epochs sets the length."
        )
    find_encoder = cache(resolve)
    splits = only_weak_splits(spec)
    spec = with_encoders(spec, find_encoder, read_labelled, documents=splits.data.train)
    inputs = inputs_of(spec, splits, [], spec.search.objective_with(objective), find_encoder)
    config = centre(inputs.spaces[spec.encoder_names[0]])
    if isinstance(config.threshold, str):
        config = config.replace(threshold=inputs.task.decoder.usual_threshold)
    with worker_here(Run(config, spec.seed), spec, inputs) as worker, new_folder(out, is_output=True) as folder:
        seconds = _TIME_FOR_TRAINING * (deadline - time.time())
        if "epochs" not in spec.space:
            costs = CostModel.guessed(inputs, worker.job.resources, worker.precision(config.model))
            usual = usual_weak_epochs(inputs.task, inputs.encoders[config.model], len(inputs.data.train))
            config = config.replace(epochs=max(1, int(min(usual, seconds / costs.epoch_seconds(config)))))
        is_cut_short = run_to_the_end(
            worker.keeping_the_last_epoch(),
            Run(config, spec.seed),
            folder,
            lambda update: on_update(without_scores(update)),
            deadline=time.time() + seconds,
        )
        write_metadata(folder, replace(read_metadata(folder), dev={}))

    warnings = ["Time ran out while it trained. With more, the model would be better."] if is_cut_short else []
    warnings += [] if inputs.tests else [_NO_SCORE]
    predictor = Predictor(out, allow_gpu=bool(worker.job.resources.gpus))
    return TrainedModel.of(predictor, config, inputs, warnings)
