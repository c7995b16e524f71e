from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aspectune.data.document import Document, Opinion
from aspectune.tasks import BUILT_IN_TASKS
from aspectune.tasks.metrics import score_commonest
from aspectune.tasks.objective import Objective, score_outputs
from aspectune.tasks.sampling import EpochSampler
from aspectune.tasks.values import LabelSchema, Output


def opinions(*items):
    return Document(1, "a b c", opinions=tuple(Opinion(*item) for item in items))


def test_a_text_is_paired_with_every_category():
    task, train = BUILT_IN_TASKS["pair-aspect"], [opinions(["FOOD#STYLE_OPTIONS"]), opinions(["Zug_und_Bahn"], ["A#B"])]
    schema = task.examples.schema(train, {"A#B": "my own"})
    assert task.examples.example(train[0], schema).phrases == ["my own", "food, style options", "Zug und Bahn"]
    assert task.examples.target(train[1], schema) == [1, 0, 1]


@pytest.mark.parametrize(("in_data", "asked"), [("a", "abc"), ("abx", "abcx"), ("axy", "axy"), ("", "abc")])
def test_another_domain_is_asked_its_own_categories_only(in_data, asked):
    assert BUILT_IN_TASKS["pair-aspect"].examples.schema_for(
        LabelSchema((), categories=tuple("abc")), set(in_data)
    ).categories == tuple(asked)


def test_the_combined_model_is_also_scored_as_each_of_the_two():
    task, gold = BUILT_IN_TASKS["pair-combined"], [opinions(["A", "positive"], ["B", "negative"], ["C", "positive"])]
    schema = task.examples.schema(gold, {})
    assert schema.labels[1:] == ("negative", "positive")
    output = Output(np.array([[0, 0, 1], [0, 0.4, 0.6], [0.9, 0, 0.1]], dtype=np.float32))
    metrics = score_outputs(task, [output], gold, schema, Objective())
    assert (metrics["f1"], metrics["f1_aspect"], metrics["accuracy"]) == pytest.approx((2 / 5, 4 / 5, 2 / 3))


def test_polarity_is_scored_on_every_gold_opinion():
    task = BUILT_IN_TASKS["pair-polarity"]
    gold = [opinions(["A", "positive", 0, 1], ["A", "negative", 2, 3], ["B", "positive"], ["C", "positive"])]
    assert task.scorer.score([opinions(["A", "positive"], ["B", "positive"])], gold)["accuracy"] == 2 / 4
    metrics = task.scorer.score([opinions(["A", "negative", 2, 3], ["A", "positive", 0, 1], ["B", "positive"])], gold)
    assert (metrics["accuracy"], metrics["f1_weighted"]) == pytest.approx((3 / 4, (3 * 0.8 + 1) / 4))
    assert score_commonest(*[[task.annotations.items(gold[0])]] * 2)["f1"] == 3 / 4


@given(st.lists(st.integers(0, 3), min_size=1), st.sampled_from([None, 0.5, 2]), st.sampled_from([0, 0.5, 1]))
def test_an_epoch_has_the_counts_that_were_asked_for(classes, undersample, oversample):
    sampler, have = EpochSampler([[c] for c in classes], (0,), undersample, oversample), Counter(classes)
    order = sampler.epoch([1, 1])
    found, related = Counter(classes[index] for index in order), have.keys() - {0}
    assert len(order) == len(sampler)
    assert {index for index, c in enumerate(classes) if c} <= set(order)
    assert all(found[c] == max(have[c], round(oversample * max(have[r] for r in related))) for c in related)
    most = max(1, round(undersample * sum(found[c] for c in related))) if undersample else have[0]
    assert found[0] == len({index for index in order if not classes[index]}) == min(have[0], most)


def test_unrelated_pairs_are_drawn_afresh_each_epoch():
    sampler = EpochSampler([[1]] * 10 + [[0]] * 200, (0,), 2, 0)
    first, again, second = (set(sampler.epoch([7, epoch])) for epoch in (1, 1, 2))
    assert first == again
    assert len(first & second) < 20
