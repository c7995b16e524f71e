"""Every CUDA branch, on a simulated GPU. test_gpu.py has the tests for a real one."""

import json
import os
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from helpers import FAST_FAMILIES, ROOT, epochs_of, random_encoder, run, sample, sample_flags, saved, worker_cache
from simulated_gpu import on_gpu, simulated_gpu

import aspectune
from aspectune import InputError, SweepError
from aspectune.models import gpus
from aspectune.models.config import Config
from aspectune.planning.memory import HeadSize, estimate
from aspectune.planning.resources import share_machine, this_machine
from aspectune.spaces.spec import ResourceSettings
from aspectune.tasks import BUILT_IN_TASKS
from aspectune.trainables.fine_tune import fine_tune
from aspectune.trainables.job import Run
from aspectune.trainables.snapshots import Snapshots
from aspectune.trainables.stepper import Stepper, targets_of_rows
from aspectune.trainables.storage import Storage
from aspectune.units import GIB, MIB

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a real GPU")
NO_KERNELS = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture(scope="module")
def bert(tokenizer, tmp_path_factory):
    return random_encoder(tmp_path_factory.mktemp("bert"), tokenizer, "bert", num_hidden_layers=1)


def small(encoder, task="aspects", **options):
    return worker_cache(encoder, task, sample("train")[:24], sample("dev")[:8], **options)


def quick(encoder, **changes):
    settings = {"learning_rate": 1e-3, "batch_size": 12, "epochs": 2, "dropout": 0, "threshold": "fit"}
    return Config(model=encoder.name, label_prior=True, class_weights=True, **settings | changes)


def test_the_gpu_refuses_what_a_real_one_does():
    with simulated_gpu(memory=MIB) as gpu:
        there = torch.ones(2, device="cuda")
        with pytest.raises(AssertionError, match="on the GPU and on the host"):
            there + torch.ones(2)
        with pytest.raises(AssertionError, match="NumPy"):
            there.numpy()
        waits = gpu.waits
        assert (there.sum().item(), gpu.waits) == (2, waits + 1)
        with pytest.raises(torch.OutOfMemoryError):
            torch.ones(MIB, device="cuda")


@pytest.mark.parametrize(
    ("task", "crf"), [*((task, False) for task in BUILT_IN_TASKS), ("targets", True), ("opinions", True)]
)
def test_every_task_learns_on_a_gpu_what_it_does_on_a_cpu(bert, tmp_path, task, crf):
    config = quick(
        bert, crf=crf, pooling="mean", undersample=1 if "undersample" in BUILT_IN_TASKS[task].extra_settings else None
    )
    expected = [epoch.loss for epoch in epochs_of(small(bert, task), config, tmp_path / "cpu")]
    with simulated_gpu() as gpu:
        cache = small(bert, task, gpus=1)
        epochs = epochs_of(cache, config, tmp_path / "gpu")
        predictor = saved(tmp_path / "gpu")
        assert all(map(on_gpu, predictor.engine.network.parameters()))
        assert predictor.evaluate(cache.job.data.dev) == max(epochs, key=lambda epoch: epoch.dev["f1"]).dev
    assert [epoch.loss for epoch in epochs] == pytest.approx(expected, rel=0.02)
    assert gpu.matrix_types == {torch.bfloat16, torch.float32}  # evaluation is in full precision
    assert 0 < epochs[-1].peak_memory <= gpu.memory


@pytest.mark.parametrize("kind", ["roberta", "modernbert", "deberta-v2", "mpnet", "llama"])
def test_other_families_train_on_a_gpu_with_checkpointing_and_fetch_no_kernels(tokenizer, tmp_path, monkeypatch, kind):
    encoder = random_encoder(tmp_path / "encoder", tokenizer, kind)
    monkeypatch.setattr("transformers.modeling_utils.kernelize", lambda *_, **__: pytest.fail("kernels are fetched"))
    with simulated_gpu():
        cache, config = small(encoder, "pair-polarity", gpus=1), quick(encoder, epochs=1, dropout=0.1)
        assert epochs_of(cache, config, tmp_path / "model")[0].loss > 0
        network, rows = cache.new_network(Run(config, 1)), cache.train_rows(config)
        plan = cache.micro_batch_plan(network, config)
        stepper = Stepper(network, config, rows, plan.after_failure([8]) or plan, "bf16")
        assert stepper.step(rows[:4], [own[:4] for own in cache.targets(config)], rate_factor=1, seed=[0]) > 0
        assert network.checkpointing == encoder.can_checkpoint


