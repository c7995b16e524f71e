"""The functions that evaluate data, models and predictions: `check`, `evaluate` and `score`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from aspectune.api.arguments import Categories, File, SettingsArgument, objective_of, overrides_of
from aspectune.api.comparing import evaluate_all
from aspectune.api.loading import load
from aspectune.checks.files import CheckReport, check_data
from aspectune.data.in_memory import Data, is_file, read_data
from aspectune.data.prepare import Preparation
from aspectune.errors import InputError
from aspectune.inference.evaluation import Evaluation
from aspectune.inference.questions import AskedAspects
from aspectune.scoring.files import score_predictions
from aspectune.spaces.categories import read_categories
from aspectune.spaces.data_settings import data_settings_of
from aspectune.tasks import DEFAULT_TASK, get_task
from aspectune.tasks.metrics import GAIN_KEYS, Metrics
from aspectune.tasks.objective import ScoreFunction

log = logging.getLogger(__name__)


def check(*data: Data, task: str | None = None, settings: SettingsArgument = None) -> CheckReport:
    """Say what labelled data holds, and what is wrong with it. What would stop a sweep is in `.errors`.

    Args:
        data: Files, tables or lists of documents: train first, then dev and test.
        task: Also find what this task cannot use.
        settings: Keys of the sweep file's `data`, as in `{"data.columns.text": "Review"}`.
    """
    reading = data_settings_of(overrides_of(settings))
    names = ["train", "dev", *(f"test-{number}" for number in range(1, len(data)))]
    named = list(zip(names, data, strict=False))
    return check_data(named, get_task(task) if task else None, reading.read_options, reading.preparation)


def evaluate(
    model: File | Sequence[File],
    data: Data | Mapping[str, Data],
    *,
    then: Sequence[File] = (),
    aspects: AskedAspects = (),
    categories: Categories = None,
    objective: ScoreFunction | None = None,
    settings: SettingsArgument = None,
) -> dict[str, Any]:
    """Score a model on labelled data.

    Args:
        model: A saved model or a sweep's folder. With a list of them, the result has a key for each,
            and each later model of the first one's task has its `f1_gain` over that, with a 95% interval.
        data: A file, a table or a list of documents. With a dict that names several, the scores have a key for each.
        then: The next models of a chain.
        aspects: What to ask a pair model about: a list of phrases, or `{category: phrase}`.
        categories: More categories to find: a list of names, `{category: description}`, or a YAML file of either.
        objective: A function of the predicted and the gold documents, whose score is added under its name.
        settings: Keys of the sweep file's `data`, as in `{"data.drop": ["conflict"]}`.

    Example:
        >>> aspectune.evaluate("sweeps/first", frame)["f1"]
    """
    if is_file(then) or isinstance(aspects, str):
        raise InputError("`then` and `aspects` are lists. For one, write it in brackets, as in aspects=['food'].")
    reading = data_settings_of(overrides_of(settings))
    named = data if isinstance(data, Mapping) else {"data": data}
    golds = {name: read_data(part, name, reading.read_options) for name, part in named.items()}
    models = [model] if isinstance(model, File) else model
    descriptions = read_categories(categories)
    pipelines = {
        str(name): load(name, *then).with_categories(descriptions).for_question(aspects, given_aspects=False)
        for name in models
    }
    evaluations = evaluate_all(pipelines, golds, settings, aspects, objective_of(objective))
    by_model = {}
    for name, by_gold in evaluations.items():
        first = next(iter(evaluations.values()))
        scores = {key: _with_gain(evaluation, first[key]) for key, evaluation in by_gold.items()}
        by_model[name] = scores if isinstance(data, Mapping) else scores["data"]
    return by_model[str(model)] if isinstance(model, File) else by_model


def _with_gain(evaluation: Evaluation, first: Evaluation) -> Metrics:
    gain = None if evaluation is first else evaluation.gain_over(first)
    if gain is None or gain.interval is None:
        return evaluation.metrics
    return evaluation.metrics | dict(zip(GAIN_KEYS, (gain.gain, *gain.interval), strict=True))


def score(
    predicted: Data,
    gold: Data,
    *,
    task: str = DEFAULT_TASK,
    objective: ScoreFunction | None = None,
    settings: SettingsArgument = None,
) -> Metrics:
    """Score any system's predictions against gold labels, also by the shared tasks' rules.

    The other arguments are those of `evaluate`.

    Example:
        >>> aspectune.score(model.predict(frame), frame, task="aspects")["f1"]
    """
    reading = data_settings_of(overrides_of(settings))
    options = reading.read_options
    same_columns = {role: names for role, names in options.columns.items() if role in ("text", "id")}
    guesses = read_data(predicted, "predicted", replace(options, columns=same_columns), "predictions")
    truths = read_data(gold, "gold", options)
    if reading.preparation != Preparation():
        log.info("The gold is read %s", reading.preparation)
    return score_predictions(get_task(task), guesses, truths, reading.preparation, objective_of(objective))
