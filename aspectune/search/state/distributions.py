"""Search dimensions as Optuna's distributions."""

from optuna import distributions

from aspectune.models.config import Config
from aspectune.spaces.dimensions import Choice, Dimension, Space


def to_distribution(dimension: Dimension) -> distributions.BaseDistribution | None:
    """The distribution, or None for a fixed value."""
    if isinstance(dimension, Choice):
        return distributions.CategoricalDistribution(dimension.values) if len(dimension.values) > 1 else None
    if isinstance(dimension.low, int):
        return distributions.IntDistribution(dimension.low, int(dimension.high), dimension.log)
    return distributions.FloatDistribution(dimension.low, dimension.high, dimension.log)


def searched_settings(spaces: dict[str, Space], config: Config) -> dict[str, distributions.BaseDistribution]:
    """The distribution of each setting that is searched, and whose value in this config lies in the space.

    The baseline's values may lie outside, and no sampler must go there.
    """
    searched = {}
    for name, dimension in (spaces[config.model] | {"model": Choice(tuple(spaces))}).items():
        distribution = to_distribution(dimension)
        if distribution is not None and getattr(config, name) in dimension:
            searched[name] = distribution
    return searched
