"""Real sweeps in their own processes, and the checks that must hold however they were treated."""

import json
import multiprocessing
import os
import re
import subprocess
import sys
import time
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import psutil
from helpers import COMMAND, status_of

from aspectune.cli.main import main
from aspectune.environment import environment
from aspectune.search.state.study import Study
from aspectune.search.state.trial import ON_DEV


def wait_for(condition, seconds=180):
    """A costly condition is asked less often, so that it leaves the cores to what it waits for."""
    deadline, spent = time.monotonic() + seconds, time.thread_time()
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(min(0.5, 0.05 + 5 * (time.thread_time() - spent)))
        spent = time.thread_time()
    return found


def trials_in(folder):
    """Empty until the driver has made its study, so that a watcher never races it to do so."""
    if not (folder / "mlflow.json").exists():
        return []
    with closing(Study(folder / "study.db")) as study:
        return study.all_trials()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


_FORK_SERVER = multiprocessing.get_context("forkserver")
_FORK_SERVER.set_forkserver_preload(["preloaded"])


def _run_command(args, within, cwd, env, output_path):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    output = os.open(output_path, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(output, stream)
    with within():
        code = main(args)
    sys.exit(code)


class Running:
    """A command in the background, forked from a process that has imported the libraries.

    It runs `within` a context, such as `scripted_workers`. It is killed when the block ends.
    """

    def __init__(self, *args, within=nullcontext, cwd=".", env=None):
        self._output = NamedTemporaryFile("a+")  # noqa: SIM115
        arguments = list(map(str, args)), within, Path(cwd).resolve(), dict(env or os.environ), self._output.name
        self._forked = _FORK_SERVER.Process(target=_run_command, args=arguments)
        with environment({"PYTHONPATH": os.pathsep.join(sys.path)}):  # where the server looks for what it preloads
            self._forked.start()
        self.process = psutil.Process(self._forked.pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.wait(0) is None:
            self.process.kill()
            self.wait()
        self._output.close()

    def wait(self, seconds=600):
        """The exit code, or None if it still runs."""
        self._forked.join(seconds)
        return self._forked.exitcode

    @property
    def output(self):
        return os.pread(self._output.fileno(), 2**20, 0).decode()

    def until(self, condition):
        def check():
            assert self.wait(0) is None, self.output
            return condition()

        return wait_for(check)

    def stop(self, how):
        """Send a signal, and see that nothing the command started outlives it."""
        started = self.process.children(recursive=True)
        self.process.send_signal(how)
        code = self.wait(120)
        wait_for(lambda: not any(map(is_alive, started)), 30)
        return code

    def finish(self):
        assert self.wait() == 0, self.output
        return self.output


class Started(Running):
    """The same in a new process, behind a `prefix` such as `ip netns exec`."""

    def __init__(self, *args, prefix, **options):
        self._output = NamedTemporaryFile("a+")  # noqa: SIM115
        command = [*prefix, *COMMAND, *map(str, args)]
        self.process = psutil.Popen(command, stdout=self._output, stderr=subprocess.STDOUT, **options)

    def wait(self, seconds=600):
        with suppress(psutil.TimeoutExpired):
            return self.process.wait(seconds)
        return None


def completed(*args, **options):
    """Runs a command as `Running` does, and returns its exit code and its output."""
    with Running(*args, **options) as command:
        return command.wait(), command.output


def json_of(*args, **options):
    code, output = completed(*args, "--json", **options)
    assert code == 0, output
    return json.loads(output[re.search("^{$", output, re.MULTILINE).start() :])


def check_record(folder):
    """MLflow has one run per trial, with the study's state, epochs and score, and none that is running."""
    from aspectune.search.tracking.client import connect

    status = status_of(folder)
    listed_trials = sorted(
        [*status["trials"], *status["reruns"], *status["finishing"], *status["first_stages"]],
        key=lambda trial: trial["number"],
    )
    client, experiment = connect(status["tracking_uri"], "aspectune")
    parent = client.get_run(status["run_id"])
    runs = client.search_runs([experiment], f"tags.`aspectune.sweep` = '{parent.data.tags['aspectune.sweep']}'")
    assert sorted(run.info.run_id for run in runs) == sorted([status["run_id"], *(t["run_id"] for t in listed_trials)])
    assert "RUNNING" not in {run.info.status for run in runs}
    for trial, listed in zip(trials_in(folder), listed_trials, strict=True):
        run = client.get_run(listed["run_id"])
        state = "discarded" if "discarded" in run.info.run_name else trial.state
        assert run.info.status == {"complete": "FINISHED", "failed": "FAILED"}.get(state, "KILLED")
        if trial.state == "complete" and trial.kind in ON_DEV:
            history = client.get_metric_history(run.info.run_id, "dev_f1")
            assert sorted((m.step, m.value) for m in history) == [(e.number, e.dev["f1"]) for e in trial.epochs]
            assert [metric.value for metric in client.get_metric_history(run.info.run_id, "score")] == [trial.score]
    return parent
