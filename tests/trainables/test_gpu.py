import pytest
import torch
from helpers import TINY, epochs_of, run_json, sample_flags, saved, worker_cache

from aspectune.models.config import Config
from aspectune.units import MIB

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")]


@pytest.mark.parametrize("precision", ["auto", "fp16", "fp32"])
@pytest.mark.parametrize(
    ("task", "crf"), [("polarity", False), ("aspects", False), ("targets", True), ("opinions", True)]
)
def test_a_gpu_learns_what_the_cpu_does_within_its_limit(tiny, tmp_path, task, crf, precision):
    config = Config(model=TINY, learning_rate=1e-3, epochs=2, dropout=0, crf=crf)
    expected = [epoch.loss for epoch in epochs_of(worker_cache(tiny, task), config, tmp_path / "cpu")]
    cache = worker_cache(tiny, task, gpus=1, memory=900 * MIB, precision=precision)
    epochs = epochs_of(cache, config, tmp_path / "gpu")
    assert [epoch.loss for epoch in epochs] == pytest.approx(expected, rel=0.1)
    assert epochs[-1].peak_memory < 900 * MIB
    assert saved(tmp_path / "gpu").evaluate(cache.job.data.dev)["f1"] == max(epoch.dev["f1"] for epoch in epochs)


def test_two_trials_share_a_gpu(tmp_path):
    best = run_json("sweep", *sample_flags(), "--trials=3", "--set=resources.gpus=0.5", "--out", tmp_path / "sweep")
    assert best["dev"]["f1"] > best["commonest"]["dev"]["f1"]
