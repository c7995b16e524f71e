"""Damaged folders and models, silent workers, the time limit, wide heads and slow uploads."""

import json
import os
import shutil
import signal
import sqlite3
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
import torch
from helpers import ROOT, TINY, finish, play, sample_flags
from processes import Running, check_record, trials_in
from torch.utils._python_dispatch import TorchDispatchMode

from aspectune.files import sha256
from aspectune.models.heads import TokenCrf
from aspectune.search import results, store
from aspectune.search.driver import Driver
from aspectune.search.tracking import Record, connect
from aspectune.search.watchdog import FROZEN_SECONDS, HUNG_SECONDS, Watchdog
from aspectune.units import MIB


@pytest.fixture
def finished(tmp_path):
    return shutil.copytree(ROOT / "tests/stored/format-1-kinds", tmp_path / "stored") / "sweeps" / "confirmed"


def contents(folder):
    return {path: sha256(path) for path in folder.rglob("*") if path.is_file()}


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])


def forget_trials(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("DELETE FROM trials WHERE number > 0")


DAMAGES = {"deleted": lambda path: path.unlink(), "emptied": lambda path: path.write_text(""), "cut": cut_short}


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        *(pytest.param(name, damage, id=f"{name} {how}")
          for name in ("study.db", "sweep.json", "sweep.yaml") for how, damage in DAMAGES.items()),
        pytest.param("study.db", forget_trials, id="an older study"),
        pytest.param("sweep.json", lambda path: path.write_text('{"format": 1}'), id="no keys"),
    ],
)  # fmt: skip
def test_a_lost_file_is_named_and_nothing_is_changed(cli, finished, name, damage):
    damage(finished / name)
    before = contents(finished)
    for command in ("resume", "confirm", "best", "export"):
        code, _, stderr = cli(command, finished)
        assert (code, f"{finished / name} " in stderr, contents(finished)) == (2, True, before)
        assert "What is left: " in stderr
        assert "models/trial-4" in stderr
    assert cli("status", finished)[0] == 2
    assert cli("predict", finished / "models/trial-4", finished.parents[1] / "test.jsonl")[0] == 0


@pytest.mark.parametrize("name", ["tasks.json", "aspect-polarity/study.db"])
@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_no_task_is_resumed_while_another_has_lost_a_file(cli, finished, name, damage):
    path = finished.with_name("several-tasks")
    damage(path / name)
    before = contents(path)
    code, _, stderr = cli("resume", path, "--trials=3")
    assert (code, name in stderr, contents(path)) == (2, True, before)


