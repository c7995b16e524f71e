"""Which examples an epoch has, after the remedies for imbalance."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


class Sampler:
    """Every epoch has equally many examples of each class, drawn afresh.

    `oversample` raises each related class to that share of the commonest. `undersample` then keeps at most
    that many `unrelated` examples for each related one.
    """

    def __init__(
        self,
        targets: Sequence[Sequence[int]],
        unrelated: tuple[int, ...] | None,
        undersample: float | None,
        oversample: float,
    ) -> None:
        members = defaultdict(list)
        for index, target in enumerate(targets):
            members[tuple(target) if undersample or oversample else None].append(index)
        others = members.pop(unrelated, []) if unrelated is not None else []
        floor = round(oversample * max(map(len, members.values()), default=0))
        self._draws = [(np.array(found), max(len(found), floor)) for found in members.values()]
        if others:
            most = max(1, round(undersample * len(self))) if undersample else len(others)
            self._draws.append((np.array(others), min(len(others), most)))

    def __len__(self) -> int:
        return sum(count for _, count in self._draws)

    def epoch(self, seed: Sequence[int]) -> NDArray[np.intp]:
        """The indices of one epoch's examples, shuffled."""
        random = np.random.default_rng(seed)
        drawn = [
            found if count == len(found) else np.resize(random.permutation(found), count)
            for found, count in self._draws
        ]
        return random.permutation(np.concatenate(drawn))
