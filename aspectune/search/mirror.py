"""Keeping MLflow in step with the study from a thread of its own, so that no trial waits for it."""

import logging
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from aspectune.errors import cause
from aspectune.files import write_json
from aspectune.search.folder import SweepFolder
from aspectune.search.trial import Trial

if TYPE_CHECKING:
    from aspectune.search.tracking import Record

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5.0


class _Ending(NamedTuple):
    status: str
    trials: Sequence[Trial]
    best: dict[str, Any] | None


class Mirror:
    def __init__(self, folder: SweepFolder) -> None:
        from aspectune.search.tracking import Record  # MLflow is slow to import

        self._open_record = lambda: Record(folder)
        self._record: Record | None = None
        self._folder = folder
        self._known = folder.known_runs() | {"settled": False}
        write_json(folder.runs_file, self._known)
        self._unsent: dict[int, Trial] = {}
        self._ending: _Ending | None = None
        self._warned = False
        self._lock = threading.Lock()
        self._wake, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def begin(self, trials: Sequence[Trial], budget: int | None) -> None:
        with self._lock:  # a trial gets its run when a worker takes it up
            self._unsent |= {trial.number: trial for trial in trials if trial.attempts or trial.ended}
        self._wake.set()

    def update(self, trial: Trial, progress: float) -> None:
        self.begin([trial], None)

    def close(self, status: str, trials: Sequence[Trial], best: dict[str, Any] | None) -> None:
        """Bring the record up to these trials, in one last attempt."""
        self._ending = _Ending(status, trials, best)
        self._closing.set()
        self._wake.set()
        self._thread.join()
        if not self._known["settled"]:
            log.warning("MLflow's record is incomplete. `aspectune status` completes it once the store answers.")

    def _run(self) -> None:
        while True:
            self._wake.clear()
            ending = self._ending
            try:
                self._send(ending)
            except Exception as error:  # whatever is wrong with the store, training goes on
                self._record = None  # a write may have arrived without its answer, so look again
                if not self._warned:
                    uri = self._folder.manifest.tracking_uri
                    log.warning(
                        "MLflow at %s failed (%.200s). The sweep's folder keeps every trial.", uri, cause(error)
                    )
                    self._warned = True
            if ending:
                return
            if self._record:
                self._wake.wait()
            else:
                self._closing.wait(_RETRY_SECONDS)

    def _send(self, ending: _Ending | None) -> None:
        if self._record is None:
            self._record = self._open_record()
            if not ending:
                self._record.write_sweep("RUNNING", None)
        record = self._record
        with self._lock:
            trials = ending.trials if ending else list(self._unsent.values())
        for trial in trials:
            record.write_trial(trial)
            with self._lock:
                if self._unsent.get(trial.number) is trial:
                    del self._unsent[trial.number]
        if ending:
            record.write_sweep(ending.status, ending.best)
        self._remember(record, settled=False)
        if ending:
            record.upload(ending.best)
            self._remember(record, settled=True)

    def _remember(self, record: "Record", settled: bool) -> None:
        trials = {str(number): run_id for number, run_id in record.run_ids.items()}
        known = {"run_id": record.run_id, "trials": trials, "settled": settled}
        if known != self._known:
            write_json(self._folder.runs_file, known)
            self._known = known
