"""Who has won: by the search's one seed, or by the mean over the fresh seeds of `confirm`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from aspectune.errors import InputError
from aspectune.search.trial import Trial, best_by_encoder, ranked
from aspectune.units import format_size


@dataclass(frozen=True)
class Candidate:
    """A config, as the search's trial and its reruns."""

    trial: Trial
    reruns: Sequence[Trial] = ()

    @property
    def scores(self) -> list[float]:
        """The search's own is left out: it was picked for being high. A rerun that fails scores 0."""
        return [rerun.score or 0.0 for rerun in self.reruns]

    @property
    def mean(self) -> float:
        return fmean(self.scores) if self.reruns else self.trial.score or 0.0

    @property
    def spread(self) -> float | None:
        return stdev(self.scores) if len(self.reruns) > 1 else None

    @property
    def run(self) -> Trial:
        """The run whose model stands for the config: its best rerun."""
        complete = [rerun for rerun in self.reruns if rerun.state == "complete"]
        return max(complete, key=lambda rerun: rerun.score or 0.0, default=self.trial)


def _counting(trials: Sequence[Trial]) -> list[Trial]:
    """The reruns, without those that the machines failed. The next `confirm` makes up for these."""
    return [trial for trial in trials if trial.confirms is not None and not (trial.was_lost or trial.too_big)]


def _with_reruns(trials: Sequence[Trial], reruns: Sequence[Trial]) -> list[Candidate]:
    by_trial: dict[int | None, list[Trial]] = {}
    for rerun in reruns:
        by_trial.setdefault(rerun.confirms, []).append(rerun)
    return [Candidate(trial, by_trial[trial.number]) for trial in ranked(trials) if trial.number in by_trial]


def standings(trials: Sequence[Trial]) -> list[Candidate]:
    """Best first. After a `confirm`, only its configs compete; one that is unfinished does not count yet."""
    unfinished = {trial.started for trial in _counting(trials) if not trial.ended}  # its reruns share their start
    confirmed = _with_reruns(trials, [rerun for rerun in _counting(trials) if rerun.started not in unfinished])
    if all(candidate.run is candidate.trial for candidate in confirmed):
        return list(map(Candidate, ranked(trials)))
    return sorted(confirmed, key=lambda candidate: (candidate.run is candidate.trial, -candidate.mean))


def baseline_in(candidates: Sequence[Candidate]) -> Candidate | None:
    return next((candidate for candidate in candidates if candidate.trial.baseline), None)


def models_to_keep(found: Iterable[Trial], keep: int) -> set[int]:
    trials = list(found)
    leaders = [trial for place, trial in enumerate(ranked(trials)) if place < keep or trial.baseline]
    reruns = [
        candidate.run
        for candidate in (*_with_reruns(trials, _counting(trials)), *standings(trials))
        if candidate.reruns
    ]
    return {trial.number for trial in (*leaders, *best_by_encoder(trials).values(), *reruns)}


def wanted_reruns(trials: Sequence[Trial], top: int, seeds: int) -> list[tuple[Trial, int]]:
    """The trials and seeds that are still missing. Every config that was ever rerun gets the same seeds."""
    rerun = _with_reruns(trials, _counting(trials))
    complete = ranked(trials)
    chosen = [*[trial for trial in complete if not trial.baseline][:top], *(t for t in complete if t.baseline)]
    finalists = {trial.number: trial for trial in (*chosen, *(candidate.trial for candidate in rerun))}
    have = {(trial.confirms, trial.seed) for trial in _counting(trials)}
    count = max([seeds, *(len(candidate.reruns) for candidate in rerun)])
    wanted = [(trial, (trial.seed + 1 + n) % 2**32) for n in range(count) for trial in finalists.values()]
    return [(trial, seed) for trial, seed in wanted if (trial.number, seed) not in have]


def pick(trials: Sequence[Trial], within: float | None, memory: int | None) -> Trial:
    """The best under a memory limit, or the quickest `within` a margin of that, by the search's own scores."""
    confirmed = {candidate.trial.number: place for place, candidate in enumerate(standings(trials))}
    complete = sorted(ranked(trials), key=lambda trial: confirmed.get(trial.number, len(confirmed)))
    fitting = [trial for trial in complete if memory is None or trial.peak_memory <= memory]
    if not fitting:
        least = format_size(min(trial.peak_memory for trial in complete))
        raise InputError(
            f"--max-memory: the least that a trial took is {least}. Raise it; or train the winner's config with "
            "--set resources.memory=SIZE, which cuts its steps to fit."
        )
    if within is None:
        return fitting[0]
    near = [trial for trial in fitting if (trial.score or 0.0) >= (fitting[0].score or 0.0) - within - 1e-12]
    return min(near, key=lambda trial: (trial.cut_short, trial.seconds))
