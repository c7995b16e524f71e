import json
import os
import re
import shutil
import socket
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from helpers import ROOT, SAMPLE, SMALLEST, best_of, sample, sample_flags, saved
from kubernetes_api import kubernetes_with_gpu_group
from packaging.requirements import Requirement
from packaging.version import Version
from processes import Running, check_record, completed, trials_in, wait_for
from ray_nodes import ray_nodes, s3_bucket
from scripted import MODEL, scripted_workers, without_scoring_here

import aspectune
from aspectune import InputError
from aspectune.planning.encoder_choice import shortlisted
from aspectune.planning.inputs import read_inputs
from aspectune.search.runners.nodes import Node
from aspectune.search.state.folder import SweepFolder
from aspectune.spaces.spec import ResourceSettings

EPOCHS = 25
needs_namespaces = pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0 or not shutil.which("ip"),
    reason="network namespaces need root on Linux, and iproute2",
)


def test_the_launcher_file_passes_rays_schema_and_opens_nothing():
    from ray.autoscaler._private.util import validate_config

    text = (ROOT / "cluster.yaml").read_text()
    config = yaml.safe_load(text)
    validate_config({"cluster_synced_files": [], **config})  # the one default that Ray insists on
    worker = config["available_node_types"]["gpu_worker"]
    assert (worker["min_workers"], worker["node_config"]["InstanceMarketOptions"]) == (0, {"MarketType": "spot"})
    assert config["auth_mode"] == "token"
    assert "constraints.txt" in " ".join(config["setup_commands"])
    assert "mlflow server --host 127.0.0.1" in " ".join(config["head_start_ray_commands"])
    assert "0.0.0.0" not in text
    assert set(config["file_mounts"].values()) == {"aspectune", "pyproject.toml", "constraints.txt", "README.md"}


def test_ray_is_capped_at_the_tested_minor_version_as_we_call_private_names():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (allowed,) = (own.specifier for own in map(Requirement, declared) if own.name == "ray")
    tested = Version(metadata.version("ray"))
    assert (tested in allowed, f"{tested.major}.{tested.minor + 1}" in allowed) == (True, False)


def test_slots_on_a_node():
    assert [Node("n", 8, 2).slots(*share) for share in ((3, 0), (1, 1), (1, 0.4), (4, 0.25), (9, 0))] == [2, 2, 4, 2, 0]


@pytest.mark.parametrize(("address", "message"), [("ray://127.0.0.1:1", "ray job submit"), (None, "nothing answers")])
def test_a_wrong_address(cli, tmp_path, address, message):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = address or f"127.0.0.1:{unused.getsockname()[1]}"
        code, _, stderr = cli("sweep", *sample_flags(), "--address", address, "--out", tmp_path / "out")
    assert (code, message in stderr, (tmp_path / "out").exists()) == (2, True, False)


def test_a_cluster_is_checked_before_the_first_trial(start, tmp_path):
    from aspectune.search.runners.cluster import ClusterRunner
    from aspectune.search.runners.ray_session import joined_ray

    spec = start().spec
    inputs = read_inputs(spec)

    def resources(storage=None, **asked):
        return ClusterRunner().assign_resources(
            spec.replace(storage=storage, resources=ResourceSettings(**asked)), inputs
        )

    (older := tmp_path / "aspectune-0.0.1.dist-info").mkdir()
    (older / "METADATA").write_text("Name: aspectune\nVersion: 0.0.1\n")
    with ray_nodes() as nodes:
        nodes.add(2)
        with joined_ray(nodes.address):
            assert resources().parallel == 2
            for change, message in [
                ({"gpus": 1}, "asks for 1 CPU and 1 GPU, and no node has that. Available: .*2 CPU, 0 GPU"),
                ({"cpus": 64}, "asks for 64 CPU and 0 GPU"),
                ({"memory": 2**40}, "a trial can have 4.00GiB"),
                ({"storage": str(older / "METADATA")}, "cannot be used"),
            ]:
                with pytest.raises(InputError, match=message):
                    resources(**change)
            nodes.add(1, num_gpus=1)  # as Ray updates Apple silicon
            assert resources().device == "cpu"
            with pytest.raises(InputError, match="1 GPU, and no node has that"):
                resources(gpus=1)
            nodes.add(1, env={"PYTHONPATH": str(tmp_path)})
            with pytest.raises(InputError, match=r"has aspectune 0\.0\.1"):
                resources(gpus=0)