@pytest.mark.parametrize(
    ("family", "task", "has_bf16"),
    [
        *((family, "opinions", True) for family in ("bert", "mpnet", "modernbert", "deberta-v2")),
        *(("bert", task, False) for task in ("polarity", "aspects", "targets", "pair-aspect")),
    ],
)
def test_a_step_never_waits_for_the_gpu_and_more_rows_add_no_operators(tokenizer, tmp_path, family, task, has_bf16):
    kind, sizes = FAST_FAMILIES[family]
    encoder = random_encoder(tmp_path, tokenizer, kind, **sizes)
    with simulated_gpu(has_bf16=has_bf16) as gpu:
        cache, config = small(encoder, task, gpus=1), quick(encoder, crf=True, pooling="mean", adversarial=1)
        network, rows = cache.new_network(Run(config, 1)), cache.train_rows(config)
        stepper = Stepper(network, config, rows, cache.micro_batch_plan(network, config), cache.precision(encoder.name))
        counts = []
        for repeats in (1, 1, 4):  # the first step also makes the optimiser's state
            gpu.operators = gpu.waits = 0
            batch = [*range(8)] * repeats
            stepper.step(
                [rows[i] for i in batch], targets_of_rows(cache.targets(config), batch), rate_factor=1, seed=[0]
            )
            counts.append((gpu.operators, gpu.waits))
    assert counts[1] == counts[2] == (counts[1][0], 0)


def test_an_older_gpu_scales_its_loss_and_a_snapshot_keeps_the_scale(bert, tmp_path):
    config, storage = quick(bert, epochs=3, weight_decay=0.1), Storage(str(tmp_path / "storage"))

    def attempt(name):
        return fine_tune(
            small(bert, gpus=1), Run(config, 1), tmp_path / name, Snapshots(lambda: storage, tmp_path / name)
        )

    with simulated_gpu(has_bf16=False) as gpu:
        whole = epochs_of(small(bert, gpus=1), config, tmp_path / "whole")
        next(update for update in attempt("first") if update.epoch)
        continued = [update for update in attempt("second") if update.epoch]
        with pytest.raises(SweepError, match="has no bf16"):
            small(bert, gpus=1, precision="bf16")
    assert gpu.matrix_types == {torch.float16, torch.float32}
    assert [update.replayed for update in continued] == [True, False, False]
    assert [update.epoch.loss for update in continued] == [epoch.loss for epoch in whole]


def test_a_step_that_overflows_in_fp16_changes_no_weight(bert):
    with simulated_gpu(has_bf16=False):
        cache, config = small(bert, gpus=1), quick(bert, weight_decay=0.5)
        network, rows = cache.new_network(Run(config, 1)), cache.train_rows(config)
        before = {name: weight.clone() for name, weight in network.state_dict().items()}
        stepper = Stepper(network, config, rows, cache.micro_batch_plan(network, config), "fp16")
        stepper.restore("scale", torch.tensor(2.0**60))
        stepper.step(rows[:4], [own[:4] for own in cache.targets(config)], rate_factor=1, seed=[0])
        assert stepper.state()["scale"] == 2.0**59
        with stepper.paused():
            assert all(torch.equal(weight, before[name]) for name, weight in network.state_dict().items())


def test_memory_that_another_program_takes_makes_the_passes_smaller(bert, tmp_path):
    config = quick(bert, batch_size=24)
    with simulated_gpu() as gpu:
        cache = worker_cache(bert, "aspects", [replace(d, text=d.text * 12) for d in sample("train")[:24]], gpus=1)
        expected = epochs_of(cache, config, tmp_path)
        gpu.taken_by_others = gpu.memory - expected[-1].peak_memory + 2 * MIB
        found = epochs_of(cache, config, tmp_path)
    assert gpu.refusals
    assert [epoch.loss for epoch in found] == pytest.approx([epoch.loss for epoch in expected], rel=0.02)


def test_a_trial_keeps_to_its_share_of_a_gpu(bert, tmp_path):
    with simulated_gpu(memory=4 * GIB) as gpu:
        cache = small(bert, gpus=0.25)
        fractions = {gpu.fraction for _ in fine_tune(cache, Run(quick(bert), 1), tmp_path)}
    assert cache.memory_limit == GIB
    assert fractions == {(GIB - 600 * MIB) / gpu.memory}  # CUDA's context takes the rest
    assert gpu.fraction == 1


@pytest.mark.parametrize(("fault", "free"), [(NO_KERNELS, GIB), (None, 2000), (None, 30_000)])
def test_prediction_falls_back_to_the_cpu(caplog, fault, free):
    """On a GPU that is unusable, has no room for the weights, or has none for a text."""
    model = ROOT / "tests/stored/format-1-kinds/models/aspects"
    with simulated_gpu(fault=fault) as gpu:
        gpu.taken_by_others = gpu.memory - free
        found = aspectune.load(model).predict(["Good soup."])
    assert found == aspectune.load(model).predict(["Good soup."])
    assert "so the model runs on the CPU" in caplog.text


