"""Real `opinions` models: trained on partial labels and long texts, asked about given aspects, and in a chain."""

import json
from dataclasses import replace

import pytest
from helpers import ROOT, SAMPLE, TINY, sample

import aspectune
from aspectune import Document, InputError, Opinion
from aspectune.data.document import NO_CATEGORY

TEST = SAMPLE / "test.jsonl"


def train(out, data, dev, **space):
    settings = {f"space.{name}": value for name, value in space.items()} | {"resources.cpus": 1}
    return aspectune.train(out=out, train=data, dev=dev, model=TINY, settings=settings, progress=False)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(tmp_path_factory.mktemp("opinions"), sample("train"), sample("dev"), epochs=8).model


def changed(documents, change):
    return [Document(d.id, d.text, opinions=list(filter(None, map(change, d.opinions)))) for d in documents]


def test_files_with_different_labels_train_one_model(tmp_path):
    def categories(documents):
        return changed(documents, lambda opinion: replace(opinion, start=None, end=None))

    def terms(documents):
        return changed(documents, lambda opinion: opinion.end and replace(opinion, category=NO_CATEGORY))

    data = [categories(sample("train")), terms(sample("train"))]
    trained = train(tmp_path, data, [categories(sample("dev")), terms(sample("dev"))], epochs=4)
    assert trained.dev["f1_aspect"] > 0.5 and trained.dev["f1_span"] > 0.5
    (record,) = aspectune.load(tmp_path).predict(["The soup was delicious."])
    assert {(opinion["category"], opinion.get("end")) for opinion in record["opinions"]} >= {
        ("food", None),
        (NO_CATEGORY, 8),
    }


@pytest.mark.parametrize("has_spans", [True, False])
def test_an_opinion_at_the_end_of_a_very_long_text_is_found(tmp_path, has_spans):
    def review(words, ending):
        span = (4 * words, 4 * words + 4) if has_spans else ()
        opinions = [Opinion("food", {"good": "positive", "bad": "negative"}[ending], *span)] if ending else []
        return Document(1, "and " * words + (f"soup {ending}" if ending else "and"), bool(ending), opinions=opinions)

    reviews = [review(words, ending) for words in range(30) for ending in ("good", "bad", "")]
    long = [review(4000, ending) for ending in ("good", "bad", "")]
    train(tmp_path, reviews, long, max_length=16, epochs=5, threshold=0.5)
    records = aspectune.load(tmp_path).predict([document.text for document in long])
    found = [[(opinion["polarity"], opinion.get("start")) for opinion in record["opinions"]] for record in records]
    start = 16000 if has_spans else None
    assert found == [[("positive", start)], [("negative", start)], []]
    assert [record["relevant"] for record in records] == [True, True, False]


def test_a_model_of_categories_says_that_it_knows_no_targets(tmp_path, caplog):
    data = changed(sample("dev"), lambda opinion: replace(opinion, start=None, end=None))
    assert train(tmp_path, data, data, epochs=1).params.crf is False
    assert aspectune.evaluate(tmp_path, TEST)["f1_span"] == 0
    assert "spans, text polarity, which the model has not learnt" in caplog.text
    with pytest.raises(InputError, match="has learnt no polarities of targets"):
        aspectune.load(tmp_path).predict([{"text": "Good soup.", "target": "soup"}], given_aspects=True)


def test_data_with_only_the_texts_polarity_gives_only_that(tmp_path):
    data = [Document(d.id, d.text, polarity=d.polarity) for d in sample("train") if d.polarity]
    trained = train(tmp_path, data, data, epochs=2)
    assert trained.dev["f1"] == pytest.approx(trained.dev["accuracy_text"])
    assert list(aspectune.load(tmp_path).predict(["Good soup."])[0]) == ["id", "text", "polarity"]
    with pytest.raises(InputError, match="has learnt no polarities of opinions"):
        aspectune.load(tmp_path).predict(["Good soup."], aspects=["food"])


def test_given_aspects_get_the_polarities_that_evaluate_scores(model, cli, tmp_path):
    assert cli("predict", model, TEST, "--given-aspects", "--out", tmp_path / "judged.csv")[0] == 0
    scores = aspectune.score(tmp_path / "judged.csv", TEST, task="pair-polarity")
    assert scores["accuracy"] == pytest.approx(aspectune.evaluate(model, TEST)["accuracy"])


def test_a_user_names_categories_or_targets(model):
    loaded, text = aspectune.load(model), "The soup was delicious."
    (record,) = loaded.predict([text], aspects=["food", "price"])
    assert [opinion["category"] for opinion in record["opinions"]] == ["food", "price"]
    (record,) = loaded.predict([{"text": text, "target": "soup"}], given_aspects=True)
    assert [(opinion["start"], opinion["polarity"]) for opinion in record["opinions"]] == [(4, "positive")]
    (record,) = loaded.predict([{"text": text, "category": "FOOD"}], given_aspects=True)
    assert record["opinions"] == loaded.predict([text], aspects=["food"])[0]["opinions"]
    assert record["opinions"] == loaded.predict([text], aspects=["Food"])[0]["opinions"]
    (record,) = loaded.predict([Document(1, text, opinions=[Opinion(NO_CATEGORY)])], given_aspects=True)
    assert record["opinions"] == [{"category": NO_CATEGORY}]
    with pytest.raises(InputError, match=r"has not learnt the category 'fod'\. Did you mean 'food'"):
        loaded.predict([text], aspects=["fod"])


@pytest.mark.parametrize("submission", ["semeval-xml", "germeval-xml", "jsonl", "csv"])
def test_predictions_in_any_format_score_as_the_model_does(model, cli, tmp_path, submission):
    assert cli("predict", model, TEST, "--format", submission, "--out", tmp_path / "out")[0] == 0
    scores, own = json.loads(cli("score", tmp_path / "out", TEST, "--json")[1]), aspectune.evaluate(model, TEST)
    assert all(scores[name] == own[name] > 0 for name in ("f1", "f1_aspect", "f1_span", "accuracy_relevance"))
    assert (scores["semeval_slot1"], scores["semeval_slot2"]) == pytest.approx((own["f1_aspect"], own["f1_span"]))


def test_in_a_chain(model):
    models = ROOT / "tests/stored/format-1-kinds/models"
    judged = aspectune.evaluate(model, TEST, then=[models / "pair-polarity"])
    assert judged["f1_aspect"] == aspectune.evaluate(model, TEST)["f1_aspect"]
    with pytest.raises(InputError, match="finds the aspects and their spans itself"):
        aspectune.load(models / "targets", model)
