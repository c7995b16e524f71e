"""Workers that stop answering."""

from contextlib import contextmanager, suppress
from unittest.mock import patch

import psutil
import pytest
from helpers import SMALLEST, sample_flags
from processes import Running, trials_in
from scripted import scripted_workers

from aspectune.search.runners.watchdog import FROZEN_SECONDS, HUNG_SECONDS, Watchdog


def test_a_slow_worker_is_kept_and_a_frozen_or_hung_one_is_lost():
    watchdog = Watchdog()
    assert not any(watchdog.check("slow", beat, 5) for beat in range(int(HUNG_SECONDS / 5)))
    assert "finished no step" in watchdog.check("slow", "one more", 5)
    assert not watchdog.check("loading", None, 2 * FROZEN_SECONDS)
    watchdog.on_report("frozen")
    assert not watchdog.check("frozen", 1, 5) and not watchdog.check("frozen", 1, FROZEN_SECONDS)
    assert "no sign of life" in watchdog.check("frozen", 1, 5)
    watchdog.on_report("slow")  # so steps can take that long in this sweep
    assert not any(watchdog.check("slow", beat, HUNG_SECONDS) for beat in range(10))


def freeze_workers(sweep):
    workers = []
    for process in sweep.process.children(recursive=True):
        with suppress(psutil.Error):
            if "Trainable" in " ".join(process.cmdline()):
                process.suspend()
                workers.append(process)
    assert workers
    return workers


@contextmanager
def impatiently():
    with (
        scripted_workers(),
        patch("aspectune.search.runners.watchdog.FROZEN_SECONDS", 6),
        patch("aspectune.search.runners.tune._CHECK_SECONDS", 1),
    ):
        yield


@pytest.mark.parametrize(("budget", "within"), [("--time=35s", scripted_workers), ("--trials=1", impatiently)])
def test_a_frozen_worker_does_not_hold_up_the_sweep(tmp_path, budget, within):
    """The time ends the sweep before the missing heartbeat shows. Without a time, the trial runs again."""
    folder = tmp_path / "sweep"
    flags = ["--set=space.epochs=12", "--set=resources.parallel=1", "--set=resources.cpus=1", "--out", folder]
    with Running("sweep", *sample_flags(model=SMALLEST), budget, *flags, within=within) as sweep:
        sweep.until(lambda: any(trial.epochs for trial in trials_in(folder)))
        frozen = freeze_workers(sweep)
        code, output = sweep.wait(240), sweep.output
    assert not [worker for worker in psutil.wait_procs(frozen, timeout=10)[1] if worker.status() != "zombie"]
    if budget == "--trials=1":
        assert (code, "lost its worker and will run again (it gave no sign of life" in output) == (0, True)
    else:
        assert (code, "the time ran out" in output, "Traceback" in output) == (1, True, False)
        assert [(trial.state, trial.cut_short) for trial in trials_in(folder)] == [("pruned", True)]