def sweep_that_loses_a_node(folder, storage):
    with ray_nodes() as nodes:
        nodes.add(1)
        doomed = nodes.add(1)
        flags = ["--trials=2", f"--set=storage={storage}", "--address", nodes.address, "--out", folder]
        flags += [f"--set=space.epochs={EPOCHS}", "--set=space.batch_size=4"]
        with Running("sweep", *sample_flags(model=SMALLEST), *flags) as sweep:
            sweep.until(lambda: sum(t.state == "running" and len(t.epochs) > 1 for t in trials_in(folder)) == 2)
            before = trials_in(folder)
            nodes.kill(doomed)
            assert "lost its worker and will run again" in sweep.finish()
            assert "no cause given" not in sweep.output
        assert not list(Path(nodes.head.get_session_dir_path()).glob("artifacts/*/*"))
    trials = trials_in(folder)
    assert [(trial.state, len(trial.epochs)) for trial in trials] == [("complete", EPOCHS)] * 2
    (retried,) = (trial for trial in trials if trial.attempts == 2)
    assert retried.epochs[:2] == before[retried.number].epochs[:2]  # with their times: they were not run again
    assert check_record(folder).info.status == "FINISHED"


def test_a_node_is_killed_in_mid_trial_and_the_trial_goes_on_from_its_epoch(tmp_path):
    sweep_that_loses_a_node(tmp_path / "sweep", tmp_path / "shared storage")
    assert not list((tmp_path / "shared storage").iterdir())
    assert aspectune.evaluate(tmp_path / "sweep", SAMPLE / "dev.jsonl") == best_of(tmp_path / "sweep")["dev"]


def test_the_same_with_s3(tmp_path, monkeypatch):
    with s3_bucket(monkeypatch, "sweeps") as (s3, query):
        sweep_that_loses_a_node(tmp_path / "sweep", f"s3://sweeps/state{query}")
        assert not [item for item in s3.list_objects_v2(Bucket="sweeps").get("Contents", []) if item["Size"]]


def test_an_autoscaling_cluster_waits_and_says_what_for(tmp_path):
    """Ray's real autoscaler, with a provider that starts nothing; the test adds the node."""
    kinds = {name: {"resources": {"CPU": cpus}, "node_config": {}, "min_workers": 0, "max_workers": cpus}
             for name, cpus in (("head", 0), ("worker", 1))}  # fmt: skip
    from ray.autoscaler._private.monitor import BASE_READONLY_CONFIG

    config = {**BASE_READONLY_CONFIG, "available_node_types": kinds, "head_node_type": "head", "max_workers": 1}
    (tmp_path / "scaling.yaml").write_text(yaml.safe_dump(config))
    with ray_nodes() as nodes:
        nodes.add(0, autoscaling_config=str(tmp_path / "scaling.yaml"))
        flags = [
            *sample_flags(model=SMALLEST),
            "--trials=2",
            "--set=space.epochs=1",
            "--address",
            nodes.address,
            "--out",
            tmp_path / "s",
        ]
        assert "worker (up to 1, autoscaled): 1 CPU, 0 GPU" in completed("sweep", *flags, "--set=resources.gpus=1")[1]
        with Running("sweep", *flags, within=scripted_workers) as sweep:
            sweep.until(lambda: "Waiting for the autoscaler to start a node with 1 CPU" in sweep.output)
            assert [trial.state for trial in sweep.until(lambda: trials_in(tmp_path / "s"))] == ["waiting"]
            nodes.add(1)
            sweep.finish()


@pytest.mark.usefixtures("any_script")
def test_kuberays_autoscaler_is_waited_for_and_its_gpu_workers_are_planned_for(start, tmp_path):
    """The head has KubeRay's variables, and a loopback server answers for Kubernetes."""
    from aspectune.search.runners.cluster import ClusterRunner
    from aspectune.search.runners.ray_session import joined_ray

    spec = start(**{"finish.auto": True, "budget.time": "10min"}).spec
    with kubernetes_with_gpu_group(tmp_path) as variables, ray_nodes() as nodes:
        nodes.add(0, env=variables)
        with joined_ray(nodes.address):
            runner = ClusterRunner()
            machine, resources = runner.machine(spec), runner.assign_resources(spec, read_inputs(spec))
            scored_here = runner.open_model(MODEL, resources).outputs(sample("dev")[:2], saved(MODEL).metadata.schema)
    assert (machine.cores, machine.gpu_count, resources.gpus, resources.parallel) == (4, 1, 1, 3)
    assert len(scored_here) == 2  # as no worker has come
    chosen = shortlisted(spec, sample("train"), "en", lambda name: None, lambda: machine)
    assert [listed.name.partition("/")[2] for listed in chosen] == ["all-MiniLM-L6-v2", "roberta-base", "roberta-large"]


