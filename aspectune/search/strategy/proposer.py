"""Which config to try next."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain

from aspectune.models.config import Config
from aspectune.search.state.manifest import EarlierSweep
from aspectune.search.state.trial import Trial
from aspectune.search.strategy.sampler import ConfigSampler
from aspectune.spaces.defaults import centre, nearest, priors
from aspectune.spaces.dimensions import Space, every_config, untried_values
from aspectune.spaces.spec import SearchSettings

_Key = tuple[object, ...]

_DRAWS = 20  # before a space whose every draw has been tried counts as exhausted
_GUIDED_DRAWS = 2  # of those; the rest are random
_CARRIED_OVER = 3  # of an earlier sweep's best configs


class Proposer:
    """Proposes the baseline, then an earlier sweep's best or our priors, then the sampler's draws. None comes twice.

    Among the priors are configs that try each value of the user's lists.

    If the `earlier` sweep's trials compare with this one's, the sampler learns from them, and only the best of
    them is trained again.
    """

    def __init__(
        self,
        search: SearchSettings,
        spaces: dict[str, Space],
        *,
        longest_texts: Mapping[str, int],
        seed: int,
        baseline: Config | None,
        earlier: EarlierSweep | None = None,
        listed: Mapping[str, Sequence[object]] | None = None,
    ) -> None:
        """`longest_texts` is each encoder's longest train or dev text, in tokens. `listed` has the user's own lists."""
        self._longest_texts, self._seed = longest_texts, seed
        self._trial_count = 0
        self._is_stuck = False
        comparable = earlier.trials if earlier and earlier.do_compare else []
        self._sampler = ConfigSampler(search.sampler, spaces, comparable)
        self._queued = self._by_key(_opening_configs(search, spaces, baseline, earlier, listed or {}))
        every = every_config(spaces.values())
        self._untried = None if every is None else self._by_key(every)  # None where they are too many to list
        self._tried: set[_Key] = set()
        for trial in comparable:
            if self._key(trial.config) not in self._queued:
                self._mark_tried(trial.config)

    def tell(self, trial: Trial) -> None:
        """Learn of each trial when it is proposed and when it has ended; after a restart, of each once."""
        self._trial_count = max(self._trial_count, trial.number + 1)
        self._mark_tried(trial.config)
        self._sampler.tell(trial)
        if trial.cut_short:  # should the sweep get more time, it is trained in full
            self._tried.remove(self._key(trial.config))
            self._queued[self._key(trial.config)] = trial.config

    @property
    def is_exhausted(self) -> bool:
        return self._is_stuck or (self._untried == {} and self._tried.issuperset(self._queued))

    def propose(self, can_end: Callable[[Config], bool] = lambda config: True) -> Config | None:
        """The next config that `can_end` in time, or None. A resumed sweep proposes what an unbroken one would."""
        has_left_out = not self._tried.issuperset(self._queued)
        for key, config in self._queued.items():
            if key not in self._tried and can_end(config):
                return config
        seeds = random.Random(f"{self._seed} {self._trial_count}")
        for attempt in range(1 if self._untried else _DRAWS):
            config = self._sampler.draw(seeds.getrandbits(32), at_random=attempt >= _GUIDED_DRAWS)
            if self._key(config) not in self._tried:
                if can_end(config):
                    return config
                has_left_out = True
        if self._untried:
            in_time = list(filter(can_end, self._untried.values()))
            return seeds.choice(in_time) if in_time else None
        self._is_stuck = not has_left_out
        return None

    def _key(self, config: Config) -> _Key:
        """A key that is equal for configs that train the same model."""
        effective = vars(config) | {
            "max_length": min(config.max_length, self._longest_texts[config.model]),
            "head_learning_rate": config.head_learning_rate or config.learning_rate,
        }
        return tuple(sorted(effective.items()))

    def _by_key(self, configs: Iterable[Config]) -> dict[_Key, Config]:
        """The first config with each key, in order."""
        by_key: dict[_Key, Config] = {}
        for config in configs:
            by_key.setdefault(self._key(config), config)
        return by_key

    def _mark_tried(self, config: Config) -> None:
        self._tried.add(self._key(config))
        if self._untried:
            self._untried.pop(self._key(config), None)


def _opening_configs(
    search: SearchSettings,
    spaces: dict[str, Space],
    baseline: Config | None,
    earlier: EarlierSweep | None,
    listed: Mapping[str, Sequence[object]],
) -> list[Config]:
    """The configs that come before the sampler's."""
    carried = []
    if earlier:
        complete = [trial.config for trial in earlier.trials if trial.state == "complete"]
        first_space = next(iter(spaces.values()))
        for config in complete[: 1 if earlier.do_compare else _CARRIED_OVER]:
            carried.append(nearest(config, spaces.get(config.model, first_space)))
    opening = [baseline, *carried] if baseline else list(carried)
    if search.priors and not carried:
        first_round, *later = zip(*map(priors, spaces.values()), strict=True)  # the encoders take turns
        default = centre(next(iter(spaces.values())))  # for most tasks, this is the first prior
        first = [*first_round, default]
        opening += [*first, *_with_every_value(listed, first, default), *chain(*later)]
    elif len(spaces) > 1:
        opening += map(centre, spaces.values())
    return opening


def _with_every_value(listed: Mapping[str, Sequence[object]], tried: Sequence[Config], usual: Config) -> list[Config]:
    """The fewest configs that try each listed value that the others lack. They are the usual one otherwise."""
    lacking = untried_values(listed, tried)
    return [
        usual.replace(**{name: values[turn] for name, values in lacking.items() if turn < len(values)})
        for turn in range(max(map(len, lacking.values()), default=0))
    ]
