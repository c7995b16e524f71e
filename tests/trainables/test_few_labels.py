"""`train` on a file too small for its own dev split to choose anything."""

import math
from dataclasses import replace

import numpy as np
import pytest
from helpers import SAMPLE, SMALLEST, TINY, sample, saved
from hypothesis import given
from hypothesis import strategies as st

import aspectune
from aspectune import Document, Opinion
from aspectune.data.split import hold_out
from aspectune.planning.inputs import read_inputs
from aspectune.spaces.defaults import centre, enough_epochs
from aspectune.spaces.overrides import Override
from aspectune.spaces.sweep_file import load_spec
from aspectune.tasks import BUILT_IN_TASKS
from aspectune.tasks.calibration import fit_threshold
from aspectune.tasks.label_sets import ASPECTS
from aspectune.tasks.values import LabelSchema, Output

TEXTS = sample("train")[:50]


def train(out, task="opinions", model=SMALLEST, texts=TEXTS, **settings):
    settings["resources.cpus"] = 1
    return aspectune.train(out=out, task=task, train=texts, model=model, settings=settings, progress=False)


def default_space(task, **settings):
    given = {"task": task, "data.train": str(SAMPLE / "dev.jsonl"), "space.model": TINY, **settings}
    inputs = read_inputs(load_spec(None, [Override(key, value, "test") for key, value in given.items()]))
    return inputs, inputs.spaces[TINY]


@pytest.mark.parametrize("task", BUILT_IN_TASKS)
@pytest.mark.parametrize("batch_size", [4, 16])
def test_the_default_config_of_every_task_takes_enough_steps(task, batch_size):
    inputs, space = default_space(task, **{"space.batch_size": batch_size})
    config = centre(space)
    rows = len(inputs.token_counts[TINY].train_lengths) * inputs.data.passes_per_epoch(config.undersample, 0)
    assert 150 < config.epochs * math.ceil(rows / batch_size) < 600
    assert space["epochs"].low < config.epochs < space["epochs"].high


def test_the_users_epochs_stay_and_plenty_of_texts_get_no_more():
    assert centre(default_space("opinions", **{"space.epochs": 2})[1]).epochs == 2
    assert [enough_epochs(11e6, texts, 16) for texts in (42, 170, 425, 1150)] == [45, 25, 16, 6]


def test_a_tiny_dev_split_scores_one_run_and_the_saved_model_learns_every_text(tmp_path):
    rare = Document("rare", "The parking was a nightmare.", opinions=[Opinion("parking", "negative", 4, 11)])
    index = TEXTS.index(hold_out(TEXTS)[1][0])
    texts = [*TEXTS[:index], rare, *TEXTS[index + 1 :]]
    assert rare in hold_out(texts)[1]
    trained = train(tmp_path / "m", model=TINY, texts=texts)
    model = saved(trained.model)
    assert (trained.epoch, model.metadata.schema.threshold) == (trained.params.epochs, 0.3)
    assert model.learnt_among(texts) == texts
    assert [opinion["category"] for opinion in aspectune.load(trained.model).predict([rare.text])[0]["opinions"]] == [
        "parking"
    ]
    assert trained.dev["per_label"]["parking:negative"]["recall"] == 0  # as the scored run has never met it
    assert trained.dev["f1"] < 0.7 < aspectune.evaluate(trained.model, hold_out(texts)[1])["f1"]
    assert "a run like it" in (aspectune.export(trained.model, tmp_path / "e").model / "README.md").read_text()


@pytest.mark.parametrize("task", BUILT_IN_TASKS)
def test_every_task_is_refitted(tmp_path, task):
    trained = train(tmp_path / "m", task, **{"space.epochs": 2})
    taking_part = BUILT_IN_TASKS[task].select(TEXTS, "train")
    assert (trained.epoch, saved(trained.model).learnt_among(taking_part)) == (2, taking_part)
    assert "learnt_texts" not in trained.dev


def test_a_split_that_is_large_enough_still_chooses(tmp_path, monkeypatch):
    monkeypatch.setattr("aspectune.trainables.single._ENOUGH_TO_CHOOSE_ON", 8)
    trained = train(tmp_path / "m", **{"space.epochs": 2})
    assert trained.params.threshold == "auto"
    assert saved(trained.model).learnt_among(hold_out(TEXTS)[1]) == []


@pytest.mark.parametrize("threshold", [None, 0.3])
def test_a_refit_that_would_say_everything_gets_a_higher_threshold_unless_it_is_the_users(tmp_path, threshold):
    untrained = {"space.epochs": 1, "space.label_prior": False, "space.head_learning_rate": 1e-9}
    trained = train(tmp_path / "m", "aspects", **untrained, **({"space.threshold": threshold} if threshold else {}))
    answers = sum(len(record["opinions"]) for record in aspectune.load(trained.model).predict(TEXTS))
    assert answers == 6 * len(TEXTS) if threshold else 0 < answers < 1.5 * len(TEXTS)
    assert any("many times the labels" in warning for warning in trained.warnings) == (not threshold)


@given(seed=st.integers(0, 1000), has_prior=st.booleans())
def test_no_fitted_threshold_gives_many_times_the_labels(seed, has_prior):
    random, schema = np.random.default_rng(seed), LabelSchema(tuple("abcdefghijklmnopqrst"))
    gold = [Document(number, "text", opinions=[Opinion(random.choice(schema.labels))]) for number in range(30)]
    outputs = [Output(random.random((1, 20), np.float32)) for _ in gold]
    threshold = fit_threshold(ASPECTS, outputs, gold, schema, is_macro=False, has_prior=has_prior)
    predicted = ASPECTS.decoder.decode_all(gold, outputs, replace(schema, threshold=threshold))
    assert sum(len(document.opinions) for document in predicted) <= 3 * len(gold)
