"""A sweep's record in MLflow."""

import os
import shutil
import signal
import socket
import sqlite3
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import (
    SMALLEST,
    play,
    reopened,
    sample_flags,
    status_of,
)
from in_process import ONE_WORKER
from processes import Running, check_record, trials_in, wait_for
from scripted import scripted_workers

import aspectune
from aspectune import InputError
from aspectune.search.state.folder import SweepFolder
from aspectune.search.tracking import client as mlflow_client
from aspectune.search.tracking.client import connect
from aspectune.search.tracking.ownership import claim_runs
from aspectune.search.tracking.runs import MlflowRuns
from aspectune.search.tracking.scores import metric_name_part
from aspectune.search.tracking.sync import MlflowSync
from aspectune.search.tracking.ui import mlflow_server
from aspectune.search.tracking.uri import chosen_uri, with_secrets


def test_awkward_labels_reach_mlflow_without_colliding(start):
    labels = ["FOOD#QUALITY", "FOOD_QUALITY", "FOOD:QUALITY", "Atmosphäre:negative", "Atmospha\u0308re:negative"]
    labels += ["../..", "(a+b), c & d", "x" * 300, "x" * 301]
    driver = start()
    per_label = {label: {"f1": number / 10} for number, label in enumerate(labels)}
    play(driver, driver.next_trial(), [0.5], per_label)
    (trial,) = status_of(driver.folder.path)["trials"]
    metrics = connect(chosen_uri(), "aspectune")[0].get_run(trial["run_id"]).data.metrics
    assert {label: {"f1": metrics[f"label_f1/{metric_name_part(label)}"]} for label in labels} == per_label


def test_writing_the_record_again_doubles_nothing(start):
    driver = start()
    play(driver, driver.next_trial(), [0.6, 0.9, 0.5])
    for _ in range(2):
        MlflowSync(driver.folder).close("FINISHED", driver.study)
    status = status_of(driver.folder.path)
    client, experiment = connect(status["tracking_uri"], "aspectune")
    (run,) = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{status['run_id']}'")
    history = client.get_metric_history(run.info.run_id, "dev_f1")
    assert [(metric.step, metric.value) for metric in history] == [(1, 0.6), (2, 0.9), (3, 0.5)]
    assert run.data.metrics["score"] == 0.9


def test_the_winners_mark_and_the_ranks_move_with_the_lead(start):
    driver = start()

    def after(*curve):
        play(driver, driver.next_trial(), curve, seconds=15)
        MlflowSync(driver.folder).close("FINISHED", driver.study)
        client = connect(chosen_uri(), "aspectune")[0]
        return [client.get_run(trial["run_id"]) for trial in status_of(driver.folder.path)["trials"]]

    assert after(0.5)[0].info.run_name == "0-baseline-winner"
    first, second = after(0.6, 0.4)
    assert [(run.info.run_name, run.data.metrics["rank"]) for run in (first, second)] == [
        ("0-baseline", 2),
        ("1-default-winner", 1),
    ]
    assert ["mlflow.note.content" in run.data.tags for run in (first, second)] == [False, True]
    assert (second.data.metrics["best_dev_f1"], second.data.metrics["dev_f1"]) == (0.6, 0.4)
    assert second.info.start_time == 1000 * (1e9 + 1 - 15)  # when its first epoch began, and not when it was queued


def test_the_tracking_uri(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///runs.db")
    assert chosen_uri() == f"sqlite:///{tmp_path}/runs.db"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://me:secret@127.0.0.1:5000")
    assert chosen_uri() == "http://127.0.0.1:5000"
    assert "secret" in with_secrets(chosen_uri())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "./mlruns")
    with pytest.raises(InputError, match="no database or server"):
        chosen_uri()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    with pytest.raises(InputError, match="names Databricks"):
        chosen_uri()


def test_a_home_whose_name_has_the_marks_of_a_uri(start, tmp_path, monkeypatch):
    home = tmp_path / "homes" / "my%20files? #1"
    monkeypatch.setenv("ASPECTUNE_HOME", str(home))
    driver = start()
    play(driver, driver.next_trial(), [0.5])
    assert check_record(driver.folder.path).data.metrics["score"] == 0.5
    assert (list(home.parent.iterdir()), len(list(home.glob("artifacts/**/model.safetensors")))) == ([home], 1)


def test_a_trial_that_no_worker_took_up_still_gets_its_run(start):
    driver = start()
    driver.next_trial()
    assert check_record(driver.folder.path).info.status == "KILLED"


