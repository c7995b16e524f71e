"""Chains of real models, aspects that they never saw, and tables of several."""

import json
from dataclasses import replace

import pytest
from helpers import SAMPLE, TINY, epochs_of, sample, worker_cache

import aspectune
from aspectune.data.formats.jsonl import to_line
from aspectune.models.config import Config

TEST = SAMPLE / "test.jsonl"


@pytest.fixture(scope="module")
def models(tiny, tmp_path_factory):
    root, config = (
        tmp_path_factory.mktemp("models"),
        Config(model=TINY, learning_rate=1e-3, batch_size=8, epochs=4, label_prior=True, pooling="mean"),
    )
    for task in ("relevance", "polarity", "aspects", "targets", "pair-aspect", "pair-polarity"):
        seen = sample("test") * 8 if task == "relevance" else None  # so that it surely rejects some of them
        epochs_of(worker_cache(tiny, task, seen, seen), config.replace(threshold="fit"), root / task)
    return root


@pytest.fixture
def use(cli, models, monkeypatch):
    """Runs a command among the models, and returns its JSON lines."""
    monkeypatch.chdir(models)

    def run(*args):
        code, out, err = cli(*args)
        assert code == 0, err
        if "--json" not in args:
            return [json.loads(line) for line in out.splitlines()]
        value = json.loads(out)
        return value.popitem()[1] if len(value) == 1 else value  # the scores on the only file

    return run


def found(record, *keys):
    return {tuple(opinion.get(key) for key in keys) for opinion in record["opinions"]}


def test_aspects_then_polarity(use, cli, tmp_path):
    chain = ["pair-aspect", "--then", "pair-polarity", TEST]
    records = use("predict", *chain)
    assert [found(r, "category") for r in records] == [
        found(r, "category") for r in use("predict", "pair-aspect", TEST)
    ]
    assert {"positive", "negative"} <= {o["polarity"] for record in records for o in record["opinions"]}
    plain = aspectune.load("pair-aspect", "pair-polarity").predict(record["text"] for record in records)
    assert [record["opinions"] for record in plain] == [record["opinions"] for record in records]
    (tmp_path / "out.xml").write_text(cli("predict", *chain, "--format=semeval-xml")[1])
    scores = use("evaluate", *chain, "--json")
    assert list(scores["tasks"]) == ["aspects", "aspect-polarity"]
    assert scores["f1"] == use("score", tmp_path / "out.xml", TEST, "--task=aspect-polarity", "--json")["f1"] > 0


def test_the_germeval_system(use):
    chain = ["relevance", "--then=polarity", "--then=aspects", "--then=targets", TEST]
    whole, aspects, targets = use("predict", *chain), use("predict", "aspects", TEST), use("predict", "targets", TEST)
    for record, listed, tagged in zip(whole, aspects, targets, strict=True):
        null = {
            (category, record["polarity"], None)
            for (category,) in found(listed, "category") - found(tagged, "category")
        }
        expected = found(tagged, "category", "polarity", "start") | null if record["relevant"] else set()
        assert found(record, "category", "polarity", "start") == expected
    assert {record["relevant"] for record in whole} == {True, False}
    assert {"start" in opinion for record in whole for opinion in record["opinions"]} == {True, False}
    assert len(use("evaluate", *chain, "--json")["tasks"]) == 5
    assert list(use("evaluate", "aspects", "--then=targets", TEST, "--json")["tasks"]) == ["aspects", "targets"]


def test_a_polarity_model_judges_the_files_aspects_or_the_users(use):
    for record, gold in zip(use("predict", "pair-polarity", TEST), sample("test"), strict=True):
        assert [(o["category"], o.get("start")) for o in record["opinions"]] == [
            (o.category, o.start) for o in gold.opinions
        ]
    (record,) = aspectune.load("pair-polarity").predict(["Wonderful beds."], aspects=["rooms, comfort"])
    assert found(record, "category") == {("rooms, comfort",)}


def test_categories_that_the_model_never_saw(use, tmp_path):
    """Under new names with the same phrases, the model must score as it does under the old."""

    def renamed(name):
        documents = [
            replace(d, opinions=[replace(o, category=name(o.category)) for o in d.opinions]) for d in sample("test")
        ]
        (tmp_path / "new").write_text("\n".join(map(to_line, documents)))
        return tmp_path / "new"

    known = use("evaluate", "pair-aspect", TEST, "--json")
    assert 0 < known["recall"] < 1  # a model that accepts all or nothing would score alike under any name
    assert use("evaluate", "pair-aspect", renamed(str.upper), "--json")["f1"] == known["f1"]
    named = use("evaluate", "pair-aspect", renamed(lambda c: c[::-1]), "--aspect=doof=food", "--json")
    assert named["per_label"] == {"doof": known["per_label"]["food"]}


def test_several_models_on_several_files(use, cli):
    arguments = ["evaluate", "aspects", "pair-polarity", TEST, SAMPLE / "dev.jsonl"]
    scores, table = use(*arguments, "--json"), cli(*arguments, "--per-label")[1].splitlines()
    assert table[1].split() == ["aspects", *(f"{metrics['f1']:.4f}" for metrics in scores["aspects"].values())]
    assert {"polarity", "food", "positive"} <= {line.split()[0] for line in table if line}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["aspects", "--then=pair-aspect", TEST], "gives the aspects too"),
        (["pair-polarity", "--then=aspects", TEST], "needs its aspects first"),
        (["aspects", "--aspect=view", TEST], "only pair models"),
        (["pair-polarity", SAMPLE / "README.md"], "--aspect food"),
    ],
)
def test_what_cannot_be_asked(use, cli, arguments, message):
    code, out, err = cli("predict", *arguments)
    assert (code, out, message in err) == (2, "", True)
