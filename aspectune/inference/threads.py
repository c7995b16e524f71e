"""`map` on several threads, for a stream of any length."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def map_on_threads(function: Callable[[Item], Answer], items: Iterable[Item], threads: int) -> Iterator[Answer]:
    """In order. Unlike an executor's `map`, it reads only a little ahead, and so ends soon after Ctrl-C."""
    if threads == 1:
        yield from map(function, items)
        return
    pool, pending = ThreadPoolExecutor(threads), deque[Future[Answer]]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) == 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
