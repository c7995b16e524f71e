"""Scoring a model, or a chain of them, on labelled data."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from aspectune.data.document import Document, categories_in
from aspectune.data.prepare import Preparation
from aspectune.data.read import LabelledData
from aspectune.data.split import group_numbers
from aspectune.inference import caveats
from aspectune.inference.pipeline import Pipeline
from aspectune.inference.questions import AskedAspects, Question, known_names, question_for
from aspectune.scoring.bootstrap import Answers, gain_interval
from aspectune.scoring.gain import Gain
from aspectune.scoring.official import RULES
from aspectune.tasks import BUILT_IN_TASKS
from aspectune.tasks.base import Task
from aspectune.tasks.metrics import LEARNT_TEXTS, Metrics
from aspectune.tasks.objective import Objective, score_outputs
from aspectune.tasks.opinions import OPINIONS
from aspectune.tasks.opinions.scorer import with_known_polarities
from aspectune.tasks.values import LabelSchema, Output

log = logging.getLogger(__name__)

FEWEST_REVIEWS = 20  # for a bootstrap to mean anything


@dataclass(frozen=True)
class Evaluation:
    metrics: Metrics
    task: Task  # whose scores these are
    answers: Answers

    def gain_over(self, other: "Evaluation") -> Gain | None:
        """In F1. None unless both have done the same task on the same texts."""
        texts, other_texts = ([document.text for document in one.answers.gold] for one in (self, other))
        if self.task.name != other.task.name or texts != other_texts:
            return None
        interval = None
        if len(set(group_numbers(self.answers.gold))) >= FEWEST_REVIEWS:
            interval = gain_interval(self.task.annotations, self.answers, other.answers, is_macro=False)
        return Gain(gain=self.metrics["f1"] - other.metrics["f1"], interval=interval)


def evaluate_pipeline(
    pipeline: Pipeline, data: LabelledData, preparation: Preparation, aspects: AskedAspects, objective: Objective
) -> Evaluation:
    """A chain gets the scores of the last task that it answers, and under `tasks` those of each."""
    if pipeline.has_start:
        categories = sorted(categories_in(preparation.apply(data.documents)))
        log.info("%s: the start is asked about the file's %d categories, by their names", data.name, len(categories))
        pipeline = pipeline.with_categories(dict.fromkeys(categories))
        pipeline.require_categories()
    data = data.spelt_as(known_names(pipeline.stages))
    gold = preparation.apply(data.documents)
    question = question_for(pipeline.stages, categories_in(gold), aspects, data.name)
    if question.categories:
        gold = _only_on(question.categories, gold, data.name)
    if len(pipeline.stages) == 1:
        gold = pipeline.stages[0].task.select(gold, data.name)
        evaluation = _score_model(pipeline, question, gold, data, objective)
    else:
        evaluation = _score_chain(pipeline, question, gold, data, objective)
    warnings = [
        check(stage, gold)
        for stage in pipeline.stages
        for check in (caveats.unlearnt_kinds, caveats.unknown_labels, caveats.trained_texts)
    ]
    for warning in dict.fromkeys(warnings):
        _warn(data, warning)
    if learnt_count := max(len(stage.learnt_among(gold)) for stage in pipeline.stages):
        for scores in (evaluation.metrics, *evaluation.metrics.get("tasks", {}).values()):
            scores[LEARNT_TEXTS] = learnt_count
    return evaluation


def _warn(data: LabelledData, warning: str | None) -> None:
    if warning:
        log.warning("%s: %s", data.name, warning)


def _only_on(categories: Sequence[str], gold: Sequence[Document], origin: str) -> list[Document]:
    for category in sorted(set(categories) - categories_in(gold)):
        log.warning("%s has no category %r, so every opinion found on it counts as wrong", origin, category)
    log.info("%s: only opinions on the %d named aspects are scored", origin, len(categories))

    def restricted(document: Document) -> Document:
        opinions = tuple(opinion for opinion in document.opinions or () if opinion.category in categories)
        return replace(document, opinions=opinions)

    return list(map(restricted, gold))


def _official_scores(
    task: Task, predicted: Sequence[Document], gold: Sequence[Document], data: LabelledData
) -> Metrics:
    return RULES[data.shared_task](task, predicted, gold) if data.shared_task else {}


def _score_model(
    pipeline: Pipeline, question: Question, gold: Sequence[Document], data: LabelledData, objective: Objective
) -> Evaluation:
    (model,), (schema,) = pipeline.stages, question.schemas
    objective.require_usable(model.task, gold)
    outputs = model.outputs(gold, schema)
    predicted = model.task.decoder.decode_all(gold, outputs, schema)
    _warn(data, caveats.one_answer(model.task, predicted, gold, "texts"))
    metrics = score_outputs(model.task, outputs, gold, schema, objective)
    metrics |= _official_scores(model.task, predicted, gold, data)
    if model.task.on_given_aspects:
        metrics |= _official_scores_on_given_aspects(model.task.on_given_aspects, outputs, gold, schema, data)
    return Evaluation(metrics, model.task, Answers(gold, predicted))


def _official_scores_on_given_aspects(
    classifier: Task, outputs: Sequence[Output], gold: Sequence[Document], schema: LabelSchema, data: LabelledData
) -> Metrics:
    """The shared task's score for the polarity of given aspects, from the same outputs."""
    classified, truths = [], []
    for document, output in zip(gold, outputs, strict=True):
        if truth := with_known_polarities(document):
            classified.append(classifier.decoder.decode(truth, output, schema))
            truths.append(truth)
    return _official_scores(classifier, classified, truths, data) if truths else {}


