"""Going on after an interruption: first with a fake objective, then with real processes."""

import errno
import os
import shutil
import signal
import socket
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from helpers import SAMPLE, TINY, epochs_of, play, run, sample_flags, workshop
from processes import Running, check_record, trials_in, wait_for

from aspectune import InputError, SweepError
from aspectune.models.params import Params
from aspectune.search import reopening, results
from aspectune.search.driver import Driver
from aspectune.search.folder import SweepFolder
from aspectune.search.mirror import Mirror
from aspectune.search.study import Study
from aspectune.search.tracking import Record
from aspectune.search.ui import mlflow_server
from aspectune.spaces.sweep_file import Override
from aspectune.trainables.job import Epoch, Report
from aspectune.trainables.loop import fine_tune
from aspectune.trainables.snapshots import Snapshots
from aspectune.trainables.storage import Storage


def reopened(driver):
    folder = SweepFolder(driver.folder.path)
    return Driver(folder, Study(folder.study_file), driver.fit, [])


def test_a_sweep_reopened_at_every_trial_proposes_what_an_unbroken_one_does(start):
    def configs(name, reopen):
        driver = start(name, **{"budget.trials": 10})
        while assignment := driver.next_trial():
            if reopen:
                play(driver, assignment, [0.1], done=False)
                driver = reopened(driver)
                assert driver.next_trial() == assignment
            play(driver, assignment, [assignment.params["dropout"]])
        return [(trial.params, trial.state, len(trial.epochs)) for trial in driver.study.trials()]

    assert configs("broken", True) == configs("whole", False)


