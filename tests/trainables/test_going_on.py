"""`--model` with a saved model or a sweep."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, SMALLEST, TINY, sample, saved
from hypothesis import given
from hypothesis import strategies as st
from in_process import ONE_AT_A_TIME, without_ray

import aspectune
from aspectune import InputError
from aspectune.data.split import NO_FOLD, folds_of, hold_out
from aspectune.inference.fingerprints import fingerprints, is_among
from aspectune.search.state.folder import SweepFolder
from aspectune.tasks import BUILT_IN_TASKS

OLD, NEW, DEV = sample("train")[:96], sample("train")[96:], sample("dev")
UNCHANGED = {"space.epochs": 1, "space.learning_rate": 1e-12, "space.head_learning_rate": 1e-12}


def train(out, model, texts, task="opinions", dev=DEV, **settings):
    settings["resources.cpus"] = 1
    return aspectune.train(out=out, task=task, train=texts, dev=dev, model=model, settings=settings, progress=False)


def renamed(documents, **names):
    """A category whose new name is None is left out."""

    def opinions(document):
        changed = (replace(o, category=names.get(o.category, o.category)) for o in document.opinions or ())
        return tuple(opinion for opinion in changed if opinion.category)

    return [replace(document, opinions=opinions(document)) for document in documents]


def outputs(path):
    model = saved(path)
    return model.outputs(model.task.select(DEV, "dev")[:8], model.metadata.schema)


@pytest.fixture(scope="module")
def last_month(tmp_path_factory):
    return train(tmp_path_factory.mktemp("last") / "m", TINY, OLD, **{"space.epochs": 12}).model


@pytest.mark.parametrize("task", BUILT_IN_TASKS)
def test_a_run_that_learns_nothing_answers_as_the_model_that_it_goes_on_from(tmp_path, task):
    crf = {"space.crf": True} if task == "targets" else {}
    first = train(tmp_path / "1", SMALLEST, OLD, task, **{"space.epochs": 1}, **crf)
    second = train(tmp_path / "2", first.model, OLD, task, seed=7, **UNCHANGED, **crf)
    for before, after in zip(outputs(first.model), outputs(second.model), strict=True):
        assert after.tags == before.tags
        assert np.allclose(after.probabilities, before.probabilities, atol=1e-4)
        assert all(np.allclose(after.auxiliary[head], before.auxiliary[head], atol=1e-4) for head in before.auxiliary)


def test_labels_are_found_by_name_and_one_that_the_data_lacks_is_kept(last_month, tmp_path, caplog):
    caplog.set_level(logging.INFO, "aspectune")
    texts = renamed(NEW, drinks=None, location="a view", food="FOOD")
    dev = renamed(DEV, drinks=None, location="a view", food="FOOD")
    updated = train(tmp_path / "m", last_month, texts, dev=dev, **UNCHANGED).model
    schema = saved(updated).metadata.schema
    assert schema.categories == ("FOOD", "a view", "ambience", "drinks", "location", "price", "service")
    assert "New labels: 'a view'" in caplog.text
    assert "Kept without an example in this data: 'drinks', 'location'" in caplog.text

    def presence(path, category):
        categories = saved(path).metadata.schema.categories
        return [
            out.auxiliary["categories"].reshape(len(categories), -1)[categories.index(category)]
            for out in outputs(path)
        ]

    for before, after in (("food", "FOOD"), ("drinks", "drinks"), ("service", "service")):
        assert np.allclose(presence(last_month, before), presence(updated, after), atol=1e-4)


def test_a_kept_category_is_not_trained_away(last_month, tmp_path):
    others = [text for text in NEW if "food" not in {opinion.category for opinion in text.opinions or ()}]
    updated = train(tmp_path / "m", last_month, others, dev=None, **{"space.epochs": 12}).model
    predicted = aspectune.load(updated).predict(OLD)
    assert sum(opinion["category"] == "food" for record in predicted for opinion in record["opinions"]) > 10


def test_another_domain_drops_the_old_categories_and_names_each(last_month, tmp_path, caplog):
    names = {name: name.upper() + "2" for name in ("ambience", "drinks", "food", "location", "price")}
    updated = train(tmp_path / "m", last_month, renamed(NEW, **names), dev=renamed(DEV, **names), **UNCHANGED).model
    assert set(saved(updated).metadata.schema.categories) == {*names.values(), "service"}
    assert "will not predict 'ambience', 'drinks', 'food', 'location', 'price'" in caplog.text


@pytest.mark.parametrize("source", ["per-aspect", "targets"])
@pytest.mark.usefixtures("any_script")
def test_a_stored_model_of_another_task_gives_its_encoder(tmp_path, caplog, source):
    caplog.set_level(logging.INFO, "aspectune")
    earlier = ROOT / "tests/stored/format-1-kinds/models" / source
    updated = train(tmp_path / "m", earlier, NEW, **UNCHANGED).model
    stored = saved(earlier)
    if source == "per-aspect":
        stored.engine.load_part(0)
    before, after = (model.engine.network.encoder.state_dict() for model in (stored, saved(updated)))
    assert all(np.allclose(before[name], after[name], atol=1e-6) for name in before)
    assert f"Its heads are for the task {source}" in caplog.text


def test_learnt_texts_never_score_a_sweep_or_its_final_model(last_month, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("aspectune.search.finishing.plan._ENOUGH_HELD_OUT", 1)
    shouted = [replace(text, text=text.text.upper()) for text in OLD]
    settings = {"space.epochs": 1, "space.adversarial": 0, "baseline": False, **ONE_AT_A_TIME}
    with without_ray():
        data = {"train": [*shouted, *NEW], "test": [*OLD[:3], *DEV]}
        aspectune.sweep(out=tmp_path / "s", model=last_month, trials=1, settings=settings, progress=False, **data)
        final = aspectune.open(tmp_path / "s").finish(progress=False).final
    data = SweepFolder(tmp_path / "s").read_splits().data
    held_out = [*data.dev, *(text for fold in range(4) for text in data.checked_on(fold))]
    assert sorted(text.text for text in held_out) == sorted(text.text for text in NEW)
    assert "test: 3 of its 58 texts are learnt already" in caplog.text
    assert final.test["test"]["learnt_texts"] == 3

    again = train(tmp_path / "m", tmp_path / "s", sample("test"), **UNCHANGED)
    assert again.params.model == str(final.model)
    assert saved(again.model).learnt_among(OLD) == OLD


def test_learnt_texts_leave_a_dev_file_and_a_file_of_only_such_is_refused(last_month, tmp_path):
    trained = train(tmp_path / "m", last_month, NEW, dev=[*OLD[:20], *DEV], **UNCHANGED)
    assert trained.dev == train(tmp_path / "n", last_month, NEW, **UNCHANGED).dev
    with pytest.raises(InputError, match="has learnt all 20 dev texts"):
        train(tmp_path / "o", last_month, NEW, dev=OLD[:20])
    with pytest.raises(InputError, match="has learnt 96 of these 96 texts"):
        train(tmp_path / "o", last_month, OLD, dev=None)


def test_a_review_and_its_sentences_know_each_other():
    first, second, third = (replace(text, text=f"{text.text[:-1]}, or so we all thought.") for text in OLD[:3])
    review = replace(first, text=f"{first.text} {second.text} Fine.")
    assert is_among(review, fingerprints([first, second]))
    assert is_among(second, fingerprints([review]))
    assert not is_among(replace(review, text=f"{third.text} {NEW[0].text} {first.text}"), fingerprints([review]))
    assert not is_among(replace(review, text="Fine."), fingerprints([review]))


def test_a_dropped_category_is_not_kept(last_month, tmp_path):
    updated = train(tmp_path / "m", last_month, NEW, **UNCHANGED, **{"data.drop": ["drinks"]}).model
    assert "drinks" not in saved(updated).metadata.schema.categories


def test_an_update_learns_its_new_texts_even_where_dev_could_choose(last_month, tmp_path, monkeypatch):
    monkeypatch.setattr("aspectune.trainables.single._ENOUGH_TO_CHOOSE_ON", 1)
    updated = train(tmp_path / "m", last_month, [*OLD, *NEW[:30]], dev=None, **UNCHANGED).model
    assert saved(updated).learnt_among(NEW) == NEW[:30]


def test_an_onnx_export_is_refused(tmp_path):
    with pytest.raises(InputError, match="Name an original model"):
        train(tmp_path / "m", ROOT / "tests/stored/onnx-1/model", NEW)


@given(
    st.sets(st.integers(0, 39), max_size=39), st.lists(st.sampled_from([None, *"abcdefgh"]), min_size=40, max_size=40)
)
def test_no_review_with_a_learnt_text_is_held_out(learnt, groups):
    texts = [replace(text, group=group) for text, group in zip(OLD, groups, strict=False)]
    texts[:2] = OLD[:2]  # so that there are two reviews
    known = {texts[index].group or texts[index].id for index in learnt}
    in_folds = [text for text, fold in zip(texts, folds_of(texts, learnt), strict=True) if fold != NO_FOLD]
    assert in_folds == [text for text in texts if (text.group or text.id) not in known]
    train, dev = hold_out(texts, learnt)
    assert (len(train) + len(dev), [text for text in dev if text not in in_folds]) == (40, [])