def _score_chain(
    pipeline: Pipeline, question: Question, gold: Sequence[Document], data: LabelledData, objective: Objective
) -> Evaluation:
    if "opinions" in pipeline.roles:
        gold = OPINIONS.select(gold, data.name)
    pairs = list(pipeline.annotate(gold, question))
    has_polarities = all(opinion.polarity for _, predicted in pairs for opinion in predicted.opinions or ())
    answered = _answered_tasks(pipeline, has_polarities)
    tasks = [task for task in answered if task.annotations.labels(list(filter(task.annotations.takes_part, gold)))]
    if not tasks:
        answered[-1].select(gold, data.name)  # raises, and says what the data lacks
    scores = {}
    for task in tasks:
        truths, guesses = zip(*(pair for pair in pairs if task.annotations.takes_part(pair[0])), strict=True)
        scores[task.name] = task.scorer.score(guesses, truths) | _official_scores(task, guesses, truths, data)
        _warn(data, caveats.one_answer(task, guesses, truths, "texts"))
    objective.require_usable(tasks[-1], truths)
    scores[tasks[-1].name] |= objective.custom_scores(guesses, truths)
    return Evaluation({**scores[tasks[-1].name], "tasks": scores}, tasks[-1], Answers(truths, guesses))


def _answered_tasks(pipeline: Pipeline, has_polarities: bool) -> list[Task]:
    """The tasks whose scores a chain's predictions can be given."""
    roles = set(pipeline.roles)
    if "opinions" in roles:  # whose scores include those of the other tasks
        return [OPINIONS]
    has_classifier = bool(roles - {"relevance", "aspects"})
    has_classifier = has_classifier or any(
        stage.task.name in ("aspect-polarity", "pair-combined") for stage in pipeline.stages
    )
    is_answered = {
        "relevance": "relevance" in roles,
        "polarity": "polarity" in roles,
        "aspects": pipeline.finds_aspects,
        "aspect-polarity": pipeline.finds_aspects and has_classifier and has_polarities,
        "pair-polarity": pipeline.needs_aspects,
        "targets": "spans" in roles,
    }
    return [BUILT_IN_TASKS[name] for name in is_answered if is_answered[name]]