@pytest.mark.parametrize("write", ["set_trial_param", "set_trial_user_attr", "set_trial_state_values"])
def test_a_kill_between_two_writes_to_the_study_loses_nothing(start, monkeypatch, write):
    driver = start(**{"budget.trials": 2})
    monkeypatch.setattr(driver.study._storage, write, lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        play(driver, driver.next_trial(), [0.5])
    driver = reopened(driver)
    while assignment := driver.next_trial():
        play(driver, assignment, [0.5])
    assert [(t.number, t.baseline, t.attempts) for t in driver.study.trials()] == [(0, True, 1), (1, False, 1)]
    assert [trial.state.name for trial in driver.study._study.trials] == ["COMPLETE"] * 2


def test_a_trial_that_keeps_killing_its_worker_fails_in_the_end(start):
    driver, numbers = start(**{"budget.trials": 1}), []
    while assignment := driver.next_trial():
        numbers.append(assignment.number)
        driver.on_start(assignment.number)
        driver.on_lost(assignment.number, "killed")
    assert numbers == [0] * 4
    assert "died 4 times" in driver.study.trials()[0].error
    check_record(driver.folder.path)


def test_a_trial_that_no_worker_took_up_still_gets_its_run(start):
    driver = start()
    driver.next_trial()
    assert check_record(driver.folder.path).info.status == "KILLED"


def test_a_full_disk_costs_no_trial_and_leaves_no_half_model(start):
    def fetch(folder):
        (folder / "weights").write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    driver = start()
    assignment = driver.next_trial()
    with pytest.raises(OSError, match="No space"):
        driver.on_report(0, Report(1, Epoch(1, 0.5, {"f1": 0.5}, 1, 1, 1), done=True), fetch)
    with pytest.raises(SweepError, match="the node w1 cannot run trials"):
        driver.on_report(0, Report(0, done=True, error="its disk is full", fault="node"), None, "w1")
    assert not list(driver.folder.path.glob("models/*"))
    assert reopened(driver).next_trial() == assignment


@pytest.mark.parametrize("second", [[0.1, 0.2, 0.3], [0.4, 0.5]], ids=["same", "other"])
def test_a_restarted_trial_has_one_run_with_its_last_curve(start, second):
    driver = start()
    play(driver, driver.next_trial(), [0.1, 0.2], done=False)
    check_record(driver.folder.path)
    driver = reopened(driver)
    play(driver, driver.next_trial(), second)
    Mirror(driver.folder).close("FINISHED", driver.study.trials(), None)
    check_record(driver.folder.path)


@pytest.fixture
def project(start, tmp_path, tiny):
    """A folder with data, an encoder and a sweep of one trial."""
    root = shutil.copytree(SAMPLE, tmp_path / "project")
    shutil.copytree(tiny.folder, root / "encoder")
    driver = start("project/sweep", **{"data.train": root / "train.jsonl", "space.model": root / "encoder"})
    play(driver, driver.next_trial(), [0.5])
    return root


def test_a_moved_project_finds_its_data_and_encoder(project):
    run_id = results.status(project / "sweep")["run_id"]
    moved = project.rename(project.with_name("new place"))
    folder = SweepFolder(moved / "sweep")
    spec = reopening.changed_spec(folder, [])
    assert spec.train == (moved / "train.jsonl",)
    assert reopening.same_inputs(folder, spec).encoders[str(project / "encoder")].folder == moved / "encoder"
    folder.claim()
    assert results.status(folder.path)["run_id"] == run_id
    assert results.best(folder.path)["model"] == str(moved / "sweep/models/trial-0")


def test_an_encoder_can_be_named_at_a_new_place(project):
    elsewhere, folder = (project / "encoder").rename(project / "elsewhere"), SweepFolder(project / "sweep")
    spec = reopening.changed_spec(folder, [Override("space.model", elsewhere, "test")])
    assert reopening.same_inputs(folder, spec).encoders[str(project / "encoder")].folder == elsewhere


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
    monkeypatch.setattr(Record, "upload", lambda *_: 1 / 0)
    driver = start()
    play(driver, driver.next_trial(), [0.5])
    assert check_record(driver.folder.path).data.metrics["score"] == 0.5


def test_a_copy_gets_runs_of_its_own(project):
    original = check_record(project / "sweep")
    SweepFolder(shutil.copytree(project / "sweep", project / "copy")).claim()
    assert check_record(project / "copy").info.run_id != original.info.run_id
    check_record(project / "sweep")


@pytest.mark.parametrize("name", ["train.jsonl", "encoder/config.json"])
def test_changed_input_is_refused_by_name(project, cli, name):
    with (project / name).open("a") as file:
        file.write("\n")
    code, _, stderr = cli("resume", project / "sweep")
    assert (code, f"{project / name.split('/')[0]} has changed" in stderr) == (2, True)


@pytest.mark.parametrize(
    ("flag", "message"), [("--set=seed=1", "start a new sweep"), ("--set=data.train=[a,b]", "cannot add or remove")]
)
def test_a_resume_cannot_change_the_comparison(project, cli, flag, message):
    code, _, stderr = cli("resume", project / "sweep", flag)
    assert (code, message in stderr) == (2, True)


@pytest.mark.parametrize(("task", "crf"), [("aspects", False), ("targets", True)])
def test_a_trial_continued_from_a_snapshot_ends_with_the_same_weights(tiny, tmp_path, task, crf):
    params = Params(TINY, learning_rate=1e-3, epochs=4, weight_decay=0.1, warmup=0.3, crf=crf, label_prior=True)
    storage = Storage(str(tmp_path / "shared storage"))

    def attempt(name):
        return fine_tune(workshop(tiny, task), params, 1, tmp_path / name, Snapshots(lambda: storage, tmp_path / name))

    whole = epochs_of(workshop(tiny, task), params, tmp_path / "whole")
    next(report for report in attempt("first") if report.progress > 0.6)
    reports = list(attempt("second"))
    assert min(report.progress for report in reports if not report.epoch) > 0.5
    assert [(r.epoch.loss, r.epoch.dev) for r in reports if r.epoch] == [(e.loss, e.dev) for e in whole]
    assert (tmp_path / "second/model.safetensors").read_bytes() == (tmp_path / "whole/model.safetensors").read_bytes()
    assert len(storage.names()) == 2  # the last state and the best model


@pytest.mark.parametrize("scheme", ["", "unknown://"])
def test_storage_that_fails_is_a_warning(tiny, tmp_path, scheme):
    (tmp_path / "file").touch()
    snapshots = Snapshots(lambda: Storage(f"{scheme}{tmp_path}/file"), tmp_path / "model")
    *_, last = fine_tune(workshop(tiny), replace(Params(TINY), epochs=2), 1, tmp_path / "model", snapshots)
    assert last.done
    assert "could not be written" in snapshots.warning
    with pytest.raises(InputError, match="cannot be used"), Storage(str(tmp_path / "file")).marker():
        pass


@pytest.mark.parametrize(
    "stops",
    [
        pytest.param([(signal.SIGKILL, -9)], id="killed"),
        pytest.param([(signal.SIGINT, 130), (signal.SIGTERM, 143)], id="asked", marks=pytest.mark.slow),
    ],
)
def test_the_driver_is_stopped_and_the_sweep_is_finished_and_extended(tmp_path, cli, monkeypatch, stops):
    monkeypatch.setenv("MLFLOW_RUN_ID", "left-in-the-shell")
    folder, ended = tmp_path / "my sweep", {}
    command = [
        "sweep",
        *sample_flags(),
        "--trials=8",
        "--set=space.epochs=6",
        "--set=search.prune=false",
        "--out",
        folder.name,
    ]

    def is_midway():
        trials = trials_in(folder)
        return sum(t.ended for t in trials) > len(ended) and any(t.state == "running" and t.epochs for t in trials)

    for how, code in stops:
        with Running(*command, cwd=tmp_path) as sweep:
            if how == signal.SIGKILL:
                sweep.until(lambda: trials_in(folder))
                refused = cli("resume", folder)
                assert (refused[0], "in use by another" in refused[2]) == (2, True)
            sweep.until(is_midway)
            assert sweep.stop(how) == code
            assert "Traceback" not in sweep.output
        assert "running" not in {trial["state"] for trial in results.status(folder)["trials"]}
        assert check_record(folder).info.status == "KILLED"
        assert all(trials_in(folder)[number] == trial for number, trial in ended.items())
        ended = {trial.number: trial for trial in trials_in(folder) if trial.ended}
        command = ["resume", folder.name]

    assert run("resume", folder, "--trials=9").returncode == 0
    trials = trials_in(folder)
    assert [(trial.number, trial.state) for trial in trials] == [(number, "complete") for number in range(9)]
    assert all(trials[number] == trial for number, trial in ended.items())
    assert check_record(folder).info.status == "FINISHED"
    assert len(list(folder.glob("models/*"))) <= 3
    assert "pass --trials 11" in cli("resume", folder, "--trials=2")[2]


@pytest.mark.slow
def test_trials_that_keep_diverging_stop_the_sweep_with_their_cause(tmp_path, tiny):
    from safetensors.torch import load_file, save_file

    weights = shutil.copytree(tiny.folder, tmp_path / "encoder") / "model.safetensors"
    save_file({name: weight * float("nan") for name, weight in load_file(weights).items()}, weights)
    result = run("sweep", *sample_flags(model=weights.parent), "--out", tmp_path / "sweep")
    assert (result.returncode, "diverged" in result.stderr.splitlines()[-1]) == (1, True)
    assert 3 <= len(trials_in(tmp_path / "sweep")) <= 6
    assert check_record(tmp_path / "sweep").info.status == "FAILED"


@pytest.mark.slow
def test_two_sweeps_start_at_once_on_an_empty_store(tmp_path):
    env = {**os.environ, "ASPECTUNE_HOME": str(tmp_path / "home")}
    command = ["sweep", *sample_flags(), "--trials=2", "--set=space.epochs=1", "--out"]
    with Running(*command, tmp_path / "a", env=env) as first, Running(*command, tmp_path / "b", env=env) as second:
        assert "MLflow at" not in first.finish() + second.finish()
    assert check_record(tmp_path / "a").info.experiment_id == check_record(tmp_path / "b").info.experiment_id


@pytest.mark.slow
def test_an_mlflow_server_goes_down_and_comes_back(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder, env = tmp_path / "sweep", {**os.environ, "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}

    def server():
        return mlflow_server(f"sqlite:///{tmp_path}/server.db", port, f"--artifacts-destination={tmp_path}/artifacts")

    def with_runs():
        return sum(bool(trial["run_id"]) for trial in results.status(folder)["trials"]) if trials_in(folder) else 0

    with Running("sweep", *sample_flags(), "--trials=60", "--set=space.epochs=4", "--out", folder, env=env) as sweep:
        with server():
            sweep.until(with_runs)
        before = len(trials_in(folder))
        sweep.until(lambda: len(trials_in(folder)) > before + 2)  # training goes on
        with server():
            wait_for(lambda: with_runs() > before + 2)  # and the records arrive
        assert "record is incomplete" in sweep.finish()
    with server():
        assert check_record(folder).info.status == "FINISHED"
    assert list(tmp_path.glob("artifacts/**/model/model.safetensors"))


@pytest.mark.slow
def test_workers_that_rays_memory_monitor_kills_are_retried(tmp_path):
    env = {**os.environ, "RAY_memory_usage_threshold": "0.01", "RAY_min_memory_free_bytes": "-1"}
    result = run("sweep", *sample_flags(), "--trials=1", "--out", tmp_path / "sweep", env=env)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False), result.stderr
    assert "died 4 times" in trials_in(tmp_path / "sweep")[0].error
