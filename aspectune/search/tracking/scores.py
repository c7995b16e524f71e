"""The names and values of what is logged to MLflow."""

import hashlib
import math
import re

from aspectune.inference.measuring import SizeAndLatency
from aspectune.search.results.summary import Best
from aspectune.search.state.costs import cost_of
from aspectune.search.state.ranking import leaderboard, ranking_of
from aspectune.search.state.trial import ON_DEV, Trial
from aspectune.search.tracking.standing import Standing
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


def of_standing(standing: Standing, best: Best) -> dict[int, Scores]:
    """By the trial's number: what is known of it only when a command ends."""
    by_trial = {trial.number: _of_cost(cost_of(trial.config, standing.costs)) for trial in standing.trials}
    on_dev = [trial for trial in standing.trials if trial.kind in ON_DEV]
    for rank, entry in enumerate(leaderboard(on_dev), 1):
        by_trial[entry.trial.number] |= {"rank": rank} | ({"score_on_fresh_seeds": entry.mean} if entry.reruns else {})
    for number, score in standing.fold_scores.items():
        by_trial[int(number)]["score"] = score
    by_trial[ranking_of(on_dev)[0].model_trial.number] |= of_tests("test", best.test)
    return by_trial


def _of_cost(cost: SizeAndLatency | None) -> Scores:
    return {"size_mb": round(cost.size / 1e6, 1), "latency_ms": round(1000 * cost.latency, 1)} if cost else {}


def of_model(best: Best) -> Scores:
    """Of the model that the sweep stands for."""
    model = best.described
    cost = SizeAndLatency(model.size, model.latency) if model.size and model.latency else None
    prefix = "onnx_" if best.described_final and best.described_final.format == "onnx" else ""
    costs = {prefix + name: value for name, value in _of_cost(cost).items()}
    return {"score": best.score, **of_tests("test", model.test), **costs}


def of_sweep(best: Best) -> Scores:
    """A metric cannot be deleted, so one that no longer applies becomes NaN."""
    scores = of_model(best)
    if best.default:
        is_default = best.default.params == best.described.params
        unmeasured = 0.0 if is_default else math.nan
        gain = best.gain.gain if best.gain else unmeasured
        scores |= {"gain_over_default": gain, "default_score": best.score - gain}
        scores |= of_tests("default_test", best.default.test)
    if best.final:
        estimate = best.final.estimate
        scores |= {"final_estimate": estimate.score, "final_low": estimate.low, "final_high": estimate.high}
        scores |= {"rank": 0, "search_score": best.dev[best.objective], **of_tests("final_test", best.final.test)}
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
