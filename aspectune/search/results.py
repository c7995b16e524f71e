"""What a sweep's folder says: the trials, and the winner."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from aspectune.errors import SweepError
from aspectune.files import write_text
from aspectune.models.integrity import require_whole
from aspectune.search import suite
from aspectune.search.folder import SweepFolder
from aspectune.search.integrity import missing_winner, open_study
from aspectune.search.mirror import Mirror
from aspectune.search.selection import Candidate, baseline_in, pick, standings
from aspectune.search.study import Study
from aspectune.search.trial import Trial, best_by_encoder, ranked
from aspectune.search.verdict import compare

_LISTED = (
    *("number", "state", "params", "score", "baseline", "seed", "epochs_run", "best_epoch", "seconds"),
    *("peak_memory", "attempts", "host", "error", "cut_short", "confirms"),
)


def test_note(trial: Trial) -> str:
    return f"test.{trial.number}"


def errors_note(trial: Trial) -> str:
    return f"errors.{trial.number}"


def warnings_note(trial: Trial) -> str:
    return f"warnings.{trial.number}"


def gain_note(winner: Trial, other: Trial) -> str:
    return f"gain.{winner.number}.{other.number}"


def rivals(candidates: Sequence[Candidate]) -> dict[str, Candidate | None]:
    """Those that the first is compared with."""
    baseline, second = baseline_in(candidates[1:]), next(iter(candidates[1:]), None)
    return {"baseline": baseline, "runner_up": None if second is baseline else second}


def describe_best(folder: SweepFolder, study: Study, chosen: Trial | None = None) -> dict[str, Any] | None:
    """Of the winner, or of the trial `chosen` in its place."""
    trials = study.trials()
    if not (candidates := standings(trials)):
        return None
    winner, baseline, leader = candidates[0], baseline_in(candidates), ranked(trials)[0]
    if chosen and chosen != winner.trial:
        winner = next((candidate for candidate in candidates if candidate.trial == chosen), Candidate(chosen))
    run, has_model = winner.run, folder.model(winner.run.number).is_dir()
    config = folder.config(run.number)
    if not config.is_file():
        config = folder.path / "configs" / f"trial-{run.number}.yaml"
        config.parent.mkdir(exist_ok=True)
        write_text(config, replace(folder.spec.fixed_to(run.params), seed=run.seed).to_yaml())

    def described(candidate: Candidate) -> dict[str, Any]:
        run = candidate.run
        scores = {"dev": run.dev, "test": study.note(test_note(run)) or {}, "cut_short": run.cut_short}
        return {"trial": candidate.trial.number, "params": run.params, "seed": run.seed, **scores}

    encoders = {name: Candidate(trial) for name, trial in best_by_encoder(trials).items()}
    encoders = {run.params["model"]: winner} | {name: c for name, c in encoders.items() if name != run.params["model"]}
    confirmed = [candidate for candidate in candidates if candidate.reruns]
    return {
        **described(winner),
        "task": folder.spec.task,
        "objective": run.objective,
        "epoch": run.best_epoch,
        "seconds": run.seconds,
        "peak_memory": run.peak_memory,
        "model": str(folder.model(run.number)) if has_model else None,
        "config": str(config),
        "baseline": baseline and described(baseline),
        "encoders": {name: described(candidate) for name, candidate in encoders.items()},
        "warnings": study.note(warnings_note(run)) or [],
        "commonest": study.note("commonest"),
        "comparisons": {
            name: rival and compare(winner, rival, study.note(gain_note(run, rival.run)))
            for name, rival in (rivals(candidates) if winner is candidates[0] else {}).items()
        },
        "confirmed": [
            {"trial": c.trial.number, "mean": c.mean, "spread": c.spread, "scores": c.scores, "search": c.trial.score}
            for c in confirmed
        ],
        "reruns": dict(Counter(trial.state for trial in trials if trial.confirms is not None)),
        "unconfirmed": leader.number if confirmed and all(t.confirms != leader.number for t in trials) else None,
    }


def best(path: Path, within: float | None = None, memory: int | None = None) -> dict[str, Any]:
    """The winner, or the pick under a constraint. In a suite, a task without a winner so far has None."""

    def winner(member: Path) -> dict[str, Any] | None:
        folder = SweepFolder(member)
        with closing(open_study(folder)) as study:
            found = describe_best(folder, study)
            if found and (within, memory) != (None, None):
                top = {key: found[key] for key in ("trial", "dev", "seconds", "peak_memory")}
                found = describe_best(folder, study, pick(study.trials(), within, memory))
                found = found and found | {"instead_of": top}
        if found is None and member == path:
            raise SweepError(f"{path}: no trial has finished, so there is no winner. See `aspectune status`.")
        return found

    return suite.each(path, winner)


def winning_model(best: dict[str, Any]) -> Path:
    """The folder of the winner's model, which must be whole."""
    if best["model"] is None:
        config = Path(best["config"])
        raise missing_winner(config.parent.with_name("models") / config.stem)
    require_whole(Path(best["model"]))
    return Path(best["model"])


def status(path: Path) -> dict[str, Any]:
    """The trials. If no sweep is running and MLflow lags behind the study, this repairs it first."""
    folder = SweepFolder(path)
    with folder.lock() as is_idle, closing(open_study(folder)) as study:
        trials = study.trials()
        if is_idle:
            trials = [trial if trial.ended else replace(trial, state="waiting") for trial in trials]
            if not folder.known_runs()["settled"] or folder.has_lost_its_runs:
                with suppress(OSError):  # the trials can be shown even on a full disk
                    folder.claim()
                    Mirror(folder).close(study.note("status") or "KILLED", trials, describe_best(folder, study))
    runs = folder.known_runs()

    def listed(trial: Trial) -> dict[str, Any]:
        return {**{name: getattr(trial, name) for name in _LISTED}, "run_id": runs["trials"].get(str(trial.number))}

    return {
        "task": folder.spec.task,
        "objective": folder.spec.search.objective,
        "tracking_uri": folder.manifest.tracking_uri,
        "run_id": runs["run_id"],
        "trials": [listed(trial) for trial in trials if trial.confirms is None],
        "reruns": [listed(trial) for trial in trials if trial.confirms is not None],
    }
