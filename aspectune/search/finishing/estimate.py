"""The score to expect of the final model, from the held-out predictions."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from aspectune.data.split import fold_numbers, group_numbers
from aspectune.planning.inputs import Inputs
from aspectune.planning.teacher_bias import RELATIVE_ERROR
from aspectune.search.finishing.held_out import Evaluated, less_bias
from aspectune.search.state.final import Estimate
from aspectune.search.strategy.noise import SEED_NOISE

_BLOCKS_TO_CHOOSE = 10
_BLOCKS_FOR_VARIANCE = 40


def estimate_of(inputs: Inputs, winner: Evaluated, rivals: Sequence[Evaluated], method: str) -> Estimate:
    """The winner's score without the luck of having been chosen, and a jackknife interval around it.

    Each rival has answered the first of the winner's texts, or all of them.
    """
    from scipy.stats import t  # slow to import

    everything, groups = range(len(winner.gold)), group_numbers(winner.gold)
    answering = _chosen_without_each_block(inputs, winner, rivals, fold_numbers(groups, _BLOCKS_TO_CHOOSE))
    as_measured = _score(inputs, [winner] * len(everything), everything)
    whole = min(_score(inputs, answering, everything), as_measured)
    selection_bias = as_measured - whole
    teacher_bias = fmean(one.teacher_bias for one in answering)

    blocks = fold_numbers(groups, _BLOCKS_FOR_VARIANCE)
    without_each = [_score(inputs, answering, _outside(block, blocks)) for block in set(blocks)]
    freedom = max(len(without_each) - 1, 1)
    variance = freedom * float(np.var(without_each))
    variance += SEED_NOISE**2 + selection_bias**2 + (RELATIVE_ERROR * teacher_bias) ** 2
    margin = float(t.ppf(0.975, freedom)) * math.sqrt(variance)

    if round(teacher_bias, 2):
        method += f". For texts that the teacher may have been shown, {teacher_bias:.2f} is taken off"
    low, high = whole - margin, whole + margin
    if not inputs.objective.function:
        low, high = max(low, 0.0), min(high, 1.0)
    return Estimate(score=whole, low=low, high=high, method=method)


def _chosen_without_each_block(
    inputs: Inputs, winner: Evaluated, rivals: Sequence[Evaluated], blocks: Sequence[int]
) -> list[Evaluated]:
    """For each text, the candidate that would have been chosen had the text's block been unknown."""
    chosen = [winner] * len(blocks)
    for block in set(blocks):
        leads = []
        for rival in rivals:
            shared = _outside(block, blocks[: len(rival.gold)])
            leads.append(_score(inputs, [rival] * len(blocks), shared) - _score(inputs, [winner] * len(blocks), shared))
        ahead = [(lead, rival) for lead, rival in zip(leads, rivals, strict=True) if lead > 0]
        for _, rival in sorted(ahead, key=lambda pair: pair[0]):  # the best comes last, and so has the last word
            for index in range(len(rival.gold)):
                if blocks[index] == block:
                    chosen[index] = rival
    return chosen


def _outside(block: int, blocks: Sequence[int]) -> list[int]:
    """The indices of the texts in other blocks; of all, if there is no other."""
    return [index for index, own in enumerate(blocks) if own != block] or list(range(len(blocks)))


def _score(inputs: Inputs, answering: Sequence[Evaluated], indices: Sequence[int]) -> float:
    """`answering` has the candidate that answers each text."""
    predicted, gold = [answering[i].predicted[i] for i in indices], [answering[i].gold[i] for i in indices]
    scores = inputs.objective.custom_scores(predicted, gold) or inputs.task.scorer.score(predicted, gold)
    if inputs.objective.name not in scores:
        outputs = [answering[i].outputs[i] for i in indices]
        scores = inputs.task.scorer.score_raw_outputs(outputs, gold, answering[0].schema)
    bias = fmean(answering[i].teacher_bias for i in indices)
    return less_bias(float(scores.get(inputs.objective.name, 0.0)), bias)