def test_auto_on_two_nodes_whose_head_has_no_cpus(tmp_path):
    with ray_nodes() as nodes:
        nodes.add(0)
        nodes.add(2)
        flags = ["--model", SMALLEST, "--task=aspects", "--time=1h", "--test", SAMPLE / "test.jsonl", "--json"]
        flags += ["--set=space.epochs=2", "--set=space.adversarial=0", "--set=budget.trials=1"]
        flags += ["--address", nodes.address, "--out", tmp_path / "s"]
        code, output = completed("auto", SAMPLE / "train.jsonl", *flags, within=without_scoring_here)
    assert code == 0, output
    final = aspectune.open(tmp_path / "s").best().final
    assert (final.tried[0].texts, len(final.runs)) == (192, 6)  # all that are relevant
    assert final.test["test"]["f1"] == aspectune.evaluate(final.model, SAMPLE / "test.jsonl")["f1"]


@needs_namespaces
def test_two_hosts_that_share_no_files(tmp_path):
    from two_hosts import sweep_on_two_hosts

    trials = sweep_on_two_hosts(tmp_path)
    assert {trial.state for trial in trials} == {"complete"}
    assert {trial.host for trial in trials} == {"worker"}  # which sees none of the head's files
    assert len([trial for trial in trials if trial.config.weak_epochs]) == 4  # after one first stage
    assert len([trial for trial in trials if trial.kind == "first stage"]) == 1


def test_the_workers_profile_comes_with_a_head_that_may_pass_it_on():
    text = (ROOT / "cluster.yaml").read_text().replace("# IamInstanceProfile", "IamInstanceProfile")
    kinds = yaml.safe_load(text)["available_node_types"]
    profiles = {name: kind["node_config"]["IamInstanceProfile"]["Name"] for name, kind in kinds.items()}
    assert profiles == {"head": "aspectune-head", "gpu_worker": "aspectune-worker"}
    (policy,) = re.findall(r"```json\n(.*?)```", (ROOT / "docs/cluster.md").read_text(), re.DOTALL)
    (statement,) = json.loads(policy)["Statement"]
    assert (statement["Action"], statement["Resource"].rpartition("/")[2]) == ("iam:PassRole", "aspectune-worker")


@needs_namespaces
def test_a_submitted_job_is_stopped_and_resumed(tmp_path):
    from two_hosts import loopback_host

    project, out = shutil.copytree(SAMPLE, tmp_path / "project"), tmp_path / "sweeps" / "a"
    shutil.copytree(SMALLEST, project / "encoder")
    with loopback_host(project) as ray:
        server = "--address=http://127.0.0.1:8265"
        ray("start", "--head", "--node-ip-address=127.0.0.1", "--num-cpus=1", "--object-store-memory=200000000")
        flags = [
            "--model=encoder",
            "--trials=5",
            "--set=space.epochs=8",
            "--set=search.prune=false",
            "--address=auto",
            f"--out={out}",
        ]
        submit = ["job", "submit", server, "--working-dir", "."]
        ray(*submit, "--submission-id=first", "--no-wait", "--", "aspectune", "sweep", "demo.yaml", *flags)
        wait_for(lambda: {"complete", "running"} <= {trial.state for trial in trials_in(out)})
        ray("job", "stop", server, "first")
        before = [trial for trial in trials_in(out) if trial.ended]
        assert 0 < len(before) < 5
        wait_for(lambda: not Path(SweepFolder(out).manifest.data[0].path).exists())  # Ray has deleted the upload
        places = [f"--set=data.{split}={split}.jsonl" for split in ("train", "dev", "test")]
        ray(*submit, "--", "aspectune", "resume", out, *places, "--set=space.model=encoder")
    trials = trials_in(out)
    assert (len(trials), all(trial.ended for trial in trials)) == (5, True)
    assert [trials[trial.number] for trial in before] == before
    assert check_record(out).info.status == "FINISHED"
