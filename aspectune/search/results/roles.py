"""What each run has been for, and what has become of it, in a word or two."""

from pathlib import Path

from aspectune.models.config import Config
from aspectune.search.results.summary import Best
from aspectune.search.state.trial import ON_DEV, Trial


def role_words(trial: Trial, default: Config, best: Best | None = None) -> list[str]:
    """Without `best`, only those that no later run can change."""
    is_in_final = bool(best and best.final and trial.number in best.final.runs)
    if trial.kind == "search":
        words = [_recipe(trial, default), "in-final" if is_in_final else "", _outcome(trial, best)]
    elif trial.kind == "rerun":
        has_the_model = best and not best.final and (trial.confirms, trial.run.seed) == (best.trial, best.seed)
        words = [
            "seed",
            str(trial.run.seed),
            "in-final" if is_in_final else "",
            "model" if has_the_model else _end(trial),
        ]
    elif trial.kind == "first stage":
        words = ["weak-labels", _end(trial)]
    elif is_in_final:
        words = ["in-final"]
    else:
        purpose = "refit" if trial.kind == "refit" else trial.role.removeprefix("on ").replace(" ", "-")
        words = [_outcome(trial, best), purpose]
    return list(filter(None, words))


def is_discarded(trial: Trial, best: Best | None) -> bool:
    """Whether a race's run has ended with a model, and nothing of it is used."""
    if trial.kind in (*ON_DEV, "first stage") or trial.state != "complete" or not (best and best.final):
        return False
    return trial.number not in best.final.runs and (trial.kind == "refit" or trial.cut_short)


def _recipe(trial: Trial, default: Config) -> str:
    if trial.baseline:
        return "baseline"
    return "default" if trial.config == default else ""


def _outcome(trial: Trial, best: Best | None) -> str:
    if best is None or trial.state != "complete":
        return _end(trial)
    is_kept = best.final is None or trial.config == best.final.params
    if trial.number == best.trial:
        return "winner" if is_kept else "search-winner"
    if is_discarded(trial, best):
        return "discarded"
    if best.final and trial.run.finishing:
        return "kept" if is_kept else "rejected"
    return ""


def _end(trial: Trial) -> str:
    return trial.state if trial.state in ("pruned", "failed") else ""


def short_encoder_name(name: str) -> str:
    """Without its owner or folder, and without the words that all of a family share."""
    return Path(name).name.removeprefix("all-").removeprefix("paraphrase-").removesuffix("-v2")
