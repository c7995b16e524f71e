"""Whether the winner's lead is beyond noise."""

import warnings
from dataclasses import dataclass

from aspectune.result import Result
from aspectune.search.state.ranking import RankedConfig

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison(Result):
    """The winner against one rival. The intervals hold 95%, and are None where they were not measured."""

    trial: int
    gain: float
    documents: Interval | None  # over resamples of the dev documents
    seeds: Interval | None
    beyond_noise: bool | None  # None while a source of noise is unmeasured, and no other explains the gain


def compare(winner: RankedConfig, rival: RankedConfig, over_documents: Interval | None) -> Comparison:
    over_seeds = _over_seeds(winner, rival)
    measured = [interval for interval in (over_documents, over_seeds) if interval]
    beyond_noise = None
    if any(low <= 0 for low, _ in measured):
        beyond_noise = False
    elif over_documents and over_seeds:
        beyond_noise = True
    return Comparison(
        trial=rival.trial.number,
        gain=winner.mean - rival.mean,
        documents=over_documents,
        seeds=over_seeds,
        beyond_noise=beyond_noise,
    )


def _over_seeds(winner: RankedConfig, rival: RankedConfig) -> Interval | None:
    """Welch's interval for the difference of the means."""
    if winner.spread is None or rival.spread is None:
        return None
    if winner.spread == rival.spread == 0:  # for which scipy gives NaN
        return winner.mean - rival.mean, winner.mean - rival.mean
    from scipy.stats import ttest_ind  # slow to import

    with warnings.catch_warnings(action="ignore"):  # of lost precision, where one side's scores are all equal
        low, high = ttest_ind(winner.rerun_scores, rival.rerun_scores, equal_var=False).confidence_interval(0.95)
    return float(low), float(high)
