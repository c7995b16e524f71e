"""Which examples an epoch has, after the remedies for imbalance."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


class EpochSampler:
    """Draws each epoch's examples afresh. Every epoch has equally many of each class.

    `oversample` raises each related class to that share of the commonest. `undersample` then keeps at most
    that many unrelated examples for each related one.
    """

    def __init__(
        self,
        targets: Sequence[Sequence[int]],
        unrelated_target: tuple[int, ...] | None,
        undersample: float | None,
        oversample: float,
    ) -> None:
        by_class = defaultdict(list)
        for index, target in enumerate(targets):
            by_class[tuple(target) if undersample or oversample else None].append(index)
        unrelated = by_class.pop(unrelated_target, []) if unrelated_target is not None else []
        least = round(oversample * max(map(len, by_class.values()), default=0))
        self._draws = [(np.array(indices), max(len(indices), least)) for indices in by_class.values()]
        if unrelated:
            related_count = len(self)
            most = max(1, round(undersample * related_count)) if undersample else len(unrelated)
            self._draws.append((np.array(unrelated), min(len(unrelated), most)))

    def __len__(self) -> int:
        return sum(count for _, count in self._draws)

    def epoch(self, seed: Sequence[int]) -> NDArray[np.intp]:
        """The indices of one epoch's examples, shuffled."""
        random = np.random.default_rng(seed)
        drawn = [
            indices if count == len(indices) else np.resize(random.permutation(indices), count)
            for indices, count in self._draws
        ]
        return random.permutation(np.concatenate(drawn))
