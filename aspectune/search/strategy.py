"""Which config to try next."""

import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from aspectune.search.sampler import Sampler
from aspectune.search.trial import Trial
from aspectune.spaces.defaults import centre, nearest, priors
from aspectune.spaces.dimensions import Space, every_config
from aspectune.spaces.sweep_file import Search

Config = dict[str, Any]

_DRAWS = 20  # before a space whose every draw has been tried counts as exhausted
_CARRIED_OVER = 3  # of an earlier sweep's best configs


class Strategy:
    """The baseline, then an earlier sweep's best or our priors, then the sampler. No config comes twice.

    `longest` is each encoder's longest train or dev text, in tokens. The `earlier` trials come best first. If they
    compare with this sweep's, the sampler learns from them, and only the best of them is trained again.
    """

    def __init__(
        self,
        search: Search,
        spaces: dict[str, Space],
        longest: Mapping[str, int],
        seed: int,
        baseline: Config | None,
        earlier: Sequence[Trial] = (),
        do_compare: bool = False,
    ) -> None:
        self._longest, self._seed, self._count = longest, seed, 0
        self._sampler = Sampler(search.sampler, spaces, earlier if do_compare else ())
        first = next(iter(spaces.values()))
        leaders = [trial for trial in earlier if trial.state == "complete"][: 1 if do_compare else _CARRIED_OVER]
        carried = [nearest(trial.params, spaces.get(trial.params["model"], first)) for trial in leaders]
        guesses = [priors(space) if search.priors and not carried else [centre(space)] for space in spaces.values()]
        opening = [*([baseline] if baseline else []), *carried]
        if len(spaces) > 1 or (search.priors and not carried):  # with several encoders, each gets its turn
            opening += chain.from_iterable(zip(*guesses, strict=True))
        self._opening: dict[tuple[Any, ...], Config] = {self._key(config): config for config in reversed(opening)}
        self._order = list(dict.fromkeys(map(self._key, opening)))
        every = every_config(spaces.values())
        self._untried = None if every is None else {self._key(config): config for config in reversed(every)}
        self._tried: set[tuple[Any, ...]] = set()
        self._strike_off(self._key(t.params) for t in earlier if do_compare and self._key(t.params) not in self._order)
        self._is_stuck = False

    def _key(self, config: Config) -> tuple[Any, ...]:
        """Equal for configs that train the same model."""
        same = config | {
            "max_length": min(config["max_length"], self._longest[config["model"]]),
            "head_learning_rate": config["head_learning_rate"] or config["learning_rate"],
        }
        return tuple(sorted(same.items()))

    def _strike_off(self, keys: Iterable[tuple[Any, ...]]) -> None:
        for key in keys:
            self._tried.add(key)
            if self._untried:
                self._untried.pop(key, None)

    def tell(self, trial: Trial) -> None:
        """Of each trial when it is proposed and when it has ended; after a restart, of each once."""
        key = self._key(trial.params)
        self._count = max(self._count, trial.number + 1)
        self._strike_off([key])
        self._sampler.tell(trial)
        if trial.cut_short:  # should the sweep get more time, it is trained in full
            self._tried.remove(key)
            self._opening[key] = trial.params
            self._order.append(key)

    @property
    def is_exhausted(self) -> bool:
        return self._is_stuck or (self._untried == {} and self._tried.issuperset(self._order))

    def propose(self) -> Config | None:
        """Seeded by the number of trials, so that a resumed sweep proposes what an unbroken one would."""
        for key in self._order:
            if key not in self._tried:
                return self._opening[key]
        seeds = random.Random(f"{self._seed} {self._count}")
        for attempt in range(1 if self._untried else _DRAWS):
            if self._key(config := self._sampler.draw(seeds.getrandbits(32), at_random=attempt > 1)) not in self._tried:
                return config
        self._is_stuck = not self._untried
        return seeds.choice(list(self._untried.values())) if self._untried else None