@pytest.mark.parametrize("second", [[0.1, 0.2, 0.3], [0.4, 0.5]], ids=["same", "other"])
def test_a_restarted_trial_has_one_run_with_its_last_curve(start, second):
    driver = start()
    play(driver, driver.next_trial(), [0.1, 0.2], done=False)
    check_record(driver.folder.path)
    driver = reopened(driver)
    play(driver, driver.next_trial(), second)
    MlflowSync(driver.folder).close("FINISHED", driver.study)
    check_record(driver.folder.path)


def test_status_writes_each_sweep_again_to_a_store_that_has_lost_it(start, tmp_path, monkeypatch):
    monkeypatch.setenv("ASPECTUNE_HOME", str(tmp_path / "home"))
    drivers = [start(name) for name in "ab"]
    for driver in drivers:
        play(driver, driver.next_trial(), [0.5])
        check_record(driver.folder.path)
    with closing(sqlite3.connect(tmp_path / "home/mlflow.db")) as database, database:
        database.execute("DELETE FROM runs")
    for driver in drivers:
        assert check_record(driver.folder.path).data.metrics["score"] == 0.5


def test_a_store_that_takes_no_files_still_gets_every_run(start, monkeypatch):
    monkeypatch.setattr(MlflowRuns, "upload_files", lambda *_: 1 / 0)
    driver = start()
    play(driver, driver.next_trial(), [0.5])
    assert check_record(driver.folder.path).data.metrics["score"] == 0.5


def test_a_copy_gets_runs_of_its_own(project):
    original = check_record(project / "sweep")
    claim_runs(SweepFolder(shutil.copytree(project / "sweep", project / "copy")))
    assert check_record(project / "copy").info.run_id != original.info.run_id
    check_record(project / "sweep")


def test_two_sweeps_start_at_once_on_an_empty_store(tmp_path):
    env = {**os.environ, "ASPECTUNE_HOME": str(tmp_path / "home")}
    command = ["sweep", *sample_flags(model=SMALLEST), *ONE_WORKER, "--trials=2", "--set=space.epochs=1", "--out"]
    first, second = (Running(*command, tmp_path / name, env=env, within=scripted_workers) for name in "ab")
    with first, second:
        assert "MLflow at" not in first.finish() + second.finish()
    assert check_record(tmp_path / "a").info.experiment_id == check_record(tmp_path / "b").info.experiment_id


def test_an_mlflow_server_goes_down_and_comes_back(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder, env = tmp_path / "sweep", {**os.environ, "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}

    def server():
        return mlflow_server(f"sqlite:///{tmp_path}/server.db", port, f"--artifacts-destination={tmp_path}/artifacts")

    def with_runs():
        return sum(bool(trial["run_id"]) for trial in status_of(folder)["trials"]) if trials_in(folder) else 0

    flags = [*sample_flags(model=SMALLEST), *ONE_WORKER, "--trials=1000", "--set=space.epochs=4", "--out", folder]
    with Running("sweep", *flags, env=env, within=scripted_workers) as sweep:
        with server():
            sweep.until(with_runs)
        before = len(trials_in(folder))
        sweep.until(lambda: len(trials_in(folder)) > before + 2)  # training goes on
        with server():
            wait_for(lambda: with_runs() > before + 2)  # and the records arrive
        assert (sweep.stop(signal.SIGTERM), "record is incomplete" in sweep.output) == (143, True)
    with server():
        assert check_record(folder).info.status == "KILLED"
    assert list(tmp_path.glob("artifacts/**/model/model.safetensors"))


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

    monkeypatch.setitem(
        mlflow_client._SETTINGS, "MLFLOW_HTTP_REQUEST_TIMEOUT", "1"
    )  # in place of 20 seconds for other calls
    with ThreadingHTTPServer(("127.0.0.1", 0), Artifacts) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        location = f"http://127.0.0.1:{server.server_port}/api/2.0/mlflow-artifacts/artifacts"
        connect(chosen_uri(), "aspectune")[0].create_experiment("far away", location)
        driver = start(experiment="far away")
        play(driver, driver.next_trial(), [0.5])
        try:
            with mlflow_client.our_settings():
                MlflowRuns(driver.folder).upload_files(aspectune.open(driver.folder.path).best())
                assert os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"] == "1"
        finally:
            server.shutdown()
    for name in ("model.safetensors", "head.safetensors"):
        assert received[name] == (driver.folder.models.of(driver.trials[0]).path / name).read_bytes()
