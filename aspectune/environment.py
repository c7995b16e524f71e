"""Settings of the whole process: environment variables, and the garbage collector."""

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

_NEW_OBJECTS_PER_COLLECTION = 100_000


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set these variables, and restore them when the block ends."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def collect_garbage_less_often() -> None:
    """For a process of our own. At Python's pace, the collector takes a quarter of the time of importing torch."""
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
