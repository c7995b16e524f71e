"""`--weak` in `train`: what is learnt, what is left out, and what is never scored on."""

from dataclasses import replace

import pytest
from helpers import SAMPLE, SMALLEST, TINY, opinions_in_words, sample, saved

import aspectune
from aspectune import Document, InputError, Opinion
from aspectune.api.arguments import specs_of
from aspectune.planning.inputs import read_inputs
from aspectune.spaces.defaults import centre
from aspectune.tasks import BUILT_IN_TASKS

OWN, WEAK, DEV, TEST = sample("train")[:20], sample("train")[20:], sample("dev")[:20], sample("test")
QUICK = {"space.epochs": 1, "space.weak_epochs": 1}


def train(out, model=SMALLEST, settings=QUICK, **data):
    data = {"train": OWN, "dev": DEV, "weak": WEAK[:30]} | data
    return aspectune.train(out=out, model=model, settings=settings, progress=False, **data)


def weak_of(weak, train=OWN, **others):
    with specs_of(None, None, None, train=train, dev=DEV, test=TEST, weak=weak, model=SMALLEST, **others) as (spec,):
        return read_inputs(spec).weak


def test_weak_labels_teach_what_a_few_labels_cannot(tmp_path):
    settings = {"space.epochs": 2, "space.learning_rate": 2e-4}
    with_weak = train(tmp_path / "a", TINY, settings | {"space.weak_epochs": 8}, weak=WEAK, test=TEST)
    without = train(tmp_path / "b", TINY, settings, weak=None, test=TEST)
    assert with_weak.test["test"]["f1_aspect"] > without.test["test"]["f1_aspect"] + 0.2
    model = saved(with_weak.model)
    assert (model.learnt_among(WEAK[:5]), model.learnt_among(DEV)) == (WEAK[:5], [])
    assert sum(model.metadata.weak_texts.values()) == len(WEAK)


@pytest.mark.parametrize("task", sorted(BUILT_IN_TASKS))
def test_every_task_goes_on_from_its_first_stage(tmp_path, task):
    data = {"task": task, "train": sample("train")[:32], "weak": sample("train")[40:80]}
    still = {"space.learning_rate": 1e-12, "space.head_learning_rate": 1e-12, "space.epochs": 1}
    trained = [train(tmp_path / str(n), settings=still | {"space.weak_epochs": n}, **data).model for n in (0, 1)]
    plain, taught = (model.outputs(DEV[:1], model.metadata.schema)[0] for model in map(saved, trained))
    assert abs(plain.probabilities - taught.probabilities).max() > 1e-4
    assert [bool(saved(model).metadata.weak_texts) for model in trained] == [False, True]


def test_texts_that_the_user_has_labelled_are_left_out_also_within_a_review():
    long = next(one for one in TEST if len(one.text) > 50 and one.text.endswith("."))
    copies = [
        replace(one, text=one.text.upper(), opinions=[Opinion("food", "neutral")]) for one in (OWN[0], DEV[0], TEST[0])
    ]
    review = Document(1, f"We came on a Sunday. {long.text}", opinions=[Opinion("food", "neutral")])
    assert [one.text for one in weak_of([*copies, review, *WEAK[:3]])] == [one.text for one in WEAK[:3]]
    with pytest.raises(InputError, match="all of its texts are in train, dev or a test file"):
        weak_of(copies)


def test_categories_that_the_user_lacks_are_dropped_and_counted(caplog):
    opinions = [Opinion("FOOD", "positive", 0, 4), Opinion("wifi", "negative"), Opinion("Parking", "negative")]
    weak = [Document(1, "Soup, yes. The rest, no.", opinions=opinions)]
    assert opinions_in_words(weak_of(weak, categories=["parking"])) == [["food positive Soup", "parking negative"]]
    assert "1 labels are dropped, whose categories you do not use: 'wifi'" in caplog.text
    with pytest.raises(InputError, match="none of its categories, such as 'wifi'"):
        weak_of([replace(weak[0], opinions=opinions[1:2])])


@pytest.mark.parametrize(
    "flags", [["--out=p.csv"], ["--out=p.csv", "--per-opinion"], ["--out=p.xlsx"], ["--out=p.jsonl"]]
)
def test_the_predictions_of_another_model_are_weak_labels(stored_auto, cli, tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    texts = [one.text for one in WEAK[:30]]
    (tmp_path / "texts.csv").write_text("text,sentiment\n" + "".join(f'"{text}",positive\n' for text in texts))
    assert cli("predict", stored_auto / "sweep", "texts.csv", *flags)[0] == 0
    expected = [
        [one["category"] for one in row["opinions"]] for row in aspectune.load(stored_auto / "sweep").predict(texts)
    ]
    weak = weak_of(flags[0].removeprefix("--out="), train=sample("train")[100:])
    assert [[one.category for one in document.opinions] for document in weak] == expected
    assert any(expected)


def test_weak_labels_alone_give_a_model_and_no_score_unless_there_is_a_test_file(tmp_path):
    alone = {"train": None, "dev": None, "settings": {"space.epochs": 1}}
    trained = train(tmp_path / "a", **alone)
    assert (trained.dev, "no score can be given" in trained.warnings[0]) == ({}, True)
    tested = train(tmp_path / "b", **alone, weak=[*WEAK[:30], *TEST[:5]], test=TEST, categories=["food", "wifi"])
    assert (tested.warnings, "learnt_texts" in tested.test["test"]) == ([], False)
    assert saved(tested.model).metadata.schema.categories == ("food", "wifi")
    with pytest.raises(InputError, match="trials are compared on your own labels"):
        aspectune.sweep(out=tmp_path / "s", weak=WEAK, model=SMALLEST)


def test_a_space_with_and_without_weak_labels_keeps_the_usual_rates_and_finish_still_tries_both():
    with specs_of(None, {"space.weak_epochs": [0, 5]}, None, train=OWN, dev=DEV, test=None, weak=WEAK, model=TINY) as (
        spec,
    ):
        inputs = read_inputs(spec)
    without, after = (inputs.usual_config(TINY, count) for count in (0, 100))
    assert (without.weak_epochs, after.weak_epochs) == (0, 5)
    assert centre(inputs.spaces[TINY]).learning_rate == without.learning_rate > after.learning_rate


def test_weak_epochs_need_weak_labels(cli, tmp_path):
    code, _, err = cli("train", "--train", SAMPLE / "train.jsonl", "--set=space.weak_epochs=2", "--out", tmp_path / "m")
    assert (code, "Pass --weak" in err) == (2, True)
