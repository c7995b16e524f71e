"""Noticing workers that make no progress. It knows no Ray."""

from collections.abc import Hashable
from dataclasses import dataclass

from aspectune.units import format_duration

FROZEN_SECONDS = 45.0  # without a heartbeat
_LOADING_SECONDS = 240.0  # the same before a worker's first report, as loading torch can hold up the heartbeat
HUNG_SECONDS = 1800.0  # with a heartbeat, but without finishing a step or an evaluation
_HUNG_FACTOR = 20  # or this many times the longest that any report has taken, if that is more


@dataclass
class _Silence:
    beat: object = None
    since_beat: float = 0.0
    since_report: float = 0.0


class Watchdog:
    """Keeps count of how long each worker has been silent."""

    def __init__(self) -> None:
        self._silences: dict[Hashable, _Silence] = {}
        self._longest_wait = 0.0
        self._have_reported: set[Hashable] = set()

    def on_report(self, worker: Hashable) -> None:
        self._have_reported.add(worker)
        silence = self._silences.pop(worker, _Silence())
        self._longest_wait = max(self._longest_wait, silence.since_report)

    def check(self, worker: Hashable, beat: object, seconds: float) -> str | None:
        """Count `seconds` more for a worker that has a trial, and say why it is lost, if it is."""
        silence = self._silences.setdefault(worker, _Silence())
        silence.since_report += seconds
        silence.since_beat = silence.since_beat + seconds if beat == silence.beat else 0.0
        silence.beat = beat
        if silence.since_beat > (FROZEN_SECONDS if worker in self._have_reported else _LOADING_SECONDS):
            return f"it gave no sign of life for {format_duration(silence.since_beat)}"
        if silence.since_report > max(HUNG_SECONDS, _HUNG_FACTOR * self._longest_wait):
            return f"it finished no step in {format_duration(silence.since_report)}"
        return None
