"""A sweep's winner, with all that is known about it. Nothing here changes the folder, but for `save_config`."""

from collections import Counter
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

from aspectune.errors import InputError, SweepError
from aspectune.inference.integrity import require_whole
from aspectune.inference.measuring import SizeAndLatency
from aspectune.models.config import Config
from aspectune.result import Result
from aspectune.scoring.gain import Gain
from aspectune.search.results.costs import with_missing_costs
from aspectune.search.results.picking import Constraints, pick
from aspectune.search.results.significance import Comparison, compare
from aspectune.search.state import attributes
from aspectune.search.state.costs import Costs, cost_of
from aspectune.search.state.final import FinalFacts
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import missing_winner, open_study
from aspectune.search.state.migrate import splits_of
from aspectune.search.state.ranking import RankedConfig, baseline_in, default_in, ranking_of, rivals_of_winner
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
    size: int | None
    latency: float | None


@dataclass(frozen=True, eq=False, kw_only=True)
class GainOverDefault(Gain):
    method: str  # in words
    is_within_noise: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class FinalModel(FinalFacts):
    model: Path
    config: Path | None  # a sweep file with its settings; an earlier release wrote none
    made_from: Literal["refits", "fold", "trial"]  # a run on a fold, or a trial's model, stands in where no refit can
    test: dict[str, Metrics]


@dataclass(frozen=True, eq=False, kw_only=True)
class Best(ConfigScores):
    """The winner of a sweep, or the pick under a constraint.

    Most fields are that trial's. `score` and `gain` are of the `described` model, which may be the final one.
    """

    task: str
    objective: str
    delivered_model: Path | None  # that the folder stands for: the final one, or else the winner's
    score: float  # the final model's estimate; for a winner or a pick, its dev score
    gain: GainOverDefault | None  # None if it has the default config, or has not met it
    epoch: int | None
    seconds: float
    peak_memory: int
    size: int | None  # of the trial's model
    latency: float | None  # its seconds for one text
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
    has_ended: bool  # False while a trial runs, or waits for a resume
    instead_of: OverallWinner | None = None

    @property
    def described_final(self) -> FinalModel | None:
        """The final model, unless this result is about a pick."""
        return None if self.instead_of else self.final

    @property
    def described(self) -> "FinalModel | Best":
        """The model that `score` is of."""
        return self.described_final or self

    @property
    def held_out(self) -> Metrics:
        """All scores of that model, on the texts behind `score`."""
        return self.described_final.held_out if self.described_final else self.dev


def find_best(folder: SweepFolder, constraints: Constraints | None = None) -> Best | None:
    """The winner, or the pick under constraints. None while no trial has finished."""
    with open_study(folder) as study:
        winner = summarise(folder, study)
        if winner is None or constraints is None or constraints == Constraints():
            return winner
        if _final_keeps_to(winner, constraints):
            return winner
        trials, costs = study.trials(), study.read(attributes.COSTS) or {}
        needs_costs = constraints.limits_use or (constraints.within is not None and len(winner.encoders) > 1)
        if needs_costs:  # a sweep that still runs, or that an earlier release has run, lacks some
            costs = with_missing_costs(costs, folder, trials, lambda: splits_of(folder).data.train)
        picked = summarise(folder, study, pick(trials, costs, constraints), costs)
    assert picked is not None
    overall = OverallWinner(**{member.name: getattr(winner, member.name) for member in fields(OverallWinner)})
    return replace(picked, instead_of=overall)


def _final_keeps_to(best: Best, constraints: Constraints) -> bool:
    """The other constraints are about trials."""
    if best.final is None or constraints.within is not None or constraints.max_memory:
        return False
    return constraints.allows(SizeAndLatency(best.final.size, best.final.latency))


def require_best(folder: SweepFolder, constraints: Constraints | None = None) -> Best:
    best = find_best(folder, constraints)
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
    model = best.delivered_model
    if model is None:
        with open_study(folder) as study:
            raise missing_winner(folder.models.of(ranking_of(study.trials())[0].model_trial).path)
    require_whole(model)
    return model


def save_config(folder: SweepFolder, best: Best) -> Best:
    """Write the config of a result that has no file for it, and return the result with that file."""
    if best.config:
        return best
    return replace(best, config=folder.save_config(f"trial-{best.trial}", best.params, best.seed))


