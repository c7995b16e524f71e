"""The only use of the test sets: after the winner has been chosen, from the saved models."""

import logging
from collections.abc import Sequence

from aspectune.data.document import Document
from aspectune.search.folder import SweepFolder
from aspectune.search.results import finalists, test_note
from aspectune.search.study import Study
from aspectune.search.trial import best_by_encoder
from aspectune.spaces.inputs import Inputs
from aspectune.tasks.metrics import score_commonest

log = logging.getLogger(__name__)


def score_finalists(folder: SweepFolder, study: Study, inputs: Inputs, allow_gpu: bool) -> None:
    from aspectune.models.predictor import Predictor

    task, splits = inputs.task, inputs.splits
    trials = study.trials()
    for trial in (*finalists(trials), *best_by_encoder(trials).values()):
        if trial and splits.test and study.note(test_note(trial)) is None:
            log.info("Scoring trial %d on the test data", trial.number)
            predictor = Predictor(folder.model(trial.number), allow_gpu)
            study.set_note(test_note(trial), {name: predictor.evaluate(gold) for name, gold in splits.test.items()})
    if task.kind != "tags":
        train = [task.items(document) for document in splits.train]

        def guess(gold: Sequence[Document]) -> dict[str, float]:
            return {"f1": score_commonest(train, [task.items(document) for document in gold])}

        tests = {name: guess(gold) for name, gold in splits.test.items()}
        study.set_note("commonest", {"dev": guess(splits.dev), "test": tests})
