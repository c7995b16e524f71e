import pytest
import torch
from helpers import ROOT

import aspectune
from aspectune import cgroup
from aspectune.inference import torch_engine
from aspectune.planning.resources import this_machine

VERSION_2 = "0::/jobs/mine", {"jobs/cpu.max": "50000 100000", "jobs/mine/cpu.max": "max 100000"}
VERSION_1 = (
    "4:cpu,cpuacct:/docker/a",
    {"cpu,cpuacct/cpu.cfs_quota_us": "90000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
)


@pytest.fixture
def limit(tmp_path, monkeypatch):
    def limit(own_groups, files):
        for name, content in {"own": own_groups, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content + "\n")
        monkeypatch.setattr(cgroup, "_ROOT", tmp_path)
        monkeypatch.setattr(cgroup, "_OWN_GROUPS", tmp_path / "own")
        monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)

    return limit


@pytest.mark.parametrize("groups", [VERSION_2, VERSION_1], ids=["2", "1"])
def test_a_quota_of_the_group_or_one_above_it_counts(limit, groups):
    limit(*groups)
    assert this_machine(allow_gpu=False).cores == 1


def test_without_a_quota_all_cores_count_and_memory_has_its_own_limit(limit):
    limit("0::/mine", {"mine/cpu.max": "max 100000", "mine/memory.max": str(3 * 2**30), "memory.max": "max"})
    machine = this_machine(allow_gpu=False)
    assert (machine.cores, machine.total_ram) == (64, 3 * 2**30)


def test_prediction_keeps_to_the_quota(limit, monkeypatch):
    limit(*VERSION_2)
    engine = aspectune.load(ROOT / "tests/stored/onnx-1/model").stages[0].engine
    assert (engine._session._for_few.get_session_options().intra_op_num_threads, engine.calls_at_once) == (1, 1)
    counts, infer = [], torch_engine.infer
    monkeypatch.setattr(
        torch_engine, "infer", lambda *given: (counts.append(torch.get_num_threads()), infer(*given))[1]
    )
    with torch_engine.threads(4):
        aspectune.load(ROOT / "tests/stored/format-1-kinds/models/aspects").predict(["Soup"])
    assert counts == [1]