def summarise(
    folder: SweepFolder, study: Study, chosen: Trial | None = None, costs: Costs | None = None
) -> Best | None:
    """Describe the winner, or the trial that was `chosen` in its place. `costs` stand in for the stored ones."""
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
    final, cost = _final_model(folder, study), cost_of(trial.config, costs or study.read(attributes.COSTS) or {})
    winners_model = folder.models.of(entries[0].model_trial)
    delivered_model = winners_model.path if winners_model.exists else None
    score, gain = trial.score or 0.0, _gain_on_dev(folder, study, winner, default)
    if final and not chosen:
        score, gain = final.estimate.score, _gain_of_final(folder, study, final, default)
    return Best(
        **vars(scores_of(winner)),
        task=folder.spec.task,
        objective=trial.objective,
        delivered_model=final.model if final else delivered_model,
        score=score,
        gain=gain,
        size=cost.size if cost else None,
        latency=cost.latency if cost else None,
        epoch=trial.best_epoch,
        seconds=trial.seconds,
        peak_memory=trial.peak_memory,
        model=model.path if model.exists else None,
        config=model.config_file if model.config_file.is_file() else None,
        default=scores_of(default) if default else None,
        has_own_space=bool(searched_by_user(folder.spec.space)),
        untried=_untried(folder, trials),
        final=final,
        baseline=scores_of(baseline) if baseline else None,
        encoders={name: scores_of(entry) for name, entry in by_encoder.items()},
        warnings=study.read(attributes.warnings(model)) or [],
        commonest=study.read(attributes.COMMONEST_LABEL_SCORES),
        comparisons={name: comparison_with(rival) if rival else None for name, rival in rivals.items()},
        confirmed=confirmed,
        reruns=dict(Counter(other.state for other in trials if other.kind == "rerun")),
        unconfirmed=leader.number if confirmed and not is_leader_rerun else None,
        has_ended=all(other.ended for other in (*trials, *study.finishing_runs())),
    )


def _gain_on_dev(
    folder: SweepFolder, study: Study, entry: RankedConfig, default: RankedConfig | None
) -> GainOverDefault | None:
    if default is None or default.trial.config == entry.trial.config:
        return None
    models = (folder.models.of(one.model_trial) for one in (entry, default))
    comparison = compare(entry, default, study.read(attributes.gain_interval(*models)))
    return GainOverDefault(
        gain=comparison.gain,
        interval=comparison.seeds if entry.reruns or default.reruns else comparison.documents,
        method="on dev, by its mean over fresh seeds" if entry.reruns else "on dev",
        is_within_noise=comparison.beyond_noise is False,
    )


def _gain_of_final(
    folder: SweepFolder, study: Study, final: FinalModel, default: RankedConfig | None
) -> GainOverDefault | None:
    """On the folds; or, if these have not chosen it, that of the trial with its config."""
    if not any(tried.kept for tried in final.tried):
        trials = study.trials()
        entries = (*ranking_of(trials), *map(RankedConfig, ranked(trials)))
        entry = next((entry for entry in entries if entry.trial.config == final.params), None)
        return _gain_on_dev(folder, study, entry, default) if entry else None
    rival = next((tried for tried in final.tried if tried.is_default and not tried.kept), None)
    if rival is None:
        return None
    counts = [tried.texts for tried in final.tried if tried.texts and (tried.kept or tried is rival)]
    shared_count = f"{min(counts):,} " if counts else ""  # which format 3 has not stored
    return GainOverDefault(
        gain=final.estimate.score - rival.score if rival.behind is None else rival.behind,
        interval=rival.behind_interval,
        method=f"on the {shared_count}held-out texts that both answered",
        is_within_noise=rival.behind_interval is not None and rival.behind_interval[0] <= 0,
    )


def _untried(folder: SweepFolder, trials: list[Trial]) -> dict[str, list[Any]]:
    tried = [trial.config for trial in trials if trial.ended and not trial.cut_short]
    return untried_values(listed_values(folder.spec.space), tried)


def _final_model(folder: SweepFolder, study: Study) -> FinalModel | None:
    final = study.read(attributes.FINAL)
    if final is None:
        return None
    model = folder.models.final(final.number)
    config = folder.config_file(model.key)
    made_from: Literal["refits", "fold"] = "refits" if final.is_refitted else "fold"
    return FinalModel(
        **vars(final.facts),
        model=model.path,
        config=config if config.is_file() else None,
        made_from=made_from if final.candidate else "trial",
        test=study.read(attributes.test_scores(model)) or {},
    )


def _confirmed(entry: RankedConfig) -> ConfirmedConfig:
    return ConfirmedConfig(
        trial=entry.trial.number,
        mean=entry.mean,
        spread=entry.spread,
        scores=entry.rerun_scores,
        search=entry.trial.score,
    )
