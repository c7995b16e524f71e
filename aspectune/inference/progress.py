"""Telling how far the labelling of many texts has come."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from aspectune.inference.predictor import DOCUMENTS_AT_ONCE
from aspectune.units import format_duration

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_REPORTS = 5.0

Item = TypeVar("Item")


class Progress:
    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._started = self._reported = time.monotonic()

    def add(self, text_count: int) -> None:
        self._done += text_count
        now = time.monotonic()
        if now - self._reported > _SECONDS_BETWEEN_REPORTS and self._done < self._total:
            self._reported, left = now, (now - self._started) * (self._total - self._done) / self._done
            log.info(
                "Labelled %s texts of %s; about %s to go", f"{self._done:,}", f"{self._total:,}", format_duration(left)
            )


def with_progress(items: Iterable[Item], total: int) -> Iterator[Item]:
    progress = Progress(total)
    for done, item in enumerate(items, 1):
        yield item
        if done % DOCUMENTS_AT_ONCE == 0:
            progress.add(DOCUMENTS_AT_ONCE)
