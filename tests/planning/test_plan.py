import json

import pytest
import transformers
from helpers import SAMPLE, SMALLEST, TINY, sample_flags

from aspectune.spaces.shortlist import SHORTLISTS, Listed
from aspectune.units import GIB


@pytest.fixture
def long_texts(tmp_path):
    records = ({"text": f"{n} " + "soup " * 600 * (n % 4 > 0), "opinions": [{"category": "food"}]} for n in range(80))
    (path := tmp_path / "long.jsonl").write_text("\n".join(map(json.dumps, records)))
    return path


def test_plan_shows_how_32x512_runs_on_a_v100_that_is_not_here(cli, tmp_path, tokenizer, long_texts):
    transformers.BertConfig(vocab_size=119547).save_pretrained(tmp_path)  # no weights are needed
    tokenizer.save_pretrained(tmp_path)
    flags = ["--task=aspects", "--train", long_texts, "--model", tmp_path, "--gpu=16GiB", "--set=precision=fp32"]
    flags += ["--set=space.batch_size=32", "--set=space.max_length=512"]
    for limit, passes in ((16, 1), (12, 2)):  # fused attention alone makes it fit a V100
        (shape,) = json.loads(cli("plan", *flags, f"--gpu={limit}GiB", "--json")[1])["shapes"]
        assert shape["peak_memory"] < limit * GIB
        assert (len(shape["micro_batches"]), sum(shape["micro_batches"])) == (passes, 32)
        assert not shape["checkpointing"]
    assert shape["truncated"] == pytest.approx(0.75, abs=0.05)
    assert "assumed GPU speed" in cli("plan", *flags)[1]


def test_the_limit_that_an_error_names_does_fit(cli, long_texts):
    flags = ["--task=aspects", "--train", long_texts, "--model", TINY]
    code, _, stderr = cli("plan", *flags, "--set=resources.memory=200MiB")
    assert code == 2
    assert cli("plan", *flags, "--set", stderr.split("smallest needs ")[1].split(". ")[0])[0] == 0


def test_a_plan_takes_longer_with_more_trials_or_smaller_batches_but_no_longer_than_its_time(cli):
    def planned(*flags):
        flags = [*sample_flags(), "--gpu=16GiB", "--set=resources.parallel=1", "--set=search.prune=false", *flags]
        return json.loads(cli("plan", *flags, "--json")[1])

    plan, longer, timed = planned("--trials=100"), planned("--trials=1000"), planned("--trials=1000", "--time=40s")
    assert 3 * plan["seconds_range"][1] < longer["seconds_range"][1] < 10 * plan["seconds_range"][1]
    assert timed["seconds"] == timed["seconds_range"][1] == 40 < longer["seconds"]
    assert plan["shapes"][0]["epoch_seconds"] > plan["shapes"][-1]["epoch_seconds"]


def test_a_plan_for_a_gpu_that_is_not_here_has_the_encoders_that_it_would_get(cli, monkeypatch):
    small, base = Listed(str(SMALLEST), 1e6, 1e6, 2), Listed(TINY, 125e6, 85e6, 12)
    monkeypatch.setitem(SHORTLISTS, "English", (small, base))
    flags = ["--train", SAMPLE / "train.jsonl", "--gpu=16GiB", "--json"]
    assert list(json.loads(cli("plan", *flags)[1])["spaces"]) == [small.name, base.name]
