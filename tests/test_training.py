"""The loop, and those rules of a fair comparison (docs/architecture.md) that hold within one trial."""

import weakref
from dataclasses import replace

import pytest
from helpers import TINY, epochs_of, sample, saved, workshop

import aspectune
from aspectune import SweepError
from aspectune.data.document import Document, Opinion
from aspectune.models.params import Params
from aspectune.tasks import TASKS
from aspectune.trainables.loop import fine_tune
from aspectune.trainables.stepper import rate_factor

QUICK = Params(TINY, learning_rate=1e-3, batch_size=16, epochs=3, label_prior=True, pooling="mean", threshold="fit")


@pytest.mark.parametrize(
    ("task", "crf"), [*((task, False) for task in TASKS if task != "per-aspect"), ("targets", True)]
)
def test_every_task_learns_and_its_saved_model_is_the_best_epoch(tiny, tmp_path, task, crf):
    shop = workshop(tiny, task)
    epochs = epochs_of(shop, replace(QUICK, crf=crf), tmp_path)
    best = max(epochs, key=lambda epoch: epoch.dev["f1"])
    assert epochs[-1].loss < epochs[0].loss
    predictor = saved(tmp_path)
    assert predictor.description.epoch == best.number
    assert predictor.evaluate(shop.job.dev) == best.dev


def test_a_later_worse_epoch_does_not_replace_the_saved_model(tiny, tmp_path):
    flipped = {"positive": "negative", "negative": "positive"}
    train = [document for document in sample("train") if document.polarity in flipped]
    shop = workshop(tiny, "polarity", train, [replace(d, polarity=flipped[d.polarity]) for d in train])
    scores = [epoch.dev["f1"] for epoch in epochs_of(shop, QUICK, tmp_path)]
    assert scores[0] > scores[-1]
    assert saved(tmp_path).evaluate(shop.job.dev)["f1"] == scores[0]


def test_a_span_at_word_4000_is_found(tiny, tmp_path):
    def document(words):
        text = "and " * words + "soup" + " and" * 5
        return Document(1, text, opinions=(Opinion("food", "positive", 4 * words, 4 * words + 4),))

    shop = workshop(tiny, "targets", [document(words) for words in range(40)], [document(4000)])
    assert epochs_of(shop, replace(QUICK, max_length=16), tmp_path)[-1].dev["f1"] == 1
    (record,) = aspectune.load(tmp_path).predict([document(4000).text])
    assert [(o["start"], o["end"]) for o in record["opinions"]] == [(16000, 16004)]


def test_an_aspect_beyond_max_length_stays_in_the_gold(tiny, tmp_path):
    texts = {"soup": ["food"], "and " * 30 + "soup": ["food"], "and " * 31: [], "and " * 32: [], "and " * 33: []}
    documents = [Document(1, text, opinions=tuple(map(Opinion, found))) for text, found in texts.items()] * 8
    epochs = epochs_of(workshop(tiny, "aspects", documents, documents), replace(QUICK, max_length=16), tmp_path)
    assert (epochs[-1].dev["precision"], epochs[-1].dev["recall"]) == (1, 0.5)


def test_per_aspect_holds_one_network_at_a_time(tiny, tmp_path, monkeypatch):
    shop, networks, alive = workshop(tiny, "per-aspect"), weakref.WeakSet(), []
    make = type(shop).network

    def watched(self, *args):
        networks.add(network := make(self, *args))
        alive.append(len(networks))
        return network

    monkeypatch.setattr(type(shop), "network", watched)
    (epoch,) = epochs_of(shop, replace(QUICK, undersample=2), tmp_path)
    assert alive == [1] * len(shop.scheme.labels)
    assert saved(tmp_path).evaluate(shop.job.dev) == epoch.dev
    assert epoch.dev["f1"] > 0.5


def test_the_threshold_is_fitted_or_kept(tiny, tmp_path):
    shop = workshop(tiny)
    fitted = epochs_of(shop, replace(QUICK, epochs=1), tmp_path / "fit")
    kept = epochs_of(shop, replace(QUICK, epochs=1, threshold=0.5), tmp_path / "half")
    assert fitted[0].dev["f1"] > kept[0].dev["f1"]
    assert saved(tmp_path / "fit").description.scheme.threshold < 0.5
    assert saved(tmp_path / "half").description.scheme.threshold == 0.5


def test_a_config_scores_the_same_as_first_trial_and_as_fifth(tiny, tmp_path):
    shop, params = workshop(tiny), replace(QUICK, epochs=1)

    def outcome(params, seed=1):
        return [(epoch.loss, epoch.dev) for epoch in epochs_of(shop, params, tmp_path, seed)]

    first = outcome(params)
    assert first != outcome(params, seed=2)
    assert first != outcome(replace(params, dropout=0.3, max_length=8))
    assert first != outcome(replace(params, pooling="cls", class_weights=True))
    assert first == outcome(params)


def test_batch_size_is_the_examples_per_optimiser_step(tiny, tmp_path):
    shop = workshop(tiny, train=[d for d in sample("train") if d.relevant][:50])
    reports = list(fine_tune(shop, replace(QUICK, epochs=2), 1, tmp_path))
    assert [report.progress for report in reports if not report.epoch] == [step / 8 for step in range(1, 9)]


def test_the_schedule_rises_then_falls_linearly():
    assert [rate_factor(step, 4, 0.0) for step in range(4)] == [1, 0.75, 0.5, 0.25]
    assert [rate_factor(step, 5, 0.2) for step in range(5)] == [0.5, 1, 0.75, 0.5, 0.25]


def test_divergence_is_an_error(tiny, tmp_path):
    with pytest.raises(SweepError, match="diverged"):
        epochs_of(workshop(tiny), replace(QUICK, learning_rate=1e30), tmp_path)


@pytest.mark.parametrize("task", ["aspects", "per-aspect"])
def test_a_deadline_that_has_passed_still_leaves_a_usable_model(tiny, tmp_path, task):
    shop = workshop(tiny, task)
    *steps, last = fine_tune(shop, QUICK, 1, tmp_path, deadline=0)
    assert (last.done, last.cut_short, any(report.epoch for report in steps)) == (True, True, False)
    assert len(steps) <= 2 * len(shop.scheme.labels)
    assert saved(tmp_path).evaluate(shop.job.dev) == last.epoch.dev
