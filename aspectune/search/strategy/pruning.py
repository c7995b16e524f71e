"""When a running trial has no hope left of winning.

Epochs are searched and the rate decays, so a short schedule is ahead of a long one at the same epoch. Trials
are therefore compared at the same share of their own schedules, and by where they may end, not where they are.
"""

from collections.abc import Iterable
from itertools import accumulate
from statistics import median

import numpy as np

from aspectune.search.state.trial import Trial

FIRST_EPOCH = 2  # one epoch shows no trend
EXAMPLES = 2  # complete trials that must have shown what the rest of a schedule can bring
CLIMBING = 0.1  # a last gain of this share of the score means that the trial is still taking off
RECENT = 50  # enough examples, and a cost that does not grow with the sweep


def is_hopeless(trial: Trial, others: Iterable[Trial]) -> bool:
    """Whether the trial stays below the leader both if it gains as others did from here, and if it keeps its pace."""
    done, planned = trial.epochs_run, trial.config.epochs
    if trial.baseline or trial.kind == "rerun" or not FIRST_EPOCH <= done < planned:
        return False
    complete = [
        other for other in others if other.state == "complete" and other.kind == "search" and not other.cut_short
    ]
    examples = [other for other in complete if not other.baseline][-RECENT:]
    if len(examples) < EXAMPLES or all(other.config.model != trial.config.model for other in complete):
        return False  # every encoder gets a result
    usual = median(_gain_after(other, done / planned) for other in examples)
    curve = trial.curve
    pace = curve[-1] - max(curve[:-1])
    is_dormant = len(set(curve)) == 1 and 2 * done < planned  # as while it still gives every text one answer
    if is_dormant or pace > CLIMBING * curve[-1]:
        return False
    at_its_pace = pace * (planned - done)
    return max(curve) + max(usual, at_its_pace) < max(other.score or 0.0 for other in complete)


def _gain_after(trial: Trial, share: float) -> float:
    best = list(accumulate(trial.curve, max))
    return best[-1] - float(np.interp(share * len(best), range(len(best) + 1), [0.0, *best]))
