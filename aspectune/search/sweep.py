"""A sweep from start to end."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from aspectune.errors import SweepError
from aspectune.files import require_unused
from aspectune.search import store
from aspectune.search.driver import Driver, Observer
from aspectune.search.folder import SweepFolder
from aspectune.search.launch import local_ray
from aspectune.search.mirror import Mirror
from aspectune.search.results import describe_best, finalists, test_note
from aspectune.search.study import Study
from aspectune.spaces.fit import fit_machine
from aspectune.spaces.inputs import Inputs, read_inputs
from aspectune.spaces.resources import this_machine
from aspectune.spaces.sweep_file import SweepSpec
from aspectune.tasks.metrics import score_commonest
from aspectune.trainables.job import Job

log = logging.getLogger(__name__)


def run_sweep(spec: SweepSpec, out: Path, observers: Sequence[Observer] = ()) -> dict[str, Any]:
    """Search, and return what `best` would. All input is checked before the folder is made or Ray starts."""
    require_unused(out)
    tracking_uri = store.chosen_uri()
    inputs = read_inputs(spec)
    fit = fit_machine(spec, inputs, this_machine(), spec.max_trials)
    fit.require_some()
    share = fit.share
    # The thread count moves the last digits of a score, so the frozen file and the best config state it.
    folder = SweepFolder.create(out, replace(spec, cpus=share.cpus), inputs, tracking_uri)
    log.info("Starting Ray: %s", share)

    with folder.lock(wait=60), closing(Study(folder.study_file)) as study:
        mirror = Mirror(folder, [])
        driver = Driver(folder, study, fit, [mirror, *observers])
        status = "FAILED"
        try:
            with local_ray(share, folder.log_file) as scratch:
                from aspectune.search.tuner import run_trials  # Ray must be imported under our settings

                run_trials(driver, Job.of(fit), scratch)
            _score_finalists(folder, study, inputs)
            _raise_failures(driver)
            status = "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            driver.interrupt()
            study.set_note("status", status)
            best = describe_best(folder, study)
            mirror.close(status, best)
    assert best is not None
    return best


def _score_finalists(folder: SweepFolder, study: Study, inputs: Inputs) -> None:
    """The only use of the test sets: after the winner has been chosen, from the saved models."""
    from aspectune.models.predictor import Predictor

    task, splits = inputs.task, inputs.splits
    for trial in finalists(study.trials()):
        if trial and splits.test and study.note(test_note(trial)) is None:
            log.info("Scoring trial %d on the test data", trial.number)
            predictor = Predictor(folder.model(trial.number))
            study.set_note(test_note(trial), {name: predictor.evaluate(gold) for name, gold in splits.test.items()})
    if task.kind != "tags":
        train = [task.items(document) for document in splits.train]

        def guess(gold: Sequence[Any]) -> dict[str, float]:
            return {"f1": score_commonest(train, [task.items(document) for document in gold])}

        tests = {name: guess(gold) for name, gold in splits.test.items()}
        study.set_note("commonest", {"dev": guess(splits.dev), "test": tests})


def _raise_failures(driver: Driver) -> None:
    winner, _ = finalists(list(driver.trials.values()))
    if driver.failing or winner is None:
        last = max((trial for trial in driver.trials.values() if trial.error), key=lambda trial: trial.finished or 0)
        raise SweepError(f"the sweep stopped because its trials keep failing. Trial {last.number}: {last.error}")
