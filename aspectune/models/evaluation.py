"""Scoring a model, or a chain of them, on a labelled file."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from aspectune.data.document import Document, categories_in
from aspectune.data.prepare import Preparation
from aspectune.data.read import DataFile
from aspectune.models import caveats
from aspectune.models.pipeline import Aspects, Pipeline, Question
from aspectune.tasks import TASKS
from aspectune.tasks.aspects import AspectPolarity
from aspectune.tasks.base import Task
from aspectune.tasks.metrics import Metrics
from aspectune.tasks.official import RULES

log = logging.getLogger(__name__)


def evaluate(pipeline: Pipeline, file: DataFile, preparation: Preparation, aspects: Aspects = ()) -> Metrics:
    """A chain gets the scores of the last task that it answers, and under `tasks` those of each."""
    file = file.spelt_as(pipeline.names)
    gold, origin = preparation.apply(file.documents), str(file.path)
    question = pipeline.question(categories_in(gold), aspects)
    announce(pipeline, question, origin)
    if question.categories:
        for category in sorted(set(question.categories) - categories_in(gold)):
            log.warning("%s has no category %r, so every opinion found on it counts as wrong", origin, category)
        log.info("%s: only opinions on the %d named aspects are scored", origin, len(question.categories))
        gold = [
            replace(d, opinions=tuple(o for o in d.opinions or () if o.category in question.categories)) for d in gold
        ]

    def official(task: Task, predicted: Sequence[Document], truths: Sequence[Document]) -> Metrics:
        return RULES[file.format.shared_task](task, predicted, truths) if file.format.shared_task else {}

    if len(pipeline.stages) == 1:
        (stage,), (scheme,) = pipeline.stages, question.schemes
        gold = stage.task.select(gold, origin)
        outputs = stage.outputs(gold, scheme)
        predicted = [stage.task.annotate(d, output, scheme) for d, output in zip(gold, outputs, strict=True)]
        _warn(pipeline, gold, [caveats.one_answer(stage.task, predicted, gold, "texts")], origin)
        return stage.task.judge(gold, outputs, scheme) | official(stage.task, predicted, gold)

    pairs, scores = list(pipeline.annotate(gold, question)), {}
    answered = _answered(pipeline, all(o.polarity for _, guess in pairs for o in guess.opinions or ()))
    tasks = [task for task in answered if task.labels(list(filter(task.takes_part, gold)))]
    if not tasks:
        answered[-1].select(gold, origin)  # says what the file lacks
    warnings = []
    for task in tasks:
        truths, guesses = zip(*(pair for pair in pairs if task.takes_part(pair[0])), strict=True)
        scores[task.name] = task.score(guesses, truths) | official(task, guesses, truths)
        warnings.append(caveats.one_answer(task, guesses, truths, "texts"))
    _warn(pipeline, gold, warnings, origin)
    return {**scores[tasks[-1].name], "tasks": scores}


def _warn(pipeline: Pipeline, gold: Sequence[Document], of_answers: Sequence[str | None], origin: str) -> None:
    """Say where the scores mean less than they seem."""
    pipeline.warn_of_cut_texts(origin)
    warnings = list(of_answers)
    for stage in pipeline.stages:
        warnings += [caveats.unknown_labels(stage, gold), caveats.trained_texts(stage, gold)]
    for warning in filter(None, dict.fromkeys(warnings)):
        log.warning("%s: %s", origin, warning)


def _answered(pipeline: Pipeline, has_polarities: bool) -> list[Task]:
    roles = set(pipeline.roles)
    finds = bool(roles & {"aspects", "spans"})
    judges = roles - {"relevance", "aspects"} or any(isinstance(s.task, AspectPolarity) for s in pipeline.stages)
    answers = {
        "relevance": "relevance" in roles,
        "polarity": "polarity" in roles,
        "aspects": finds,
        "aspect-polarity": finds and judges and has_polarities,
        "pair-polarity": pipeline.needs_aspects,
        "targets": "spans" in roles,
    }
    return [TASKS[name] for name, is_answered in answers.items() if is_answered]


def announce(pipeline: Pipeline, question: Question, origin: str) -> None:
    """Say where a model is asked about categories that it has not trained on."""
    for stage, scheme in zip(pipeline.stages, question.schemes, strict=True):
        if new := set(scheme.categories) - set(stage.description.scheme.categories):
            log.info("%s: %d of the %d categories asked are new to the model", origin, len(new), len(scheme.categories))
