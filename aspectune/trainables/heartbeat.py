"""A sign of life from each worker, which tells a slow step from a frozen process.

A worker cannot answer a call while it trains, so a thread of its own writes to Ray's key-value store.
"""

import itertools
import threading
import time
from contextlib import suppress
from typing import Any

import ray
from ray.experimental import internal_kv

_BEAT_SECONDS = 2.0
_NAMESPACE = "aspectune"


def _key(worker: Any = None) -> str:
    context = ray.get_runtime_context()
    prefix = f"{context.get_job_id()}/"
    return prefix if worker is None else prefix + str(worker._actor_id.hex())


def start_beating() -> None:
    """Beat for as long as this worker's process runs."""
    key = _key(ray.get_runtime_context().current_actor)

    def beat() -> None:
        for count in itertools.count():
            with suppress(Exception):  # the next beat may get through
                internal_kv._internal_kv_put(key, str(count), namespace=_NAMESPACE)
            time.sleep(_BEAT_SECONDS)

    threading.Thread(target=beat, daemon=True).start()


def last_beat(worker: Any) -> bytes | None:
    """A value that changes with each beat."""
    beat: bytes | None = internal_kv._internal_kv_get(_key(worker), namespace=_NAMESPACE)
    return beat


def forget_beats() -> None:
    """Remove what this job's workers have written, as a cluster outlives the job."""
    internal_kv._internal_kv_del(_key(), del_by_prefix=True, namespace=_NAMESPACE)
