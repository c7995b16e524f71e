"""Working on a sweep's folder under its lock, and on each folder of a suite in turn."""

import logging
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from aspectune.errors import InputError, SweepError, is_disk_full
from aspectune.search.state import suite
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial, ranked

log = logging.getLogger(__name__)

Work = Callable[[SweepFolder, Study, float], None]
"""It is called under the lock, with the moment from which the task's time counts."""


def require_ended_search(folder: SweepFolder, trials: Sequence[Trial]) -> None:
    """Refuse to build on these trials unless all have ended and one is complete."""
    if not ranked(trials) or not all(trial.ended for trial in trials):
        raise InputError(f"{folder.path}: the search is not finished. Run `aspectune resume` first.")


_WAIT_SECONDS = 2


@contextmanager
def driving(folder: SweepFolder, wait_seconds: float = _WAIT_SECONDS) -> Iterator[Study]:
    """Be the folder's one driver for the length of the block."""
    with folder.lock(wait_seconds) as is_ours:
        if not is_ours:
            raise InputError(
                f"{folder.path} is in use by another aspectune process, or cannot be written. "
                "Watch it with `aspectune status`, or stop that process first."
            )
        with open_study(folder, for_writing=True) as study:
            yield study


def for_each_task(path: Path, work: Work, started: float, wait_seconds: float = _WAIT_SECONDS) -> None:
    """Work on a sweep, or on each of a suite's in turn, and say how to go on if that ends early."""
    resume_command, failures = f"aspectune resume {shlex.quote(str(path.resolve()))}", []
    is_suite = bool(suite.members(path))
    for sweep in suite.sweeps_in(path):
        if is_suite:
            log.info("Task %s", sweep.name)
        try:
            folder = SweepFolder(sweep)
            with driving(folder, wait_seconds) as study:
                work(folder, study, started)
        except KeyboardInterrupt:
            log.info("Every finished trial is kept. To go on: %s", resume_command)
            raise
        except Exception as error:
            if is_disk_full(error):
                advice = f"Every finished trial is kept. Free some space, then run: {resume_command}"
                raise SweepError(f"the disk is full. {advice}") from None
            if not (is_suite and isinstance(error, SweepError)):
                raise
            failures.append(f"{sweep.name}: {error}")  # the other tasks may do better
        started = time.monotonic()  # each task gets the whole time
    if failures:
        raise SweepError("\n".join(failures))
