"""A step gives the same result however it is cut."""

from dataclasses import replace

import pytest
import torch
from helpers import FAST_FAMILIES, TINY, epochs_of, random_encoder, worker_cache

from aspectune import SweepError
from aspectune.models.config import Config
from aspectune.models.infer import infer
from aspectune.models.network import Network
from aspectune.planning.memory import MicroBatchPlan
from aspectune.trainables.job import Run
from aspectune.trainables.stepper import Stepper
from aspectune.units import GIB, MIB

HEADS = [
    ("polarity", False),
    ("aspects", False),
    ("targets", False),
    ("targets", True),
    ("opinions", False),
    ("opinions", True),
]


def gradient(cache, config, room, checkpointing=False):
    """Of the last, uneven batch of an epoch, with class weights."""
    network, rows = cache.new_network(Run(config, 1)), cache.train_rows(config)
    for head, targets in zip(network.heads, cache.targets(config), strict=True):
        head.adapt_to_frequencies(targets, set_bias=True, weigh_classes=True)
    plan = MicroBatchPlan(replace(cache.micro_batch_plan(network, config).footprint, checkpointing=checkpointing), room)
    Stepper(network, config, rows, plan, "fp32").accumulate(
        rows[-13:], [own[-13:] for own in cache.targets(config)], [0]
    )
    passes = len(plan.micro_batches(sorted(map(len, rows[-13:]), reverse=True)))
    return passes, torch.cat([p.grad.flatten() for p in network.parameters() if p.grad is not None])


@pytest.mark.parametrize(("task", "crf"), HEADS)
@pytest.mark.parametrize(("kind", "dropout"), [("bert", 0.0), ("bert", 0.2), ("roformer", 0.0)])
def test_the_cut_does_not_change_the_gradient(tokenizer, tmp_path, task, crf, kind, dropout):
    encoder = random_encoder(tmp_path, tokenizer, kind)
    cache, config = worker_cache(encoder, task), Config(model=encoder.name, crf=crf, dropout=dropout, pooling="mean")
    (one, whole), *splits = (gradient(cache, config, *how) for how in [(GIB,), (MIB / 2,), (0,), (0, True)])
    assert one == 1 < splits[0][0] < splits[1][0] == 13
    for _, split in splits:
        torch.testing.assert_close(split, whole)


def test_running_out_of_memory_changes_neither_steps_nor_rates_nor_result(tiny, tmp_path, monkeypatch):
    config, forward, update = (
        Config(model=TINY, learning_rate=1e-3, epochs=2, warmup=0.2),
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
        return rates, failures, [epoch.loss for epoch in epochs_of(worker_cache(tiny), config, tmp_path)]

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
    cache, forward = worker_cache(tiny), Network.forward
    network, rows = cache.new_network(Run(Config(model=TINY), 1)), cache.dev_examples(Config(model=TINY))
    expected = infer(network, rows)[0]
    monkeypatch.setattr(Network, "forward", lambda s, rows: torch.empty(2**58) if len(rows) > 5 else forward(s, rows))
    for found, wanted in zip(infer(network, rows)[0], expected, strict=True):
        assert found.probabilities == pytest.approx(wanted.probabilities, abs=1e-5)


@pytest.mark.parametrize("family", ["modernbert", "deberta-v2", "mpnet"])
def test_the_cut_does_not_change_the_gradient_of_the_newer_families(tokenizer, tmp_path, family):
    encoder = random_encoder(tmp_path, tokenizer, FAST_FAMILIES[family][0], **FAST_FAMILIES[family][1])
    cache, config = worker_cache(encoder, "opinions"), Config(model=encoder.name, dropout=0.2)
    torch.testing.assert_close(gradient(cache, config, GIB)[1], gradient(cache, config, 0, True)[1])


def test_a_step_clips_as_torch_does_and_an_adversarial_one_leaves_no_trace_of_its_attack(tiny):
    cache, weights = worker_cache(tiny, "opinions"), {}
    for name, changes in {"ours": {}, "torch": {}, "attacked": {"adversarial": 1}}.items():
        config = Config(model=TINY, learning_rate=1e-2, **changes)
        network, rows = cache.new_network(Run(config, 1)), cache.train_rows(config)
        stepper = Stepper(network, config, rows, cache.micro_batch_plan(network, config), "fp32")
        batch = rows[:8], [own[:8] for own in cache.targets(config)]
        before = network.encoder.get_input_embeddings().weight.detach().clone()
        if name == "torch":
            stepper.accumulate(*batch, [0])
            assert torch.nn.utils.clip_grad_norm_(stepper.parameters, 1.0) > 2
            stepper.optimizer.step()
        else:
            stepper.step(*batch, rate_factor=0, seed=[0])
            assert torch.equal(network.encoder.get_input_embeddings().weight, before)
        weights[name] = torch.cat([state["exp_avg"].flatten() for state in stepper.optimizer.state.values()])
    torch.testing.assert_close(weights["ours"], weights["torch"])
    assert 0.5 < torch.cosine_similarity(weights["ours"], weights["attacked"], 0) < 0.99
