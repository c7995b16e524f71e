import json
from dataclasses import replace

import pytest
import torch
import transformers
from helpers import TINY, epochs_of, play, random_encoder, workshop
from hypothesis import given
from hypothesis import strategies as st

from aspectune import SweepError
from aspectune.models.encoder import describe
from aspectune.models.network import Network
from aspectune.models.params import Params
from aspectune.search import results
from aspectune.spaces.memory import DoesNotFit, HeadSize, Layout, estimate, lay_out
from aspectune.spaces.resources import Machine, share_machine
from aspectune.spaces.sweep_file import SweepSpec
from aspectune.trainables.job import Report
from aspectune.trainables.probe import calibrate
from aspectune.trainables.stepper import Stepper
from aspectune.units import GIB, MIB

HEADS = [("polarity", False), ("aspects", False), ("targets", False), ("targets", True)]
V100 = 16160 * MIB  # what a "16 GB" V100 has


def gradient(shop, params, room, checkpointing=False):
    """Of the last, uneven batch of an epoch, with class weights."""
    network, rows = shop.network(params, 1), shop.rows(params)[0]
    network.head.adapt(shop.targets(params), prior=True, weighted=True)
    layout = Layout(replace(shop.layout(network, params).footprint, checkpointing=checkpointing), room)
    Stepper(network, params, rows, layout, "fp32").accumulate(rows[-13:], shop.targets(params)[-13:], [0])
    passes = len(layout.passes(sorted(map(len, rows[-13:]), reverse=True)))
    return passes, torch.cat([p.grad.flatten() for p in network.parameters() if p.grad is not None])


@pytest.mark.parametrize(("task", "crf"), HEADS)
@pytest.mark.parametrize(("kind", "dropout"), [("bert", 0.0), ("bert", 0.2), ("electra", 0.0)])
def test_the_cut_does_not_change_the_gradient(tokenizer, tmp_path, task, crf, kind, dropout):
    encoder = random_encoder(tmp_path, tokenizer, kind)
    shop, params = workshop(encoder, task), Params(encoder.name, crf=crf, dropout=dropout, pooling="mean")
    (one, whole), *splits = (gradient(shop, params, *how) for how in [(GIB,), (MIB / 2,), (0,), (0, True)])
    assert one == 1 < splits[0][0] < splits[1][0] == 13
    for _, split in splits:
        torch.testing.assert_close(split, whole)


def test_running_out_of_memory_changes_neither_steps_nor_rates_nor_result(tiny, tmp_path, monkeypatch):
    params, forward, update = (
        Params(TINY, learning_rate=1e-3, epochs=2, warmup=0.2),
        Network.forward,
        torch.optim.AdamW.step,
    )

    def run(is_too_much):
        rates, failures = [], []

        def fail_in_backward(_):
            failures.append(len(rates))
            raise torch.OutOfMemoryError("CUDA out of memory")

        def limited(self, rows, keys=None):
            logits = forward(self, rows, keys)
            if keys and is_too_much(len(rates), rows, self):  # after the head has had its gradient
                self.head.linear.weight.register_post_accumulate_grad_hook(once(fail_in_backward))
            return logits

        def counted(self):
            rates.append(self.param_groups[0]["lr"])
            update(self)

        monkeypatch.setattr(Network, "forward", limited)
        monkeypatch.setattr(torch.optim.AdamW, "step", counted)
        return rates, failures, [epoch.loss for epoch in epochs_of(workshop(tiny), params, tmp_path)]

    rates, failures, losses = run(lambda *_: False)
    assert (len(rates), failures) == (12, [])
    for is_too_much in (
        lambda step, rows, _: step >= 3 and len(rows) > 8,
        lambda step, _, network: step >= 3 and not network.checkpointing,
    ):
        rates_after, failures, losses_after = run(is_too_much)
        assert (rates_after, failures[0]) == (rates, 3)
        assert losses_after == pytest.approx(losses, rel=1e-4)
    with pytest.raises(SweepError, match="even with checkpointing"):
        run(lambda *_: True)


def once(function):
    calls = []
    return lambda argument: None if calls else (calls.append(1), function(argument))


