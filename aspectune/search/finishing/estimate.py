"""The score to expect of the final model, from the held-out predictions."""

import math
from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from aspectune.data.split import fold_numbers, group_numbers
from aspectune.planning.inputs import Inputs
from aspectune.planning.teacher_bias import RELATIVE_ERROR
from aspectune.search.finishing.held_out import Evaluated, less_bias
from aspectune.search.state.final import Estimate
from aspectune.search.strategy.noise import SEED_NOISE

_BLOCKS_TO_CHOOSE = 10
_BLOCKS_FOR_VARIANCE = 40
_RESAMPLES = 2000
_GAIN_PER_LOG_OF_TEXTS = 0.17  # in the log odds of a score, from `benchmarks/label_curve.py`
_GAIN_OF_AVERAGING = 0.06  # the same for very many refits, from `benchmarks/finish_steps.py`


def estimate_of(inputs: Inputs, winner: Evaluated, rivals: Sequence[Evaluated], method: str) -> Estimate:
    """The winner's score without the luck of having been chosen, and a jackknife interval around it.

    Each rival has answered the first of the winner's texts, or all of them.
    """
    from scipy.stats import t  # slow to import

    groups, teacher_bias = group_numbers(winner.gold), winner.teacher_bias
    selection_bias = _luck_of_being_chosen(inputs, winner, rivals, fold_numbers(groups, _BLOCKS_TO_CHOOSE))
    as_measured, without_each = _jackknife(inputs, winner, fold_numbers(groups, _BLOCKS_FOR_VARIANCE), len(groups))
    whole = as_measured - selection_bias

    freedom = max(len(without_each) - 1, 1)
    variance = freedom * float(np.var(without_each))
    variance += SEED_NOISE**2 + selection_bias**2 + (RELATIVE_ERROR * teacher_bias) ** 2
    margin = float(t.ppf(0.975, freedom)) * math.sqrt(variance)

    if round(teacher_bias, 2):
        method += f". For texts that the teacher may have been shown, {teacher_bias:.2f} is taken off"
    low, high = whole - margin, whole + margin
    if not inputs.objective.function:
        whole, low, high = max(whole, 0.0), max(low, 0.0), min(high, 1.0)
    return Estimate(score=whole, low=low, high=high, method=method)


def after_refits(estimate: Estimate, *, text_ratio: float, refit_count: int) -> Estimate:
    """The estimate for the mean of so many runs, each of `text_ratio` times the texts of a run on a fold.

    What they gain was measured on other data, so the interval allows for none of it, and for twice as much.
    """
    in_log_odds = _GAIN_PER_LOG_OF_TEXTS * math.log(text_ratio) + _GAIN_OF_AVERAGING * (1 - 1 / refit_count)
    gain = in_log_odds * estimate.score * (1 - estimate.score)
    score = estimate.score + gain
    return Estimate(
        score=score,
        low=max(score - math.hypot(estimate.score - estimate.low, gain), 0.0),
        high=min(score + math.hypot(estimate.high - estimate.score, gain), 1.0),
        method=f"{estimate.method}. For what a refit usually gains on such a run, {gain:.3f} is added",
    )


def _luck_of_being_chosen(
    inputs: Inputs, winner: Evaluated, rivals: Sequence[Evaluated], blocks: Sequence[int]
) -> float:
    """The bootstrap's optimism: how much a resample of the blocks flatters the candidate that is best on it."""
    count = len(set(blocks))
    extra_draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES) - 1
    leads, lucks = [np.zeros(_RESAMPLES)], [np.zeros(_RESAMPLES)]  # over the winner, which comes first
    winner_on = cache(partial(_jackknife, inputs, winner, blocks))
    for rival in rivals:
        own, own_without_each = _jackknife(inputs, rival, blocks, len(rival.gold))
        winners, winners_without_each = winner_on(len(rival.gold))
        lead = own - winners
        owed_to_block = lead - (own_without_each - winners_without_each)
        chance = extra_draws @ owed_to_block
        leads.append(lead + chance)
        lucks.append(chance * len(rival.gold) / len(winner.gold))
    of_the_best = np.array(lucks)[np.argmax(leads, axis=0), np.arange(_RESAMPLES)]
    return max(float(of_the_best.mean()), 0.0)


def _jackknife(
    inputs: Inputs, answers: Evaluated, blocks: Sequence[int], text_count: int
) -> tuple[float, NDArray[np.float64]]:
    """The score on so many of the first texts, and that without each block."""
    texts = range(text_count)
    others = ([index for index in texts if blocks[index] != block] or texts for block in sorted(set(blocks)))
    return _score(inputs, answers, texts), np.array([_score(inputs, answers, indices) for indices in others])


def _score(inputs: Inputs, answers: Evaluated, indices: Sequence[int]) -> float:
    predicted, gold = [answers.predicted[i] for i in indices], [answers.gold[i] for i in indices]
    scores = inputs.objective.custom_scores(predicted, gold) or inputs.task.scorer.score(predicted, gold)
    if inputs.objective.name not in scores:
        scores = inputs.task.scorer.score_raw_outputs([answers.outputs[i] for i in indices], gold, answers.schema)
    return less_bias(float(scores.get(inputs.objective.name, 0.0)), answers.teacher_bias)