def test_a_gpu_is_unusable_if_an_operation_fails_and_not_if_it_is_busy():
    for fault, expected in ((None, None), (NO_KERNELS, NO_KERNELS), ("CUDA error: out of memory", None)):
        with simulated_gpu(GIB, fault=fault):
            assert gpus.inspect_gpu(0).items() >= {"memory": GIB, "has_bf16": True, "fault": expected}.items()


def test_the_limit_is_the_memory_that_other_programs_leave(bert, monkeypatch):
    with simulated_gpu(16 * GIB) as gpu:
        gpu.taken_by_others = 10 * GIB
        monkeypatch.setattr("aspectune.planning.resources.survey_gpus", lambda: [gpus.inspect_gpu(0)])
        limits = this_machine().gpu_memory, small(bert, gpus=1, memory=16 * GIB).memory_limit
    assert limits == pytest.approx([6.3 * GIB] * 2, rel=0.01)


def test_cublas_has_room_within_the_allocators_share(bert):
    footprint = estimate(bert, HeadSize(2), device="cuda", precision="bf16", distinct_ids=10)
    assert footprint.weights > 64 * MIB > 16 * bert.parameters


def test_a_gpu_in_exclusive_mode_gets_one_trial(monkeypatch):
    def get_attribute(value, attribute, device):
        value._obj.value = {20: 3}[attribute]  # the compute mode, and that of an exclusive process

    driver = SimpleNamespace(cuDeviceGet=lambda device, index: 0, cuDeviceGetAttribute=get_attribute)
    with simulated_gpu(), monkeypatch.context() as patch:
        patch.setattr("ctypes.CDLL", lambda name: driver)
        surveyed = [gpus.inspect_gpu(0)]
    monkeypatch.setattr("aspectune.planning.resources.survey_gpus", lambda: surveyed)
    machine = replace(this_machine(), cores=8)
    resources = share_machine(machine, ResourceSettings(), trials=8, comfortable_memory=GIB)
    assert (resources.gpus, resources.parallel) == (1, 1)
    with pytest.raises(InputError, match="exclusive mode"):
        share_machine(machine, ResourceSettings(gpus=0.5), trials=8, comfortable_memory=GIB)


def test_a_workers_unusable_gpu_is_its_nodes_fault(bert):
    from aspectune.trainables.trainable import UnfitNode, needs_new_process

    with simulated_gpu(fault=NO_KERNELS), pytest.raises(SweepError, match="cannot be used") as refusal:
        small(bert, gpus=1)
    assert not needs_new_process(UnfitNode(str(refusal.value)))
    assert needs_new_process(RuntimeError("CUDA error: an illegal memory access was encountered"))


def with_a_gpu(tmp_path, **options):
    """An environment in which each Python that imports torch has a simulated GPU."""
    (tmp_path / "sitecustomize.py").write_text(f"""
import sys
from importlib.machinery import PathFinder

class Hook:
    def find_spec(self, name, *_):
        if name == "torch":
            spec = PathFinder.find_spec(name)
            self.load, spec.loader.exec_module = spec.loader.exec_module, self.load_with_gpu
            return spec

    def load_with_gpu(self, module):
        self.load(module)
        from simulated_gpu import simulated_gpu
        self.gpu = simulated_gpu(**{options!r})
        self.gpu.__enter__()

sys.meta_path.insert(0, hook := Hook())
""")
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT / "tests")])}


def test_a_gpu_without_kernels_is_refused_before_a_folder_is_made(bert, tmp_path):
    env = with_a_gpu(tmp_path, fault=NO_KERNELS)
    result = run("sweep", *sample_flags(model=bert.name), "--out", tmp_path / "sweep", env=env)
    assert (result.returncode, (tmp_path / "sweep").exists()) == (2, False)
    assert f"error: GPU 0 of this machine cannot be used ({NO_KERNELS})" in result.stderr
    assert "--set resources.gpus=0" in result.stderr


def test_two_trials_of_a_local_sweep_share_a_gpu(bert, tmp_path):
    flags = ["--trials=2", "--set=space.epochs=1", "--out", tmp_path / "sweep", "--json"]
    result = run("sweep", *sample_flags("opinions", bert.name), *flags, env=with_a_gpu(tmp_path))
    assert result.returncode == 0, result.stderr
    assert "each on 0.5 GPU within 8.00GiB" in result.stderr
    assert json.loads(result.stdout)["peak_memory"] < 100 * MIB  # the GPU's, not the process's
