"""The names and values of what is logged to MLflow."""

import hashlib
import re
from collections.abc import Sequence

from aspectune.search.results.summary import Best
from aspectune.search.state.ranking import leaderboard
from aspectune.search.state.trial import Trial
from aspectune.tasks.metrics import PER_LABEL, Metrics, overall_scores
from aspectune.units import MIB

Scores = dict[str, float]


def metric_name_part(name: str) -> str:
    """A user's label as part of a metric's name. One that had to change ends in a hash, so that none collide."""
    safe = re.sub(r"[^\w-]", "_", name)[:80]
    return name if name and safe == name else f"{safe}.{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def of_epoch(trial: Trial, index: int) -> Scores:
    """MLflow compares runs by the last point of the metric that was logged first. So that is the best score so far."""
    epoch = trial.epochs[index]
    eligible = trial.curve[index if trial.run.finishing else 0 : index + 1]  # a run in a race keeps its last epoch
    best = {f"best_dev_{trial.objective}": max(eligible)} if epoch.dev else {}
    return best | {f"dev_{name}": value for name, value in epoch.dev.items()} | {"train_loss": epoch.loss}


def of_ended_trial(trial: Trial) -> Scores:
    scores = {"seconds": trial.seconds, "peak_memory_mib": trial.peak_memory / MIB}
    if trial.dev and trial.score is not None:
        scores |= {"score": trial.score, "best_epoch": trial.best_epoch or 0}
        scores |= {f"label_f1/{metric_name_part(label)}": row["f1"] for label, row in trial.dev[PER_LABEL].items()}
    return scores


def of_ranking(trials: Sequence[Trial]) -> dict[int, Scores]:
    """By the trial's number: what ranks the search's trials."""
    by_trial = {}
    for rank, entry in enumerate(leaderboard(trials), 1):
        mean = {"score_on_fresh_seeds": entry.mean} if entry.reruns else {}
        by_trial[entry.trial.number] = {"rank": rank, **mean}
    return by_trial


def of_sweep(best: Best) -> Scores:
    scores = {"score": best.dev[best.objective], **of_tests("test", best.test)}
    if best.default:
        scores["default_score"] = best.default.dev[best.objective]
        scores["gain_over_default"] = scores["score"] - scores["default_score"]
        scores |= of_tests("default_test", best.default.test)
    if best.final:
        estimate = best.final.estimate
        scores |= {"final_estimate": estimate.score, "final_low": estimate.low, "final_high": estimate.high}
        scores |= of_tests("final_test", best.final.test)
    if best.baseline:
        scores["baseline_score"] = best.baseline.dev[best.objective]
        scores |= of_tests("baseline_test", best.baseline.test)
    return scores


def of_tests(prefix: str, tests: dict[str, Metrics]) -> Scores:
    """A lone test set is named `test`, so its `test/test/f1` is also logged as `test_f1`."""
    scores = {f"{prefix}_{name}": value for name, value in overall_scores(tests.get("test", {})).items()}
    for test, metrics in tests.items():
        scores |= {
            f"{prefix}/{metric_name_part(test)}/{name}": value for name, value in overall_scores(metrics).items()
        }
    return scores
