"""The commands that judge a model or its output: `evaluate` and `score`."""

import logging
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aspectune.api import load
from aspectune.cli import data_flags, scores
from aspectune.cli.terminal import show_json
from aspectune.data.prepare import Preparation
from aspectune.data.read import read_labelled
from aspectune.errors import InputError
from aspectune.tasks import get_task
from aspectune.tasks.scoring import score_files

log = logging.getLogger(__name__)


def evaluate(args: Namespace) -> None:
    models = [args.model, *(name for name in args.files if Path(name).is_dir())]
    files = {name: read_labelled(Path(name), data_flags.parse(args)[0]) for name in args.files if name not in models}
    if not files:
        raise InputError("every argument is a folder, and so a model. Add a labelled file.")
    pipelines = {model: load(model, *args.then) for model in models}
    from aspectune.models import evaluation  # torch

    preparation = _preparation(args, [s.description.preparation for p in pipelines.values() for s in p.stages])
    Preparation(drop=tuple(args.drop), level=preparation.level).require_known(
        [d for file in files.values() for d in file.documents]
    )
    results = {
        model: {
            name: evaluation.evaluate(pipeline, file, preparation, data_flags.aspects(args))
            for name, file in files.items()
        }
        for model, pipeline in pipelines.items()
    }
    if args.json:
        show_json(results if len(results) > 1 else results[args.model])
    elif len(results) > 1:
        tasks = {model: pipeline.stages[0].task.name for model, pipeline in pipelines.items()}
        scores.print_cross_tables(results, tasks, args.per_label)
    else:
        scores.print_metrics(list(results[args.model].items()), args.per_label)


def _preparation(args: Namespace, trained: Sequence[Preparation] = (Preparation(),)) -> Preparation:
    """All models meet the same gold: prepared as the flags say, and otherwise as they all were in training."""
    levels = {own.level for own in trained}
    shared = [name for name in trained[0].drop if all(name in own.drop for own in trained)]
    found = Preparation(
        args.level or (levels.pop() if len(levels) == 1 else Preparation.level),
        tuple(dict.fromkeys([*shared, *args.drop])),
        args.only_with_spans or all(own.only_with_spans for own in trained),
    )
    if {found, *trained} != {Preparation()}:
        log.info("The gold is read %s", found)
    return found


def score(args: Namespace) -> None:
    reading = data_flags.parse(args)[0]
    own = replace(reading, columns={role: reading.columns[role] for role in reading.columns.keys() & {"text", "id"}})
    predicted, gold = read_labelled(args.predicted, own, "predictions"), read_labelled(args.gold, reading)
    metrics = score_files(get_task(args.task), predicted, gold, _preparation(args))
    if args.json:
        show_json(metrics)
    else:
        scores.print_metrics([(args.task, metrics)], args.per_label)
