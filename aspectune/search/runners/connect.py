"""The runner for an address."""

from collections.abc import Iterator
from contextlib import contextmanager

from aspectune.search.runners.base import Runner
from aspectune.search.runners.local import LocalRunner
from aspectune.search.runners.ray_session import joined_ray

LOCAL = "local"


@contextmanager
def connect_runner(address: str) -> Iterator[Runner]:
    if address == LOCAL:
        yield LocalRunner()
        return
    with joined_ray(address):
        from aspectune.search.runners.cluster import ClusterRunner  # Ray must be imported under our settings

        yield ClusterRunner()