def test_a_real_failed_allocation_halves_the_prediction_batch(tiny, monkeypatch):
    shop, forward = workshop(tiny), Network.forward
    network, rows = shop.network(Params(TINY), 1), shop.rows(Params(TINY))[1]
    expected = network.infer(rows)
    monkeypatch.setattr(Network, "forward", lambda s, rows: torch.empty(2**58) if len(rows) > 5 else forward(s, rows))
    for found, wanted in zip(network.infer(rows), expected, strict=True):
        assert found.probabilities == pytest.approx(wanted.probabilities, abs=1e-5)


def test_the_probe_agrees_with_the_estimate(tiny):
    measured = calibrate(workshop(tiny).network(Params(TINY, pooling="mean"), 1), "fp32", 0, 100)
    estimated = estimate(tiny, "cpu", "fp32", HeadSize(6), 1000)
    assert measured.per_token == pytest.approx(estimated.per_token, rel=0.15)
    assert measured.per_pair == pytest.approx(estimated.per_pair, rel=0.15)


@given(lengths=st.lists(st.integers(2, 512), min_size=1, max_size=64), limit=st.integers(700, 900))
def test_every_pass_fits_and_checkpointing_is_the_last_resort(tiny, lengths, limit):
    lengths, limit = sorted(lengths, reverse=True), limit * MIB
    footprint = estimate(replace(tiny, layers=12), "cpu", "fp32", HeadSize(6), 1000)
    try:
        layout = lay_out(footprint, limit, lengths[0])
    except DoesNotFit:
        assert footprint.least(lengths[0]) > limit
        return
    assert layout.peak(lengths) <= limit
    assert layout.footprint.checkpointing == (footprint.peak(lengths[:1]) > limit)


@pytest.mark.parametrize("limit", [V100, 16 * GIB])
@pytest.mark.parametrize(
    ("kind", "vocabulary", "ran_16x512"),
    [("bert", 30000, True), ("bert", 31102, True), ("bert", 105879, False), ("bert", 119547, False),
     ("distilbert", 31102, True), ("distilbert", 119547, True)],
)  # fmt: skip
def test_the_model_reproduces_the_papers_v100(tmp_path, kind, vocabulary, ran_16x512, limit):
    """Its seven encoders in fp32, with eager attention and full padding, which is what `packs=False` assumes."""
    transformers.AutoConfig.for_model(kind, vocab_size=vocabulary).save_pretrained(tmp_path)
    footprint = estimate(
        replace(describe(kind, tmp_path), packs=False), "cuda", "fp32", HeadSize(121, True), vocabulary
    )
    assert footprint.peak([256] * 32) < limit
    assert footprint.peak([512] * 8) < limit
    assert (footprint.peak([512] * 16) < limit) == ran_16x512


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


def test_configs_that_cannot_fit_are_not_dispatched_cost_no_budget_and_teach_the_sampler(start, long_texts):
    driver = start(**{"data.train": long_texts, "space.max_length": {"low": 16, "high": 512}, "budget.trials": 30})
    limit = driver.fit.footprint({"model": TINY}).least(200)
    driver.fit = replace(driver.fit, share=replace(driver.fit.share, memory=limit))
    lengths = []
    while assignment := driver.next_trial():
        lengths.append(assignment.params["max_length"])
        play(driver, assignment, [0.5])
    assert (len(lengths), max(lengths) <= 200) == (30, True)
    trials = driver.study.trials()
    assert (trials[0].state, "needs" in trials[0].error) == ("pruned", True)  # the baseline, at 256
    assert sum(trial.too_big for trial in trials[-20:]) <= 4  # of random draws, 12 would be
    assert results.best(driver.folder.path)["baseline"] is None


def test_a_config_that_the_worker_finds_too_big_gives_its_place_back(start):
    driver = start(**{"budget.trials": 1})
    driver.on_report(driver.next_trial().number, Report(0, done=True, error="needs more", fault="too big"), None)
    assert driver.next_trial().number == 1
    assert driver.next_trial() is None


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
        (Machine(8, 32 * GIB, 2, 16 * GIB), {}, 20, (4, 1, 16, 2)),
        (Machine(8, 32 * GIB, 2, 16 * GIB), {"gpus": 0.5}, 20, (2, 0.5, 8, 4)),
    ],
)
def test_trials_share_cores_cards_and_memory(machine, settings, trials, expected):
    share = share_machine(SweepSpec("aspects", (), (), {}, {}, **settings), machine, trials, 2 * GIB)
    assert (share.cpus, share.gpus, share.memory / GIB, share.parallel) == expected
