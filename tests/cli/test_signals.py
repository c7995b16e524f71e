import json
import os
import signal
from contextlib import suppress

from helpers import SMALLEST, sample_flags
from in_process import ONE_WORKER
from processes import Started, trials_in


def test_closing_the_terminal_ends_a_sweep_in_good_order(tmp_path):
    terminal, device = os.openpty()
    prefix = ["setsid", "--ctty", "sh", "-c", 'exec "$@" >&0 2>&0', "sh"]
    flags = [*sample_flags(model=SMALLEST), *ONE_WORKER, "--set=space.epochs=300", "--out", tmp_path / "sweep"]
    with Started("sweep", *flags, prefix=prefix, stdin=device) as sweep:
        os.close(device)
        os.set_blocking(terminal, False)

        def is_training():
            with suppress(BlockingIOError):
                os.read(terminal, 2**16)
            return any(trial.epochs for trial in trials_in(tmp_path / "sweep"))

        sweep.until(is_training)
        os.close(terminal)
        assert sweep.wait(120) == 129
    assert "running" not in {trial.state for trial in trials_in(tmp_path / "sweep")}
    assert json.loads((tmp_path / "sweep/mlflow.json").read_text())["is_in_step"]


def test_sighup_ends_a_command_as_sigterm_does(cli, monkeypatch):
    monkeypatch.setattr("aspectune.cli.commands.status.run", lambda args: signal.raise_signal(signal.SIGHUP))
    assert cli("status", "anywhere") == (129, "", "Interrupted.\n")
