"""What is measured on the saved models once the winner has been chosen. It is the only use of the test sets."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

from aspectune.data.document import Document
from aspectune.models import caveats
from aspectune.search.folder import SweepFolder
from aspectune.search.results import errors_note, gain_note, rivals, test_note, warnings_note
from aspectune.search.selection import baseline_in, standings
from aspectune.search.study import Study
from aspectune.search.trial import best_by_encoder
from aspectune.spaces.inputs import Inputs
from aspectune.tasks.base import Task
from aspectune.tasks.bootstrap import gain_interval
from aspectune.tasks.metrics import Item, score_commonest

log = logging.getLogger(__name__)

_ERRORS, _EXCERPT = 20, 600


def score_finalists(folder: SweepFolder, study: Study, inputs: Inputs, allow_gpu: bool) -> None:
    from aspectune.models.predictor import Predictor

    task, splits, trials = inputs.task, inputs.splits, study.trials()
    if not (candidates := standings(trials)):
        return

    @lru_cache(maxsize=1)
    def predictor(number: int) -> Predictor:
        return Predictor(folder.model(number), allow_gpu)

    @cache
    def on_dev(number: int) -> list[Document]:
        return predictor(number).answer(splits.dev)

    winner, baseline = candidates[0].run, baseline_in(candidates)
    if study.note(errors_note(winner)) is None:
        study.set_note(errors_note(winner), confident_errors(task, splits.dev, on_dev(winner.number)))
    if study.note(warnings_note(winner)) is None:
        found = caveats.of_trained_model(predictor(winner.number), splits.train, splits.dev, on_dev(winner.number))
        study.set_note(warnings_note(winner), found)
    for other in (rival.run for rival in rivals(candidates).values() if rival):
        if folder.model(other.number).is_dir() and study.note(gain_note(winner, other)) is None:
            predicted = on_dev(winner.number), on_dev(other.number)
            interval = gain_interval(task, splits.dev, *predicted, macro=inputs.objective == "f1_macro")
            study.set_note(gain_note(winner, other), interval)
    encoders = best_by_encoder(trials).values() if len(inputs.encoders) > 1 else ()
    for trial in (winner, baseline and baseline.run, *encoders):
        if trial and splits.test and folder.model(trial.number).is_dir() and study.note(test_note(trial)) is None:
            log.info("Scoring trial %d on the test data", trial.number)
            scores = {name: predictor(trial.number).evaluate(gold) for name, gold in splits.test.items()}
            study.set_note(test_note(trial), scores)
    if task.kind != "tags":
        train = [task.items(document) for document in splits.train]

        def guess(gold: Sequence[Document]) -> dict[str, float]:
            return score_commonest(train, [task.items(document) for document in gold])

        tests = {name: guess(gold) for name, gold in splits.test.items()}
        study.set_note("commonest", {"dev": guess(splits.dev), "test": tests})


def confident_errors(task: Task, gold: Sequence[Document], predicted: Sequence[Document]) -> list[dict[str, Any]]:
    """The documents with the surest wrong answers. Many of them turn out to be wrong labels."""
    errors = []
    for truth, guess in zip(gold, predicted, strict=True):
        found, wanted = task.answers(guess, truth), task.items(truth)
        if found != wanted:
            sure = [
                o.confidence
                for o in guess.opinions or ()
                if task.answers(replace(guess, opinions=(o,)), truth) - wanted
            ]
            errors.append((max(value or 0.0 for value in (*sure, guess.confidence)), truth, found, wanted))

    def labels(items: set[Item], text: str) -> list[str]:
        return [
            f"{text[i.start : i.end]}: {i.label}" if i.end else i.label for i in sorted(items, key=lambda i: i.start)
        ]

    return [
        {
            "confidence": confidence or None,
            "place": truth.place,
            "text": truth.text[:_EXCERPT] + "…" * (len(truth.text) > _EXCERPT),
            "gold": labels(wanted, truth.text),
            "predicted": labels(found, truth.text),
        }
        for confidence, truth, found, wanted in sorted(errors, key=lambda error: -error[0])[:_ERRORS]
    ]
