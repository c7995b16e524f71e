"""One real sweep through the command line, with Ray, Optuna and MLflow, and what users do with it afterwards."""

import ipaddress
import json
import signal
import subprocess
import urllib.request
from pathlib import Path

import psutil
from helpers import COMMAND, SAMPLE, TINY, run, saved, status_of
from in_process import without_ray
from processes import json_of

import aspectune
from aspectune.files import sha256
from aspectune.search.tracking.client import connect


def test_the_summary_and_quiet_logs(sweep):
    for expected in ("winner", "baseline", f"{sweep.best['test']['test']['f1']:.4f}", "aspectune ui 'run 1'"):
        assert expected in sweep.stdout
    assert "trial 3 complete" in sweep.stderr
    assert "FineTuneTrainable" not in sweep.stderr + sweep.stdout


def test_everything_stays_on_loopback(sweep):
    found = map(ipaddress.ip_address, sweep.addresses)
    assert sweep.addresses
    assert all((getattr(address, "ipv4_mapped", None) or address).is_loopback for address in found), sweep.addresses


def test_workers_are_reused_and_end_with_the_sweep(sweep):
    assert len(sweep.workers) in (1, 2)  # for four trials
    assert not [pid for pid in sweep.workers if psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie"]


def test_the_winner_has_the_top_dev_score_and_beats_the_commonest_label(sweep):
    trials = sweep.status["trials"]
    assert [(trial["number"], trial["state"]) for trial in trials] == [(n, "complete") for n in range(4)]
    assert sweep.best["dev"]["f1"] == max(trial["score"] for trial in trials)
    assert sweep.best["baseline"]["dev"]["f1"] == trials[0]["score"]
    assert sweep.best["test"]["test"]["f1"] > sweep.best["commonest"]["test"]["test"]["f1"] + 0.1


def test_the_best_model_reproduces_its_scores_in_a_new_process(sweep):
    scores = json_of("evaluate", sweep.best["model"], "dev.jsonl", "test.jsonl", cwd=sweep.cwd)
    assert scores == {"dev.jsonl": sweep.best["dev"], "test.jsonl": sweep.best["test"]["test"]}


def test_the_best_config_retrains_the_same_model(sweep, tmp_path):
    assert json_of("train", sweep.best["config"], "--out", tmp_path / "again")["dev"] == sweep.best["dev"]
    assert sha256(tmp_path / "again" / "model.safetensors") == sha256(Path(sweep.best["model"], "model.safetensors"))


def test_test_data_changes_no_trial(sweep, tmp_path):
    """The baseline and the priors again, with other test data, and through the Python entry point."""
    settings = {"space.epochs": 3, "resources.cpus": 1, "search.prune": False}
    (other := tmp_path / "other.jsonl").write_text('{"text": "The view!", "opinions": [{"category": "view"}]}')
    with without_ray():
        arguments = {"task": "aspects", "model": TINY, "test": other, "trials": 3, "settings": settings}
        best = aspectune.sweep(SAMPLE / "demo.yaml", out=tmp_path / "b", **arguments)
    assert [t["score"] for t in status_of(tmp_path / "b")["trials"]] == [t["score"] for t in sweep.status["trials"][:3]]
    assert best["test"]["test"]["f1"] == 0
    assert "view" not in saved(tmp_path / "b").metadata.schema.labels


def test_mlflow_has_a_parent_and_a_child_per_trial(sweep, tmp_path):
    client, experiment = connect(sweep.status["tracking_uri"], "aspectune")
    children = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{sweep.status['run_id']}'")
    assert {run.info.run_id for run in children} == {trial["run_id"] for trial in sweep.status["trials"]}
    for trial in sweep.status["trials"]:
        child = client.get_run(trial["run_id"])
        assert child.info.status == "FINISHED"
        assert child.data.params == {name: str(value) for name, value in (trial["params"] | {"seed": 42}).items()}
        assert child.data.metrics["score"] == trial["score"]
        assert child.data.metrics["seconds"] > 0
        assert child.data.metrics["peak_memory_mib"] > 100
        for name in ("train_loss", "dev_f1"):
            assert [metric.step for metric in client.get_metric_history(trial["run_id"], name)] == [1, 2, 3]
    parent = client.get_run(sweep.status["run_id"])
    assert parent.info.status == "FINISHED"
    assert parent.data.params["data.0.sha256"] == sha256(SAMPLE / "train.jsonl")
    assert "version.torch" in parent.data.params
    assert parent.data.metrics["test/test/f1"] == sweep.best["test"]["test"]["f1"]
    artifacts = Path(client.download_artifacts(parent.info.run_id, "", str(tmp_path)))
    assert {"sweep.yaml", "best.yaml"} <= {path.name for path in artifacts.iterdir()}
    assert saved(artifacts / "model").metadata.dev == sweep.best["dev"]


def test_predict_reads_stdin_text_and_json_lines(sweep, cli, tmp_path):
    texts = ["The soup was delicious.", "", "Größe 😊"]
    piped = run("predict", sweep.path, input="\n".join(texts) + "\n")
    records = [json.loads(line) for line in piped.stdout.splitlines()]
    assert records == aspectune.load(sweep.path).predict(texts)
    assert max(records[0]["opinions"], key=lambda opinion: opinion["confidence"])["category"] == "food"
    (tmp_path / "again").write_text(piped.stdout)
    assert cli("predict", sweep.path, tmp_path / "again")[:2] == (0, piped.stdout)


def test_an_existing_sweep_is_never_overwritten(sweep, cli):
    before = sha256(sweep.path / "study.db")
    code, _, stderr = cli("demo", "--out", sweep.path)
    assert (code, "never overwritten" in stderr, sha256(sweep.path / "study.db")) == (2, True, before)


def test_tables(sweep, cli):
    assert "0 (baseline)  complete" in cli("status", sweep.path)[1]
    assert "models/trial-" in cli("best", sweep.path)[1].partition("Its config, which `aspectune train` accepts")[2]
    assert f"{sweep.best['dev']['f1']:.4f}" in cli("evaluate", sweep.path, SAMPLE / "dev.jsonl")[1]


def test_the_ui_serves_the_sweep_and_stops(sweep):
    with psutil.Popen([*COMMAND, "ui", sweep.path, "--no-browser"], stdout=subprocess.PIPE, text=True) as ui:
        try:
            server, _, page = ui.stdout.readline().strip().partition("/#")
            assert server.startswith("http://127.0.0.1:")
            assert "/runs?workflowType=machine_learning" in page
            with urllib.request.urlopen(f"{server}/api/2.0/mlflow/runs/get?run_id={sweep.status['run_id']}") as reply:
                assert json.load(reply)["run"]["info"]["run_name"] == "run 1"
            children = ui.children(recursive=True)
        finally:
            ui.send_signal(signal.SIGINT)
    assert ui.returncode == 130
    assert not [child for child in psutil.wait_procs(children, timeout=5)[1] if child.status() != "zombie"]
