"""What a sweep's folder says: the trials, and the winner."""

from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from aspectune.errors import SweepError
from aspectune.search import suite
from aspectune.search.folder import SweepFolder
from aspectune.search.mirror import Mirror
from aspectune.search.study import Study
from aspectune.search.trial import Trial, best_by_encoder, ranked


def test_note(trial: Trial) -> str:
    return f"test.{trial.number}"


def finalists(trials: list[Trial]) -> tuple[Trial | None, Trial | None]:
    """The winner and the baseline, as far as they have finished."""
    complete = ranked(trials)
    return next(iter(complete), None), next((trial for trial in complete if trial.baseline), None)


def describe_best(folder: SweepFolder, study: Study) -> dict[str, Any] | None:
    trials = study.trials()
    winner, baseline = finalists(trials)
    if winner is None:
        return None

    def scores(trial: Trial) -> dict[str, Any]:
        return {"dev": trial.dev, "test": study.note(test_note(trial)) or {}}

    return {
        "trial": winner.number,
        "task": folder.spec.task,
        "params": winner.params,
        "epoch": winner.best_epoch,
        "model": str(folder.model(winner.number)),
        "config": str(folder.config(winner.number)),
        **scores(winner),
        "baseline": baseline and {"trial": baseline.number, "params": baseline.params, **scores(baseline)},
        "encoders": {name: {"trial": t.number, **scores(t)} for name, t in best_by_encoder(trials).items()},
        "commonest": study.note("commonest"),
    }


def best(path: Path) -> dict[str, Any]:
    """In a suite, a task without a winner so far has None."""

    def winner(member: Path) -> dict[str, Any] | None:
        folder = SweepFolder(member)
        with closing(Study(folder.study_file)) as study:
            found = describe_best(folder, study)
        if found is None and member == path:
            raise SweepError(f"{path}: no trial has finished, so there is no winner. See `aspectune status`.")
        return found

    return suite.each(path, winner)


def status(path: Path) -> dict[str, Any]:
    """The trials. If no sweep is running and MLflow lags behind the study, this repairs it first."""
    folder = SweepFolder(path)
    with folder.lock() as is_idle, closing(Study(folder.study_file)) as study:
        trials = study.trials()
        if is_idle:
            trials = [trial if trial.ended else replace(trial, state="waiting") for trial in trials]
            if not folder.known_runs()["settled"] or folder.has_lost_its_runs:
                with suppress(OSError):  # the trials can be shown even on a full disk
                    folder.claim()
                    Mirror(folder).close(study.note("status") or "KILLED", trials, describe_best(folder, study))
    runs = folder.known_runs()
    return {
        "task": folder.spec.task,
        "tracking_uri": folder.manifest.tracking_uri,
        "run_id": runs["run_id"],
        "trials": [
            {
                "number": trial.number,
                "state": trial.state,
                "params": trial.params,
                "score": trial.score,
                "run_id": runs["trials"].get(str(trial.number)),
                "baseline": trial.baseline,
                "epochs_run": trial.epochs_run,
                "best_epoch": trial.best_epoch,
                "seconds": trial.seconds,
                "peak_memory": trial.peak_memory,
                "attempts": trial.attempts,
                "host": trial.host,
                "error": trial.error,
            }
            for trial in trials
        ],
    }
