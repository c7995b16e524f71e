"""Going on after an interruption: first with a fake objective, then with real processes."""

import errno
import os
import shutil
import signal

import pytest
from helpers import SMALLEST, best_of, play, reopened, sample_flags, status_of
from in_process import ONE_WORKER
from processes import Running, check_record, completed, trials_in
from scripted import scripted_workers

from aspectune import SweepError
from aspectune.search import reopening
from aspectune.search.state.folder import SweepFolder
from aspectune.search.tracking.ownership import claim_runs
from aspectune.spaces.overrides import Override
from aspectune.trainables.job import Epoch, TrialUpdate


def test_a_sweep_reopened_at_every_trial_proposes_what_an_unbroken_one_does(start):
    def configs(name, reopen):
        driver = start(name, **{"budget.trials": 10})
        while request := driver.next_trial():
            if reopen:
                play(driver, request, [0.1], done=False)
                driver = reopened(driver)
                assert driver.next_trial() == request
            play(driver, request, [request.run.config.dropout])
        return [(trial.config, trial.state, len(trial.epochs)) for trial in driver.study.trials()]

    assert configs("broken", True) == configs("whole", False)


@pytest.mark.parametrize("write", ["create_new_trial", "set_trial_user_attr", "set_trial_state_values"])
def test_a_kill_between_two_writes_to_the_study_loses_nothing(start, monkeypatch, write):
    driver = start(**{"budget.trials": 2})
    monkeypatch.setattr(driver.study._storage, write, lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        play(driver, driver.next_trial(), [0.5])
    driver = reopened(driver)
    while request := driver.next_trial():
        play(driver, request, [0.5])
    assert [(t.number, t.baseline, t.attempts) for t in driver.study.trials()] == [(0, True, 1), (1, False, 1)]
    assert [trial.state.name for trial in driver.study._study.trials] == ["COMPLETE"] * 2


def test_a_number_that_an_earlier_release_left_empty_is_used(start):
    driver = start(**{"budget.trials": 2})
    driver.study._study.ask()
    driver = reopened(driver)
    assert [driver.next_trial().number for _ in range(2)] == [0, 1]


def test_a_trial_that_keeps_killing_its_worker_fails_in_the_end(start):
    driver, numbers = start(**{"budget.trials": 1}), []
    while request := driver.next_trial():
        numbers.append(request.number)
        driver.on_start(request.number)
        driver.on_lost(request.number, "killed")
    assert numbers == [0] * 4
    assert "died 4 times" in driver.study.trials()[0].error
    check_record(driver.folder.path)


def test_a_full_disk_costs_no_trial_and_leaves_no_half_model(start):
    def fetch(folder):
        (folder / "weights").write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    driver = start()
    request = driver.next_trial()
    with pytest.raises(OSError, match="No space"):
        driver.on_update(0, TrialUpdate(1, Epoch(1, 0.5, {"f1": 0.5}, 1, 1, 1), done=True), fetch)
    with pytest.raises(SweepError, match="the node w1 cannot run trials"):
        driver.on_update(0, TrialUpdate(0, done=True, error="its disk is full", fault="node"), None, "w1")
    assert not list(driver.folder.path.glob("models/*"))
    assert reopened(driver).next_trial() == request


def test_a_moved_project_finds_its_data_and_encoder(project):
    run_id = status_of(project / "sweep")["run_id"]
    moved = project.rename(project.with_name("new place"))
    folder = SweepFolder(moved / "sweep")
    spec = reopening.changed_spec(folder, [])
    assert spec.data.train == (moved / "train.jsonl",)
    assert reopening.same_inputs(folder, spec).encoders[str(project / "encoder")].folder == moved / "encoder"
    claim_runs(folder)
    assert status_of(folder.path)["run_id"] == run_id
    assert best_of(folder.path)["model"] == str(moved / "sweep/models/trial-0")


def test_an_encoder_can_be_named_at_a_new_place(project):
    elsewhere, folder = (project / "encoder").rename(project / "elsewhere"), SweepFolder(project / "sweep")
    spec = reopening.changed_spec(folder, [Override("space.model", elsewhere, "test")])
    assert reopening.same_inputs(folder, spec).encoders[str(project / "encoder")].folder == elsewhere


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


@pytest.mark.parametrize(
    "stops",
    [
        pytest.param([(signal.SIGKILL, -9)], id="killed"),
        pytest.param([(signal.SIGINT, 130), (signal.SIGTERM, 143)], id="asked"),
    ],
)
def test_the_driver_is_stopped_and_the_sweep_is_finished_and_extended(tmp_path, cli, monkeypatch, stops):
    monkeypatch.setenv("MLFLOW_RUN_ID", "left-in-the-shell")
    folder, ended = tmp_path / "my sweep", {}
    command = [
        "sweep",
        *sample_flags(model=SMALLEST),
        "--trials=6",
        "--set=space.epochs=6",
        "--set=search.prune=false",
        "--out",
        folder.name,
    ]

    def is_midway():
        trials = trials_in(folder)
        return sum(t.ended for t in trials) > len(ended) and any(t.state == "running" and t.epochs for t in trials)

    for how, code in stops:
        with Running(*command, cwd=tmp_path, within=scripted_workers) as sweep:
            if how == signal.SIGKILL:
                sweep.until(lambda: trials_in(folder))
                refused = cli("resume", folder)
                assert (refused[0], "in use by another" in refused[2]) == (2, True)
            sweep.until(is_midway)
            assert sweep.stop(how) == code
            assert "Traceback" not in sweep.output
        assert "running" not in {trial["state"] for trial in status_of(folder)["trials"]}
        assert check_record(folder).info.status == "KILLED"
        assert all(trials_in(folder)[number] == trial for number, trial in ended.items())
        ended = {trial.number: trial for trial in trials_in(folder) if trial.ended}
        command = ["resume", folder.name]

    assert completed("resume", folder, "--trials=7", within=scripted_workers)[0] == 0
    trials = trials_in(folder)
    assert [(trial.number, trial.state) for trial in trials] == [(number, "complete") for number in range(7)]
    assert all(trials[number] == trial for number, trial in ended.items())
    assert check_record(folder).info.status == "FINISHED"
    kept = {path.name for path in folder.glob("models/*")}
    assert kept == {"trial-0", f"trial-{best_of(folder)['default']['trial']}", "trial-5", "trial-6"}
    assert "pass --trials 9" in cli("resume", folder, "--trials=2")[2]


def test_trials_that_keep_diverging_stop_the_sweep_with_their_cause(tmp_path):
    from safetensors.torch import load_file, save_file

    weights = shutil.copytree(SMALLEST, tmp_path / "encoder") / "model.safetensors"
    save_file({name: weight * float("nan") for name, weight in load_file(weights).items()}, weights)
    code, output = completed("sweep", *sample_flags(model=weights.parent), *ONE_WORKER, "--out", tmp_path / "sweep")
    assert (code, "diverged" in output.splitlines()[-1]) == (1, True)
    assert len(trials_in(tmp_path / "sweep")) == 3
    assert check_record(tmp_path / "sweep").info.status == "FAILED"


def test_workers_that_rays_memory_monitor_kills_are_retried(tmp_path):
    env = {**os.environ, "RAY_memory_usage_threshold": "0.01", "RAY_min_memory_free_bytes": "-1"}
    flags = [*sample_flags(model=SMALLEST), "--trials=1", "--set=space.epochs=100", "--out", tmp_path / "sweep"]
    code, output = completed("sweep", *flags, env=env, within=scripted_workers)
    assert (code, "Traceback" in output) == (1, False), output
    assert "died 4 times" in trials_in(tmp_path / "sweep")[0].error
