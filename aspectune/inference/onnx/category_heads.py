"""The two heads of `opinions` that have categories, in NumPy. A graph has fixed ones, and these answer for others."""

import numpy as np

from aspectune.models.head_rows import HeadWeights
from aspectune.models.viterbi import Scores
from aspectune.tasks.opinions.columns import CATEGORIES, FIRST_POLARITY, WORDS


def probabilities(head: str, states: Scores, weights: HeadWeights) -> Scores:
    """What the graph would give for this head, from the encoder's states for one row."""
    logits = _linear(f"{WORDS}.linear", states, weights) if head == WORDS else _category_logits(states, weights)
    sigmoids: Scores = np.exp(-np.logaddexp(0, -logits))
    return sigmoids


def _category_logits(states: Scores, weights: HeadWeights) -> Scores:
    """As `CategoryAttentionHead` computes them."""
    from_mean = _linear(f"{CATEGORIES}.linear", states.mean(0), weights).reshape(-1, FIRST_POLARITY)
    count = len(from_mean)
    by_token = _linear(f"{CATEGORIES}.token_linear", states, weights)
    scores, per_category, polarity = np.split(by_token, [count, count * (1 + FIRST_POLARITY)], axis=1)
    attention = np.exp(scores - scores.max(0))
    attention /= attention.sum(0)
    attended = np.einsum("tc,tcr->cr", attention, per_category.reshape(-1, count, FIRST_POLARITY))
    return np.hstack([attended + from_mean, attention.T @ polarity]).reshape(1, -1)


def _linear(layer: str, features: Scores, weights: HeadWeights) -> Scores:
    logits: Scores = features @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"]
    return logits
