"""A sweep's winner, with all that is known about it. Nothing here changes the folder, but for `save_config`."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from aspectune.errors import InputError, SweepError
from aspectune.files import write_text
from aspectune.inference.integrity import require_whole
from aspectune.models.config import Config
from aspectune.result import Result
from aspectune.search.results.significance import Comparison, compare
from aspectune.search.state import attributes
from aspectune.search.state.final import FinalFacts
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import missing_winner, open_study
from aspectune.search.state.ranking import RankedConfig, baseline_in, default_in, pick, ranking_of, rivals_of_winner
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial, best_by_encoder, ranked
from aspectune.spaces.dimensions import listed_values, searched_by_user, untried_values
from aspectune.tasks.metrics import Metrics


@dataclass(frozen=True, eq=False, kw_only=True)
class ConfigScores(Result):
    """A config, with the scores of the model that stands for it."""

    trial: int  # the search's; after `confirm`, the model and the seed are those of its best rerun
    params: Config
    seed: int
    dev: Metrics
    test: dict[str, Metrics]
    cut_short: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class ConfirmedConfig(Result):
    trial: int
    mean: float
    spread: float | None
    scores: list[float]  # on each fresh seed
    search: float | None  # its score in the search


@dataclass(frozen=True, eq=False, kw_only=True)
class OverallWinner(Result):
    """The trial that a pick under a constraint stands in for."""

    trial: int
    dev: Metrics
    seconds: float
    peak_memory: int


@dataclass(frozen=True, eq=False, kw_only=True)
class FinalModel(FinalFacts):
    model: Path
    test: dict[str, Metrics]


@dataclass(frozen=True, eq=False, kw_only=True)
class Best(ConfigScores):
    """The winner of a sweep, or the pick under a constraint."""

    task: str
    objective: str
    epoch: int | None
    seconds: float
    peak_memory: int
    model: Path | None  # None if it was not kept
    config: Path | None  # a sweep file that `train` accepts; None if there is no model, until it is saved
    default: ConfigScores | None  # the centre of the space, which one `train` gives unless `has_own_space`
    has_own_space: bool  # whether the user has given lists or ranges
    untried: dict[str, list[Any]]  # the values of the user's lists that no trial has had
    final: FinalModel | None  # what `finish` has made
    baseline: ConfigScores | None
    encoders: dict[str, ConfigScores]  # each one's best, the winner's first
    warnings: list[str]
    commonest: attributes.Scores | None  # of always giving the commonest label
    comparisons: dict[str, Comparison | None]  # with the "default", the "baseline" and the "runner_up"
    confirmed: list[ConfirmedConfig]
    reruns: dict[str, int]  # how many are in each state
    unconfirmed: int | None  # a trial that leads the search, and has not been rerun
    instead_of: OverallWinner | None = None


def find_best(folder: SweepFolder, *, within: float | None = None, max_memory: int | None = None) -> Best | None:
    """The winner, or the pick under a constraint. None while no trial has finished."""
    with open_study(folder) as study:
        winner = summarise(folder, study)
        if winner is None or (within is None and max_memory is None):
            return winner
        picked = summarise(folder, study, pick(study.trials(), within=within, max_memory=max_memory)) or winner
    overall = OverallWinner(trial=winner.trial, dev=winner.dev, seconds=winner.seconds, peak_memory=winner.peak_memory)
    return replace(picked, instead_of=overall)


def require_best(folder: SweepFolder, *, within: float | None = None, max_memory: int | None = None) -> Best:
    best = find_best(folder, within=within, max_memory=max_memory)
    if best is None:
        raise SweepError(f"{folder.path}: no trial has finished, so there is no winner. See `aspectune status`.")
    return best


def winning_model(folder: SweepFolder) -> Path:
    """The folder of the model that the sweep stands for, which must be whole: the final one, or else the winner's."""
    best = require_best(folder)
    if best.final and not best.final.model.is_dir():
        raise InputError(
            f"{best.final.model}: the final model is missing. Restore it, or run `aspectune finish` again."
        )
    model = best.final.model if best.final else best.model
    if model is None:
        with open_study(folder) as study:
            raise missing_winner(folder.models.of(ranking_of(study.trials())[0].model_trial).path)
    require_whole(model)
    return model


