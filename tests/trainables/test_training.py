"""The loop, and those rules of a fair comparison (docs/architecture.md) that hold within one trial."""

import weakref
from dataclasses import replace

import pytest
from helpers import TINY, epochs_of, sample, saved, worker_cache

import aspectune
from aspectune import SweepError
from aspectune.data.document import Document, Opinion
from aspectune.models.config import Config
from aspectune.tasks import BUILT_IN_TASKS
from aspectune.trainables.fine_tune import fine_tune
from aspectune.trainables.job import Run
from aspectune.trainables.stepper import rate_factor

QUICK = Config(
    model=TINY, learning_rate=1e-3, batch_size=16, epochs=3, label_prior=True, pooling="mean", threshold="fit"
)


@pytest.mark.parametrize(
    ("task", "crf"),
    [*((task, False) for task in BUILT_IN_TASKS if task != "per-aspect"), ("targets", True), ("opinions", True)],
)
def test_every_task_learns_and_its_saved_model_is_the_best_epoch(tiny, tmp_path, task, crf):
    cache = worker_cache(tiny, task)
    epochs = epochs_of(cache, QUICK.replace(crf=crf), tmp_path)
    best = max(epochs, key=lambda epoch: epoch.dev["f1"])
    assert epochs[-1].loss < epochs[0].loss
    predictor = saved(tmp_path)
    assert predictor.metadata.epoch == best.number
    assert predictor.evaluate(cache.job.data.dev) == best.dev


def test_a_later_worse_epoch_does_not_replace_the_saved_model(tiny, tmp_path):
    flipped = {"positive": "negative", "negative": "positive"}
    train = [document for document in sample("train") if document.polarity in flipped]
    cache = worker_cache(tiny, "polarity", train, [replace(d, polarity=flipped[d.polarity]) for d in train])
    scores = [epoch.dev["f1"] for epoch in epochs_of(cache, QUICK, tmp_path)]
    assert scores[0] > scores[-1]
    assert saved(tmp_path).evaluate(cache.job.data.dev)["f1"] == scores[0]


def test_a_span_at_word_4000_is_found(tiny, tmp_path):
    def document(words):
        text = "and " * words + "soup" + " and" * 5
        return Document(1, text, opinions=(Opinion("food", "positive", 4 * words, 4 * words + 4),))

    cache = worker_cache(tiny, "targets", [document(words) for words in range(40)], [document(4000)])
    assert epochs_of(cache, QUICK.replace(max_length=16), tmp_path)[-1].dev["f1"] == 1
    (record,) = aspectune.load(tmp_path).predict([document(4000).text])
    assert [(o["start"], o["end"]) for o in record["opinions"]] == [(16000, 16004)]


def test_an_aspect_beyond_max_length_stays_in_the_gold_and_is_found(tiny, tmp_path):
    texts = {"soup": ["food"], "and " * 30 + "soup": ["food"], "and " * 31: [], "and " * 32: [], "and " * 33: []}
    documents = [Document(1, text, opinions=tuple(map(Opinion, found))) for text, found in texts.items()] * 8
    epochs = epochs_of(worker_cache(tiny, "aspects", documents, documents), QUICK.replace(max_length=16), tmp_path)
    assert (epochs[-1].dev["per_label"]["food"]["support"], epochs[-1].dev["f1"]) == (16, 1)


def test_per_aspect_holds_one_network_at_a_time(tiny, tmp_path, monkeypatch):
    cache, networks, alive = worker_cache(tiny, "per-aspect"), weakref.WeakSet(), []
    make = type(cache).new_network

    def watched(self, *args):
        networks.add(network := make(self, *args))
        alive.append(len(networks))
        return network

    monkeypatch.setattr(type(cache), "new_network", watched)
    (epoch,) = epochs_of(cache, QUICK.replace(undersample=2), tmp_path)
    assert alive == [1] * len(cache.schema.labels)
    assert saved(tmp_path).evaluate(cache.job.data.dev) == epoch.dev
    assert epoch.dev["f1"] > 0.5


def test_the_threshold_is_fitted_or_kept(tiny, tmp_path):
    cache = worker_cache(tiny)
    fitted = epochs_of(cache, QUICK.replace(epochs=1), tmp_path / "fit")
    kept = epochs_of(cache, QUICK.replace(epochs=1, threshold=0.5), tmp_path / "half")
    assert fitted[0].dev["f1"] > kept[0].dev["f1"]
    assert saved(tmp_path / "fit").metadata.schema.threshold < 0.5
    assert saved(tmp_path / "half").metadata.schema.threshold == 0.5


def test_a_config_scores_the_same_as_first_trial_and_as_fifth(tiny, tmp_path):
    cache, config = worker_cache(tiny), QUICK.replace(epochs=1)

    def outcome(config, seed=1):
        return [(epoch.loss, epoch.dev) for epoch in epochs_of(cache, config, tmp_path, seed)]

    first = outcome(config)
    assert first != outcome(config, seed=2)
    assert first != outcome(config.replace(dropout=0.3, max_length=8))
    assert first != outcome(config.replace(pooling="cls", class_weights=True))
    assert first == outcome(config)


def test_batch_size_is_the_examples_per_optimiser_step(tiny, tmp_path):
    cache = worker_cache(tiny, train=[d for d in sample("train") if d.relevant][:50])
    updates = list(fine_tune(cache, Run(QUICK.replace(epochs=2), 1), tmp_path))
    assert [update.progress for update in updates if not update.epoch] == [step / 8 for step in range(1, 9)]


def test_the_schedule_rises_then_falls_linearly():
    assert [rate_factor(step, 4, 0.0) for step in range(4)] == [1, 0.75, 0.5, 0.25]
    assert [rate_factor(step, 5, 0.2) for step in range(5)] == [0.5, 1, 0.75, 0.5, 0.25]


def test_divergence_is_an_error(tiny, tmp_path):
    with pytest.raises(SweepError, match="diverged"):
        epochs_of(worker_cache(tiny), QUICK.replace(learning_rate=1e30), tmp_path)


@pytest.mark.parametrize("task", ["aspects", "per-aspect"])
def test_a_deadline_that_has_passed_still_leaves_a_usable_model(tiny, tmp_path, task):
    cache = worker_cache(tiny, task)
    *steps, last = fine_tune(cache, Run(QUICK, 1), tmp_path, deadline=0)
    assert (last.done, last.cut_short, any(update.epoch for update in steps)) == (True, True, False)
    assert len(steps) <= 2 * len(cache.schema.labels)
    assert saved(tmp_path).evaluate(cache.job.data.dev) == last.epoch.dev
