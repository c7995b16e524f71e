"""Which config has won: by the search's one seed, or by the mean over the fresh seeds of `confirm`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from aspectune.models.config import Config
from aspectune.search.state.trial import Trial, best_by_encoder, ranked


@dataclass(frozen=True)
class RankedConfig:
    """A config, with the trial in which the search ran it and its reruns on other seeds."""

    trial: Trial
    reruns: Sequence[Trial] = ()

    @property
    def rerun_scores(self) -> list[float]:
        """The scores on fresh seeds, where a failure is 0. The search's own was picked for being high."""
        return [rerun.score or 0.0 for rerun in self.reruns]

    @property
    def mean(self) -> float:
        return fmean(self.rerun_scores) if self.reruns else self.trial.score or 0.0

    @property
    def spread(self) -> float | None:
        return stdev(self.rerun_scores) if len(self.reruns) > 1 else None

    @property
    def model_trial(self) -> Trial:
        """The trial whose model stands for the config: its best rerun, or else the search's."""
        complete = [rerun for rerun in self.reruns if rerun.state == "complete"]
        return max(complete, key=lambda rerun: rerun.score or 0.0, default=self.trial)

    @property
    def is_confirmed(self) -> bool:
        return self.model_trial is not self.trial


def counting_reruns(trials: Sequence[Trial]) -> list[Trial]:
    """The reruns, without those that the machines failed. The next `confirm` makes up for these."""
    return [trial for trial in trials if trial.kind == "rerun" and not (trial.was_lost or trial.too_big)]


def with_reruns(trials: Sequence[Trial], reruns: Sequence[Trial]) -> list[RankedConfig]:
    """The configs that have some of these reruns, in the search's order."""
    by_trial: dict[int | None, list[Trial]] = {}
    for rerun in reruns:
        by_trial.setdefault(rerun.confirms, []).append(rerun)
    return [RankedConfig(trial, by_trial[trial.number]) for trial in ranked(trials) if trial.number in by_trial]


def ranking_of(trials: Sequence[Trial]) -> list[RankedConfig]:
    """The configs, best first. After a `confirm`, only its configs compete; an unfinished one does not count yet."""
    reruns = counting_reruns(trials)
    unfinished = {rerun.started for rerun in reruns if not rerun.ended}  # the reruns of one `confirm` share their start
    confirmed = with_reruns(trials, [rerun for rerun in reruns if rerun.started not in unfinished])
    if not any(entry.is_confirmed for entry in confirmed):
        return [RankedConfig(trial) for trial in ranked(trials)]
    return sorted(confirmed, key=lambda entry: (not entry.is_confirmed, -entry.mean))


def leaderboard(trials: Sequence[Trial]) -> list[RankedConfig]:
    """The search's trials with a score: the ranking, the other complete ones, and then the pruned.

    `confirm` reruns the baseline whatever its score, so that does not rank it among the finalists.
    """
    ranking = ranking_of(trials)
    leaders = [*ranking[:1], *(entry for entry in ranking[1:] if not (entry.trial.baseline and entry.reruns))]
    listed = {entry.trial.number for entry in leaders}
    scored = [trial for trial in trials if trial.kind == "search" and trial.ended and trial.score is not None]
    others = [trial for trial in scored if trial.number not in listed]
    others.sort(
        key=lambda trial: (trial.state != "complete", not trial.has_won_race, -(trial.score or 0), trial.number)
    )
    by_number = {entry.trial.number: entry for entry in ranking}
    return [*leaders, *(by_number.get(trial.number, RankedConfig(trial)) for trial in others)]


def baseline_in(entries: Sequence[RankedConfig]) -> RankedConfig | None:
    return next((entry for entry in entries if entry.trial.baseline), None)


def default_in(trials: Sequence[Trial], default: Config) -> RankedConfig | None:
    """The default config with its reruns, if it has been trained."""
    entries = [*ranking_of(trials), *map(RankedConfig, ranked(trials))]
    return next((entry for entry in entries if entry.trial.config == default), None)


def rivals_of_winner(entries: Sequence[RankedConfig], default: RankedConfig | None) -> dict[str, RankedConfig | None]:
    """The configs that the first is compared with."""
    others = entries[1:]
    baseline = baseline_in(others)
    runner_up = others[0] if others and others[0] is not baseline else None
    return {"default": None if default == entries[0] else default, "baseline": baseline, "runner_up": runner_up}


def trials_with_kept_models(all_trials: Iterable[Trial], keep: int, default: Config) -> set[int]:
    """The numbers of the trials whose models stay on disk."""
    trials = list(all_trials)
    leaders = [
        trial for rank, trial in enumerate(ranked(trials)) if rank < keep or trial.baseline or trial.config == default
    ]
    entries = (*with_reruns(trials, counting_reruns(trials)), *ranking_of(trials))
    best_reruns = [entry.model_trial for entry in entries if entry.reruns]
    return {trial.number for trial in (*leaders, *best_by_encoder(trials).values(), *best_reruns)}
