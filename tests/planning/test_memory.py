import json
from dataclasses import replace

import pytest
import torch
import transformers
from helpers import TINY, worker_cache
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from aspectune.models.config import Config
from aspectune.models.encoder import describe
from aspectune.models.heads.crf import CrfHead
from aspectune.planning.memory import DoesNotFit, HeadSize, estimate, plan_micro_batches
from aspectune.planning.resources import Machine, share_machine
from aspectune.spaces.spec import ResourceSettings
from aspectune.trainables.job import Run
from aspectune.trainables.probe import measure_memory
from aspectune.units import GIB, MIB

V100 = 16160 * MIB  # what a "16 GB" V100 has


def test_the_probe_agrees_with_the_estimate(tiny):
    measured = measure_memory(
        worker_cache(tiny).new_network(Run(Config(model=TINY, pooling="mean"), 1)), "fp32", 0, token_id=100
    )
    estimated = estimate(tiny, HeadSize(6), device="cpu", precision="fp32", distinct_ids=1000)
    assert measured.per_token == pytest.approx(estimated.per_token, rel=0.15)
    assert measured.per_token_pair == pytest.approx(estimated.per_token_pair, rel=0.15)


@given(lengths=st.lists(st.integers(2, 512), min_size=1, max_size=64), limit=st.integers(700, 900))
def test_every_pass_fits_and_checkpointing_is_the_last_resort(tiny, lengths, limit):
    lengths, limit = sorted(lengths, reverse=True), limit * MIB
    footprint = estimate(replace(tiny, layers=12), HeadSize(6), device="cpu", precision="fp32", distinct_ids=1000)
    try:
        plan = plan_micro_batches(footprint, limit, lengths[0])
    except DoesNotFit:
        assert footprint.least_limit(lengths[0]) > limit
        return
    assert plan.peak(lengths) <= limit
    assert plan.footprint.checkpointing == (footprint.peak(lengths[:1]) > limit)


@pytest.mark.parametrize("limit", [V100, 16 * GIB])
@pytest.mark.parametrize(
    ("kind", "vocabulary", "ran_16x512"),
    [("bert", 30000, True), ("bert", 31102, True), ("bert", 105879, False), ("bert", 119547, False),
     ("distilbert", 31102, True), ("distilbert", 119547, True)],
)  # fmt: skip
def test_the_model_reproduces_the_papers_v100(tmp_path, kind, vocabulary, ran_16x512, limit):
    """Its seven encoders in fp32, with eager attention and full padding, as the plain path assumes."""
    transformers.AutoConfig.for_model(kind, vocab_size=vocabulary).save_pretrained(tmp_path)
    footprint = estimate(
        replace(describe(kind, tmp_path), has_fast_path=False),
        HeadSize(121, True),
        device="cuda",
        precision="fp32",
        distinct_ids=vocabulary,
    )
    assert footprint.peak([256] * 32) < limit
    assert footprint.peak([512] * 8) < limit
    assert (footprint.peak([512] * 16) < limit) == ran_16x512


@pytest.mark.parametrize(
    ("machine", "settings", "trials", "expected"),
    [
        (Machine(8, 32 * GIB), {}, 1, (8, 0, 31, 1)),
        (Machine(8, 33 * GIB), {}, 20, (2, 0, 8, 4)),
        (Machine(6, 31 * GIB), {}, 20, (2, 0, 10, 3)),
        (Machine(8, 6 * GIB), {}, 20, (4, 0, 2.5, 2)),
        (Machine(8, 33 * GIB), {"cpus": 1}, 20, (1, 0, 4, 8)),
        (Machine(8, 32 * GIB, 1, 15 * GIB), {"memory": 16 * GIB}, 20, (8, 1, 15, 1)),
        (Machine(8, 2 * GIB), {"memory": 4 * GIB}, 20, (8, 0, 4, 1)),
        (Machine(8, 32 * GIB, 2, 16 * GIB), {}, 20, (1, 0.25, 4, 8)),
        (Machine(8, 32 * GIB, 1, 6 * GIB), {}, 20, (4, 0.5, 3, 2)),
        (Machine(8, 32 * GIB, 2, 16 * GIB), {}, 3, (4, 1, 16, 2)),
        (Machine(8, 32 * GIB, 2, 16 * GIB), {"gpus": 1}, 20, (4, 1, 16, 2)),
        (Machine(8, 32 * GIB, 2, 16 * GIB), {"gpus": 0.5}, 20, (2, 0.5, 8, 4)),
    ],
)
def test_trials_share_cores_gpus_and_memory(machine, settings, trials, expected):
    share = share_machine(machine, ResourceSettings(**settings), trials, 2 * GIB)
    assert (share.cpus, share.gpus, share.memory / GIB, share.parallel) == expected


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

    head = CrfHead(4, 1001)
    with torch.no_grad(), Largest() as largest:
        assert len(head.outputs(torch.randn(120, 1001), [2] * 60)) == 60
    assert largest.size <= 8 * MIB