@pytest.mark.parametrize("name", ["model.safetensors", "head.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_winner_never_leaves_the_folder(cli, finished, name, damage):
    damage(finished / "models/trial-4" / name)
    for command in (["export"], ["register", "damaged"], ["resume"]):
        code, _, stderr = cli(command[0], finished, *command[1:])
        assert (code, f"{name}: the model is damaged" in stderr) == (2, True)
    assert not finished.with_name("confirmed-model").exists()


def test_a_changed_byte_in_a_winner_shows_and_it_is_not_uploaded(cli, start):
    driver = start()
    play(driver, driver.next_trial(), [0.5])
    weights = driver.folder.model(0) / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\0\1")
    assert "it has changed since it was saved" in cli("export", driver.folder.path)[2]
    assert "best.model_folder" not in check_record(driver.folder.path).data.tags


def test_a_missing_winner_can_be_trained_again_as_the_error_says(cli, finished):
    shutil.rmtree(winner := finished / "models/trial-4")
    for command in ("export", "resume", "predict"):
        code, _, stderr = cli(command, finished, *([finished / "sweep.yaml"] if command == "predict" else []))
        assert (code, f"aspectune train CONFIG --out {winner}" in stderr) == (2, True)
    best, data = results.best(finished), finished.parents[1]
    flags = [f"--{split}={data / split}.jsonl" for split in ("train", "dev", "test")]
    again = cli("train", best["config"], *flags, "--model", data / "encoder", "--out", winner, "--json")[1]
    assert json.loads(again)["dev"]["f1"] == best["dev"]["f1"]
    assert cli("export", finished)[0] == 0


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


def test_the_time_counts_from_the_command_and_leaves_room_for_closing(start):
    first = start(**{"budget.time": "1h"})
    driver = Driver(first.folder, first.study, first.fit, [], started=time.monotonic() - 600)
    driver.limit.closing_seconds = 100
    assert driver.next_trial().deadline - time.time() == pytest.approx(2900, abs=5)


def test_at_its_time_a_sweep_gives_up_its_trials_and_with_more_it_trains_them(start):
    driver = start(**{"budget.time": "1h", "budget.trials": 3})
    play(driver, driver.next_trial(), [0.5])
    silent, waiting = driver.next_trial(), driver.next_trial()
    driver.on_lost(waiting.number, "killed")
    assert not driver.give_up_overdue()
    driver.limit.started -= 3600
    assert (driver.give_up_overdue(), driver.has_work) == (True, False)
    assert [(trial.state, trial.cut_short) for trial in driver.study.trials()[1:]] == [("pruned", True)] * 2
    driver.limit.seconds *= 2
    assert [a.params for a in finish(driver, lambda _: 0.5)[:2]] == [silent.params, waiting.params]


def freeze_workers(sweep):
    workers = []
    for process in sweep.process.children(recursive=True):
        with suppress(psutil.Error):
            if "Trainable" in " ".join(process.cmdline()):
                process.suspend()
                workers.append(process)
    assert workers
    return workers


@pytest.mark.slow
@pytest.mark.parametrize("budget", ["--time=50s", "--trials=2"])
def test_a_frozen_worker_does_not_hold_up_the_sweep(tmp_path, budget):
    """The time ends the sweep before the missing heartbeat shows. Without a time, the trial runs again."""
    folder = tmp_path / "sweep"
    flags = ["--set=space.epochs=12", "--set=resources.parallel=1", "--set=resources.cpus=1", "--out", folder]
    with Running("sweep", *sample_flags(), budget, *flags) as sweep:
        sweep.until(lambda: any(trial.epochs for trial in trials_in(folder)))
        frozen = freeze_workers(sweep)
        code, output = sweep.process.wait(240), sweep.output
    assert not [worker for worker in psutil.wait_procs(frozen, timeout=10)[1] if worker.status() != "zombie"]
    if budget == "--trials=2":
        assert (code, "lost its worker and will run again (it gave no sign of life" in output) == (0, True)
    else:
        assert (code, "the time ran out" in output, "Traceback" in output) == (1, True, False)
        assert [(trial.state, trial.cut_short) for trial in trials_in(folder)] == [("pruned", True)]


@pytest.mark.slow
def test_closing_the_terminal_ends_a_sweep_in_good_order(tmp_path):
    terminal, device = os.openpty()
    prefix = ["setsid", "--ctty", "sh", "-c", 'exec "$@" >&0 2>&0', "sh"]
    flags = [*sample_flags(), "--set=space.epochs=30", "--out", tmp_path / "sweep"]
    with Running("sweep", *flags, prefix=prefix, stdin=device) as sweep:
        os.close(device)
        os.set_blocking(terminal, False)

        def is_training():
            with suppress(BlockingIOError):
                os.read(terminal, 2**16)
            return any(trial.epochs for trial in trials_in(tmp_path / "sweep"))

        sweep.until(is_training)
        os.close(terminal)
        assert sweep.process.wait(120) == 129
    assert "running" not in {trial.state for trial in trials_in(tmp_path / "sweep")}
    assert json.loads((tmp_path / "sweep/mlflow.json").read_text())["settled"]


def test_sighup_ends_a_command_as_sigterm_does(cli, monkeypatch):
    monkeypatch.setattr("aspectune.cli.browsing.status", lambda args: signal.raise_signal(signal.SIGHUP))
    assert cli("status", "anywhere") == (129, "", "Interrupted.\n")


def test_the_memory_plan_counts_a_wide_crf_and_its_decoding_keeps_to_that(cli, tmp_path):
    opinions = ([{"category": f"c{n}", "polarity": "positive", "start": 0, "end": 4}] for n in range(2000))
    lines = [json.dumps({"text": f"soup {n}", "opinions": found}) for n, found in enumerate(opinions)]
    (tmp_path / "train.jsonl").write_text("\n".join(lines))
    (tmp_path / "dev.jsonl").write_text("\n".join(lines[:60]))
    flags = ["--task=targets", "--model", TINY, "--train", tmp_path / "train.jsonl", "--dev", tmp_path / "dev.jsonl"]
    code, _, stderr = cli("plan", *flags, "--set=space.crf=true", "--set=resources.memory=1200MiB")
    assert (code, "or no CRF" in stderr) == (2, True)

    class Largest(TorchDispatchMode):
        size = 0

        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            result = operator(*args, **kwargs or {})
            self.size = max(self.size, result.nbytes if isinstance(result, torch.Tensor) else 0)
            return result

    head = TokenCrf(4, 1001)
    with torch.no_grad(), Largest() as largest:
        assert len(head.outputs(torch.randn(120, 1001), [2] * 60)) == 60
    assert largest.size <= 8 * MIB


def test_a_model_arrives_over_a_link_that_is_slow_and_fails_once(start, monkeypatch):
    received, attempts = {}, []

    class Artifacts(BaseHTTPRequestHandler):
        def do_PUT(self):
            body, name = self.rfile.read(int(self.headers["Content-Length"])), self.path.rpartition("/")[2]
            attempts.append(name)
            fails = attempts.count("head.safetensors") == 1 and name == "head.safetensors"
            time.sleep(1.5 if name == "model.safetensors" else 0)
            received.update({} if fails else {name: body})
            self.send_response(503 if fails else 200)
            self.end_headers()

    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")  # in place of the 20 seconds for other calls
    with ThreadingHTTPServer(("127.0.0.1", 0), Artifacts) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        location = f"http://127.0.0.1:{server.server_port}/api/2.0/mlflow-artifacts/artifacts"
        connect(store.chosen_uri(), "aspectune")[0].create_experiment("far away", location)
        driver = start(experiment="far away")
        play(driver, driver.next_trial(), [0.5])
        try:
            Record(driver.folder).upload(results.best(driver.folder.path))
        finally:
            server.shutdown()
    for name in ("model.safetensors", "head.safetensors"):
        assert received[name] == (driver.folder.model(0) / name).read_bytes()
    assert os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"] == "1"
