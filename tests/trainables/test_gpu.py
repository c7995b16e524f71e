"""For a real GPU. `make test-gpu` runs these with no network, no data, and without Ray, Optuna or MLflow."""

import warnings

import pytest
import torch
import transformers
from helpers import FAST_FAMILIES, epochs_of, random_encoder, run_json, sample, sample_flags, saved, worker_cache

from aspectune.models.config import Config
from aspectune.trainables.job import Run
from aspectune.trainables.stepper import Stepper, targets_of_rows
from aspectune.units import MIB

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")]


@pytest.fixture(scope="module")
def tokenizer():
    words = sorted({word for document in sample("train") for word in document.text.lower().split()})
    special = ["[PAD]", "[unused]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    return transformers.BertTokenizer(vocab={word: number for number, word in enumerate(special + words)})


@pytest.fixture(scope="module")
def bert(tokenizer, tmp_path_factory):
    return random_encoder(tmp_path_factory.mktemp("bert"), tokenizer, "bert")


@pytest.mark.parametrize("precision", ["auto", "fp16", "fp32"])
@pytest.mark.parametrize(
    ("task", "crf"), [("polarity", False), ("aspects", False), ("targets", True), ("opinions", True)]
)
def test_a_gpu_learns_what_the_cpu_does_within_its_limit(bert, tmp_path, task, crf, precision):
    config = Config(model=bert.name, learning_rate=1e-3, epochs=2, dropout=0, crf=crf)
    expected = [epoch.loss for epoch in epochs_of(worker_cache(bert, task), config, tmp_path / "cpu")]
    cache = worker_cache(bert, task, gpus=1, memory=900 * MIB, precision=precision)
    epochs = epochs_of(cache, config, tmp_path / "gpu")
    assert [epoch.loss for epoch in epochs] == pytest.approx(expected, rel=0.25 if precision == "fp16" else 0.1)
    assert epochs[-1].peak_memory < 900 * MIB
    assert saved(tmp_path / "gpu").evaluate(cache.job.data.dev)["f1"] == max(epoch.dev["f1"] for epoch in epochs)


@pytest.mark.parametrize("family", FAST_FAMILIES)
def test_each_family_gives_the_cpus_gradient_and_never_waits(tokenizer, tmp_path, family):
    kind, sizes = FAST_FAMILIES[family]
    encoder = random_encoder(tmp_path, tokenizer, kind, **sizes)
    config, gradients = Config(model=encoder.name, crf=True, dropout=0), []
    for gpus in (0, 1):
        cache = worker_cache(encoder, "opinions", gpus=gpus)
        network, rows = cache.new_network(Run(config, 1)), cache.train_rows(config)
        stepper = Stepper(network, config, rows, cache.micro_batch_plan(network, config), "fp32")
        batch = rows[:16], targets_of_rows(cache.targets(config), range(16))
        stepper.accumulate(*batch, [0])
        gradients.append([weight.grad.cpu() for weight in stepper.parameters if weight.grad is not None])
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-2)

    stepper.precision = cache.precision(encoder.name)
    stepper.step(*batch, rate_factor=1, seed=[0])
    with warnings.catch_warnings(action="ignore"):  # torch calls this mode a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        loss = stepper.step(*batch, rate_factor=1, seed=[1])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


def test_small_trials_share_a_gpu(bert, tmp_path):
    for library in ("ray", "optuna", "mlflow"):
        pytest.importorskip(library)
    best = run_json("sweep", *sample_flags(model=bert.name), "--trials=3", "--out", tmp_path / "sweep")
    assert 0 < best["peak_memory"] < 200 * MIB  # the GPU's, not the process's