def save_config(folder: SweepFolder, best: Best) -> Best:
    """Write the config of a result that has no file for it, and return the result with that file."""
    if best.config:
        return best
    path = folder.path / "configs" / f"trial-{best.trial}.yaml"
    path.parent.mkdir(exist_ok=True)
    write_text(path, folder.spec.fixed_to(best.params, best.seed).to_yaml())
    return replace(best, config=path)


def summarise(folder: SweepFolder, study: Study, chosen: Trial | None = None) -> Best | None:
    """Describe the winner, or the trial that was `chosen` in its place."""
    trials = study.trials()
    entries = ranking_of(trials)
    if not entries:
        return None
    winner = entries[0]
    if chosen:
        winner = next((entry for entry in entries if entry.trial == chosen), RankedConfig(chosen))
    trial, model = winner.model_trial, folder.models.of(winner.model_trial)

    def scores_of(entry: RankedConfig) -> ConfigScores:
        model_trial = entry.model_trial
        return ConfigScores(
            trial=entry.trial.number,
            params=model_trial.config,
            seed=model_trial.run.seed,
            dev=model_trial.dev or {},
            test=study.read(attributes.test_scores(folder.models.of(model_trial))) or {},
            cut_short=model_trial.cut_short,
        )

    def comparison_with(rival: RankedConfig) -> Comparison:
        return compare(winner, rival, study.read(attributes.gain_interval(model, folder.models.of(rival.model_trial))))

    by_encoder = {trial.config.model: winner}
    for name, best_trial in best_by_encoder(trials).items():
        by_encoder.setdefault(name, RankedConfig(best_trial))
    baseline, default = baseline_in(entries), default_in(trials, folder.default_config)
    rivals = rivals_of_winner(entries, default) if winner is entries[0] else {}
    confirmed = [_confirmed(entry) for entry in entries if entry.reruns]
    leader = ranked(trials)[0]
    is_leader_rerun = any(other.confirms == leader.number for other in trials)
    return Best(
        **vars(scores_of(winner)),
        task=folder.spec.task,
        objective=trial.objective,
        epoch=trial.best_epoch,
        seconds=trial.seconds,
        peak_memory=trial.peak_memory,
        model=model.path if model.exists else None,
        config=model.config_file if model.config_file.is_file() else None,
        default=scores_of(default) if default else None,
        has_own_space=bool(searched_by_user(folder.spec.space)),
        untried=_untried(folder, trials),
        final=_final_model(folder, study),
        baseline=scores_of(baseline) if baseline else None,
        encoders={name: scores_of(entry) for name, entry in by_encoder.items()},
        warnings=study.read(attributes.warnings(model)) or [],
        commonest=study.read(attributes.COMMONEST_LABEL_SCORES),
        comparisons={name: comparison_with(rival) if rival else None for name, rival in rivals.items()},
        confirmed=confirmed,
        reruns=dict(Counter(other.state for other in trials if other.kind == "rerun")),
        unconfirmed=leader.number if confirmed and not is_leader_rerun else None,
    )


def _untried(folder: SweepFolder, trials: list[Trial]) -> dict[str, list[Any]]:
    tried = [trial.config for trial in trials if trial.ended and not trial.cut_short]
    return untried_values(listed_values(folder.spec.space), tried)


def _final_model(folder: SweepFolder, study: Study) -> FinalModel | None:
    final = study.read(attributes.FINAL)
    if final is None:
        return None
    model = folder.models.final(final.number)
    return FinalModel(**vars(final.facts), model=model.path, test=study.read(attributes.test_scores(model)) or {})


def _confirmed(entry: RankedConfig) -> ConfirmedConfig:
    return ConfirmedConfig(
        trial=entry.trial.number,
        mean=entry.mean,
        spread=entry.spread,
        scores=entry.rerun_scores,
        search=entry.trial.score,
    )
