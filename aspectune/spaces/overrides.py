"""Values that win over the sweep file's: from flags, and from the arguments of Python functions."""

from typing import NamedTuple


class Override(NamedTuple):
    key: str  # dotted, such as space.epochs
    value: object
    location: str  # the flag or argument, for messages


SHORTCUTS = {
    "task": "task",
    "train": "data.train",
    "dev": "data.dev",
    "test": "data.test",
    "weak": "data.weak",
    "categories": "data.categories",
    "model": "space.model",
    "trials": "budget.trials",
    "time": "budget.time",
    "max_size": "finish.max_size",
    "max_latency": "finish.max_latency",
    "format": "finish.format",
}
"""The keys that have a flag and a keyword argument of their own."""


def shortcuts(prefix: str, **given: object) -> list[Override]:
    """The overrides that these flags, or keyword arguments, stand for. `prefix` is "--" for flags."""
    return [
        Override(SHORTCUTS[name], value, prefix + (name.replace("_", "-") if prefix else name))
        for name, value in given.items()
        if value is not None
    ]
