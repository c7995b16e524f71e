"""What is measured on the saved models once the winner has been chosen. It is the only use of the test sets."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from aspectune.data.document import Document
from aspectune.inference import caveats
from aspectune.inference.predictor import Predictor
from aspectune.planning.inputs import Inputs
from aspectune.planning.teacher_bias import warning_on_dev
from aspectune.scoring.bootstrap import Answers, gain_interval
from aspectune.search.results.costs import with_missing_costs
from aspectune.search.state import attributes
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.models import SweepModel
from aspectune.search.state.ranking import baseline_in, default_in, ranking_of, rivals_of_winner
from aspectune.search.state.study import Study
from aspectune.search.state.trial import best_by_encoder
from aspectune.tasks.base import Annotations
from aspectune.tasks.metrics import Item, score_commonest

log = logging.getLogger(__name__)

_MISTAKES_KEPT = 20
_EXCERPT_CHARACTERS = 600


def score_finalists(folder: SweepFolder, study: Study, inputs: Inputs, open_model: Callable[[Path], Predictor]) -> None:
    """Store in the study whatever has not been measured yet."""
    trials = study.trials()
    entries = ranking_of(trials)
    if not entries:
        return
    default = default_in(trials, folder.default_config)
    scorer, winner = _ModelScorer(study, inputs, open_model), folder.models.of(entries[0].model_trial)
    scorer.store_mistakes_and_warnings(winner)
    if not inputs.objective.function:  # the bootstrap is of F1, which need not agree with a user's function
        for rival in filter(None, rivals_of_winner(entries, default).values()):
            scorer.store_gain(winner, folder.models.of(rival.model_trial))

    tested = [entry.model_trial for entry in (entries[0], default, baseline_in(entries)) if entry]
    if len(inputs.encoders) > 1:
        tested += best_by_encoder(trials).values()
    for trial in tested:
        scorer.store_test_scores(folder.models.of(trial))
    if final := study.read(attributes.FINAL):
        scorer.store_test_scores(folder.models.final(final.number))
    costs = with_missing_costs(study.read(attributes.COSTS) or {}, folder, trials, lambda: inputs.data.train)
    study.write(attributes.COSTS, costs)
    if inputs.task.examples.head_kind != "tags":
        study.write(attributes.COMMONEST_LABEL_SCORES, _commonest_label_scores(inputs))


class _ModelScorer:
    """Holds one model at a time, and each model's predictions on dev."""

    def __init__(self, study: Study, inputs: Inputs, open_model: Callable[[Path], Predictor]) -> None:
        self._study, self._inputs = study, inputs
        self._predictor = lru_cache(maxsize=1)(lambda model: open_model(model.path))
        self._on_dev = cache(lambda model: self._predictor(model).answer(inputs.data.dev))

    def store_mistakes_and_warnings(self, model: SweepModel) -> None:
        study, data = self._study, self._inputs.data
        if study.read(attributes.mistakes(model)) is None:
            mistakes = surest_mistakes(data.task.annotations, data.dev, self._on_dev(model))
            study.write(attributes.mistakes(model), mistakes)
        if study.read(attributes.warnings(model)) is None:
            warnings = caveats.of_trained_model(
                self._predictor(model),
                train=data.train,
                dev=data.dev,
                predicted=self._on_dev(model),
                tests=self._inputs.tests,
            )
            if self._predictor(model).metadata.params.get("weak_epochs"):
                warnings += warning_on_dev(self._inputs.weak, len(data.labelled))
            study.write(attributes.warnings(model), warnings)

    def store_gain(self, model: SweepModel, rival: SweepModel) -> None:
        attribute, data = attributes.gain_interval(model, rival), self._inputs.data
        if rival.exists and self._study.read(attribute) is None:
            is_macro = self._inputs.objective.name == "f1_macro"
            answers = Answers(data.dev, self._on_dev(model)), Answers(data.dev, self._on_dev(rival))
            interval = gain_interval(data.task.annotations, *answers, is_macro=is_macro)
            self._study.write(attribute, interval)

    def store_test_scores(self, model: SweepModel) -> None:
        attribute, inputs = attributes.test_scores(model), self._inputs
        if inputs.tests and model.exists and self._study.read(attribute) is None:
            name = "the final model" if model.key.startswith("final") else f"trial {model.key}"
            log.info("Scoring %s on the test data", name)
            predictor = self._predictor(model)
            scores = {test: predictor.evaluate(gold, inputs.objective) for test, gold in inputs.tests.items()}
            self._study.write(attribute, scores)


def _commonest_label_scores(inputs: Inputs) -> attributes.Scores:
    items = inputs.task.annotations.items
    train = list(map(items, inputs.data.train))
    return attributes.Scores(
        dev=score_commonest(train, list(map(items, inputs.data.dev))),
        test={name: score_commonest(train, list(map(items, gold))) for name, gold in inputs.tests.items()},
    )


def surest_mistakes(
    annotations: Annotations, gold: Sequence[Document], predicted: Sequence[Document]
) -> list[attributes.Mistake]:
    """The documents with the surest wrong answers. Many of them turn out to be wrong labels."""
    mistakes = []
    for truth, guess in zip(gold, predicted, strict=True):
        answers, wanted = annotations.answers(guess, truth), annotations.items(truth)
        if answers == wanted:
            continue
        is_long = len(truth.text) > _EXCERPT_CHARACTERS
        mistakes.append(
            attributes.Mistake(
                confidence=confidence_in_mistake(annotations, truth, guess),
                location=truth.location,
                text=f"{truth.text[:_EXCERPT_CHARACTERS]}…" if is_long else truth.text,
                gold=_in_words(wanted, truth.text),
                predicted=_in_words(answers, truth.text),
                gold_items=sorted(wanted),
                predicted_items=sorted(answers),
            )
        )
    return sorted(mistakes, key=lambda mistake: -(mistake.confidence or 0))[:_MISTAKES_KEPT]


def confidence_in_mistake(annotations: Annotations, gold: Document, predicted: Document) -> float | None:
    """In the surest of a wrong prediction's answers that the gold lacks. None if it has only missed some."""
    confidences = [
        opinion.confidence
        for opinion in predicted.opinions or ()
        if annotations.answers(replace(predicted, opinions=(opinion,)), gold) - annotations.items(gold)
    ]
    return max(filter(None, (*confidences, predicted.confidence)), default=None)


def _in_words(items: set[Item], text: str) -> list[str]:
    in_order = sorted(items, key=lambda item: item.start)
    return [f"{text[item.start : item.end]}: {item.label}" if item.end else item.label for item in in_order]
