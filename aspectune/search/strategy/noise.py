"""How far two scores on one dev set differ by chance."""

import math

SEED_NOISE = 0.01
"""The standard deviation of a config's score over seeds."""


def score_noise(document_count: int) -> float:
    """About two standard errors of the gap between two similar models. It is 7 points on 75 texts, and 3 on 1,000."""
    return 2 * math.hypot(0.3 / math.sqrt(document_count), SEED_NOISE)
