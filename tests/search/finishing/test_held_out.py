import random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aspectune import Document, Opinion
from aspectune.data.split import DEV_FOLD, fold_numbers, group_numbers
from aspectune.inference.stored_outputs import pack_outputs, unpack_outputs
from aspectune.planning.training_data import TrainingData
from aspectune.search.finishing.estimate import after_refits, estimate_of
from aspectune.search.finishing.held_out import Evaluated
from aspectune.search.state.final import Estimate
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks import get_task
from aspectune.tasks.objective import Objective
from aspectune.tasks.values import Output


def test_the_estimate_has_none_of_the_luck_of_choosing_among_equals():
    inputs, rng = (
        SimpleNamespace(task=get_task("polarity"), objective=Objective("right", share_right)),
        random.Random(0),
    )
    gold = [Document(number, str(number), polarity="a") for number in range(100)]
    estimates, tops = [], []
    for _ in range(60):  # every rival is right 60% of the time
        guesses = [[Document(0, "", polarity="a" if rng.random() < 0.6 else "b") for _ in gold] for _ in range(5)]
        guesses.sort(key=lambda own: -share_right(own, gold))
        winner, *rivals = (Evaluated(gold, (), own, None, {}) for own in guesses)
        estimates.append(estimate_of(inputs, winner, rivals, ""))
        tops.append(max(share_right(own, gold) for own in guesses))
    assert np.mean(tops) > 0.64
    assert abs(np.mean([estimate.score for estimate in estimates]) - 0.6) < 0.02
    assert np.mean([estimate.low < 0.6 < estimate.high for estimate in estimates]) > 0.85
    assert max(top - estimate.score for top, estimate in zip(tops, estimates, strict=True)) < 0.1  # also in a near tie


def test_a_rival_that_left_the_race_counts_only_on_its_own_texts():
    inputs = SimpleNamespace(task=get_task("polarity"), objective=Objective("right", share_right))
    gold = [Document(number, str(number), polarity="a") for number in range(100)]
    right, wrong = Document(0, "", polarity="a"), Document(0, "", polarity="b")
    winner = Evaluated(gold, (), [right, wrong] * 50, None, {})
    worse, better = (Evaluated(gold[:20], (), [guess] * 20, None, {}) for guess in (wrong, right))
    assert estimate_of(inputs, winner, [worse], "").score == 0.5
    assert estimate_of(inputs, winner, [better], "").score <= 0.5  # as the final model is the winner's


@pytest.mark.parametrize(
    ("score", "text_ratio", "refit_count", "gain"),
    [(0.5, 1, 1, 0), (0.5, 1.25, 1, 0.0095), (0.5, 1.25, 3, 0.0195), (0.0, 1.25, 3, 0), (1.0, 1.25, 3, 0)],
)
def test_refits_raise_the_estimate_and_widen_its_interval(score, text_ratio, refit_count, gain):
    before = Estimate(score=score, low=max(score - 0.05, 0), high=min(score + 0.05, 1), method="")
    after = after_refits(before, text_ratio=text_ratio, refit_count=refit_count)
    assert after.score == pytest.approx(score + gain, abs=1e-4)
    assert 0 <= after.low <= score <= after.high <= 1
    assert (after.high - after.low > before.high - before.low + 1e-9) == bool(gain)


def share_right(predicted, gold):
    return sum(guess.polarity == truth.polarity for guess, truth in zip(predicted, gold, strict=True)) / len(gold)


@given(groups=st.lists(st.integers(0, 12), min_size=1, max_size=60))
def test_a_run_learns_dev_and_nothing_of_its_folds_reviews(groups):
    train = [Document(n, str(n), opinions=[Opinion("a")], group=f"review {group}") for n, group in enumerate(groups)]
    copies = [Document("copy", f" {document.text}") for document in train]
    dev, folds = [*copies, Document("dev", "dev")], fold_numbers(group_numbers(train))
    data = TrainingData.of(SweepSpec(task="aspects"), train, dev, folds)
    assert data.has_folds == (len(set(groups)) >= 4)
    assert TrainingData.of(SweepSpec(task="aspects"), [*train, dev[-1]], copies, folds).learnt_in(DEV_FOLD) == dev[-1:]
    for fold in set(data.folds):
        learnt, held_out = data.learnt_in(fold), data.checked_on(fold)
        assert (len(learnt) + 2 * len(held_out), learnt[-1].id) == (2 * len(groups) + 1, "dev")
        assert {document.group for document in learnt}.isdisjoint(document.group for document in held_out)


@given(word_counts=st.lists(st.integers(0, 4), min_size=1, max_size=5))
def test_outputs_come_back_as_they_were_packed(word_counts):
    numbers = np.random.default_rng(0)
    outputs = [Output(numbers.random(n), [1] * n, {"words": numbers.random((n, 3))}) for n in word_counts]
    for back, output in zip(unpack_outputs(pack_outputs(outputs)), outputs, strict=True):
        np.testing.assert_equal(
            (back.probabilities, back.tags, back.auxiliary), (output.probabilities, output.tags, output.auxiliary)
        )
