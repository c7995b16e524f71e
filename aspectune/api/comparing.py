"""Scoring several models on the same labelled data."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from aspectune.api.arguments import SettingsArgument, overrides_of
from aspectune.data.prepare import Preparation
from aspectune.data.read import LabelledData
from aspectune.inference.evaluation import Evaluation, evaluate_pipeline
from aspectune.inference.pipeline import Pipeline
from aspectune.inference.questions import AskedAspects
from aspectune.spaces.data_settings import data_settings_of
from aspectune.tasks.objective import Objective

log = logging.getLogger(__name__)


def evaluate_all(
    pipelines: Mapping[str, Pipeline],
    golds: Mapping[str, LabelledData],
    settings: SettingsArgument,
    aspects: AskedAspects = (),
    objective: Objective | None = None,
) -> dict[str, dict[str, Evaluation]]:
    """By the names of the model and of the gold."""
    overrides = overrides_of(settings)
    reading = data_settings_of(overrides)
    trained = [stage.metadata.preparation for pipeline in pipelines.values() for stage in pipeline.stages]
    is_level_given = any(override.key == "data.level" for override in overrides)
    preparation = _shared_preparation(reading.preparation, trained, is_level_given)
    asked = Preparation(level=preparation.level, drop=reading.drop)
    asked.require_known([document for gold in golds.values() for document in gold.documents])

    def evaluate(name: str, gold: LabelledData) -> Evaluation:
        named = replace(gold, used_by=name) if len(pipelines) > 1 else gold
        return evaluate_pipeline(pipelines[name], named, preparation, aspects, objective or Objective())

    return {name: {key: evaluate(name, gold) for key, gold in golds.items()} for name in pipelines}


def _shared_preparation(asked: Preparation, trained: Sequence[Preparation], is_level_given: bool) -> Preparation:
    """How to prepare the one gold that all models meet: as asked, and otherwise as they all were in training."""
    levels = {preparation.level for preparation in trained}
    level = asked.level if is_level_given or len(levels) > 1 else levels.pop()
    dropped_by_all = [name for name in trained[0].drop if all(name in preparation.drop for preparation in trained)]
    shared = Preparation(
        level=level,
        drop=tuple(dict.fromkeys([*dropped_by_all, *asked.drop])),
        only_with_spans=asked.only_with_spans or all(preparation.only_with_spans for preparation in trained),
    )
    if {shared, *trained} != {Preparation()}:
        log.info("The gold is read %s", shared)
    return shared
