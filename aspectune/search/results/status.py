"""A sweep's trials as they stand. Nothing here changes the folder."""

from dataclasses import dataclass, replace
from typing import Any

from aspectune.models.config import Config
from aspectune.result import Result
from aspectune.search.state import attributes
from aspectune.search.state.costs import Costs, cost_of
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.search.state.run_ids import RunIds
from aspectune.search.state.trial import State, Trial, TrialKind
from aspectune.tasks.metrics import overall_scores


@dataclass(frozen=True, eq=False, kw_only=True)
class TrialStatus(Result):
    number: int
    state: State
    params: Config
    score: float | None
    dev: dict[str, float]  # all scores of the best epoch
    baseline: bool
    seed: int
    epochs_run: int
    best_epoch: int | None
    seconds: float
    peak_memory: int
    size: int | None  # of its model
    latency: float | None  # seconds for one text
    attempts: int
    host: str
    error: str | None
    cut_short: bool
    confirms: int | None
    run_id: str | None  # in MLflow
    role: str  # of a first stage or a run of `finish`

    def to_row(self) -> dict[str, Any]:
        """The trial as a row of a table, with a column for each setting and each dev score."""
        first = {"number": self.number, "state": self.state, "score": self.score}
        scores = {f"dev_{name}": value for name, value in self.dev.items()}
        others = {name: value for name, value in self.items() if name not in ("params", "dev", "confirms", "role")}
        return first | self.params.to_json() | scores | others


@dataclass(frozen=True, eq=False, kw_only=True)
class Status(Result):
    task: str
    objective: str
    tracking_uri: str
    run_id: str | None
    trials: list[TrialStatus]  # the search's
    reruns: list[TrialStatus]  # those of `confirm`
    finishing: list[TrialStatus]  # those of `finish`
    first_stages: list[TrialStatus]  # on weak labels


def read_status(folder: SweepFolder) -> Status:
    with open_study(folder) as study:
        trials, costs = study.all_trials(), study.read(attributes.COSTS) or {}
        fold_scores = study.read(attributes.FOLD_SCORES) or {}
    if not folder.is_driven():
        trials = as_interrupted(trials)
    run_ids = RunIds.read(folder)

    def listed(*kinds: TrialKind) -> list[TrialStatus]:
        return [_status_of(trial, run_ids, costs, fold_scores) for trial in trials if trial.kind in kinds]

    return Status(
        task=folder.spec.task,
        objective=folder.spec.search.objective_name,
        tracking_uri=folder.manifest.tracking_uri,
        run_id=run_ids.run_id,
        trials=listed("search"),
        reruns=listed("rerun"),
        finishing=listed("fold", "refit"),
        first_stages=listed("first stage"),
    )


def as_interrupted(trials: list[Trial]) -> list[Trial]:
    """The trials of a sweep that nobody drives. A killed driver leaves some marked as running."""
    return [trial if trial.ended else replace(trial, state="waiting") for trial in trials]


def _status_of(trial: Trial, run_ids: RunIds, costs: Costs, fold_scores: dict[str, float]) -> TrialStatus:
    cost = cost_of(trial.config, costs)
    return TrialStatus(
        number=trial.number,
        state=trial.state,
        params=trial.config,
        score=fold_scores.get(str(trial.number), trial.score),
        dev=overall_scores(trial.dev or {}),
        baseline=trial.baseline,
        seed=trial.run.seed,
        epochs_run=trial.epochs_run,
        best_epoch=trial.best_epoch,
        seconds=trial.seconds,
        peak_memory=trial.peak_memory,
        size=cost.size if cost else None,
        latency=cost.latency if cost else None,
        attempts=trial.attempts,
        host=trial.host,
        error=trial.error,
        cut_short=trial.cut_short,
        confirms=trial.confirms,
        run_id=run_ids.trials.get(str(trial.number)),
        role=trial.role,
    )
