"""The public functions, on data in memory."""

import json
import shutil
import threading

import pandas as pd
import pytest
from helpers import ROOT, SAMPLE, SMALLEST, TINY, finish, sample

import aspectune
from aspectune import Document, InputError, Opinion
from aspectune.files import sha256

QUICK = {"space.epochs": 1, "resources.cpus": 1}
MODEL = ROOT / "tests/stored/format-1-kinds/models/aspects"


def frame(split):
    rows = [(d.id, d.text, [opinion.category for opinion in d.opinions]) for d in sample(split) if d.relevant]
    return pd.DataFrame(rows, columns=["id", "review", "aspects"])


def with_class_labels(table):
    import datasets

    names = sorted({name for names in table["aspects"] for name in names})
    features = {"review": datasets.Value("string"), "aspects": datasets.List(datasets.ClassLabel(names=names))}
    return datasets.Dataset.from_dict(table[["review", "aspects"]].to_dict("list"), datasets.Features(features))


def exact_match(predicted, gold):
    def categories(document):
        return {opinion.category for opinion in document.opinions}

    return sum(categories(guess) == categories(truth) for guess, truth in zip(predicted, gold, strict=True)) / len(gold)


def test_a_file_a_frame_a_data_set_and_documents_train_the_same_model(tmp_path):
    kinds = {
        "file": lambda split: SAMPLE / f"{split}.jsonl",
        "frame": frame,
        "data set": lambda split: with_class_labels(frame(split)),
        "documents": sample,
    }
    outcomes = set()
    for name, data in kinds.items():
        splits = {split: data(split) for split in ("train", "dev", "test")}
        trained = aspectune.train(out=tmp_path / name, task="aspects", model=TINY, settings=QUICK, **splits)
        outcomes.add((sha256(trained.model / "model.safetensors"), json.dumps([trained.dev, trained.test])))
    assert len(outcomes) == 1


def test_a_function_picks_the_epoch_and_its_score_stands_beside_the_others(tmp_path):
    def fewest_opinions(predicted, gold):
        return -sum(len(document.opinions) for document in predicted)

    data = {"train": sample("train"), "dev": sample("dev"), "test": sample("test")}
    settings = QUICK | {"space.epochs": 4, "space.threshold": 0.3}
    by_f1 = aspectune.train(out=tmp_path / "a", task="aspects", model=TINY, settings=settings, **data)
    own = aspectune.train(
        out=tmp_path / "b", task="aspects", model=TINY, settings=settings, objective=fewest_opinions, **data
    )
    assert own.epoch < by_f1.epoch
    assert own.test["test"] == aspectune.evaluate(own.model, sample("test"), objective=fewest_opinions)


def broken(predicted, gold):
    return len(predicted.opinions)


def f1(predicted, gold):
    return 1.0


def holding_a_lock(predicted, gold, lock=threading.Lock()):  # noqa: B008
    return 1.0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"objective": lambda predicted, gold: 1}, "its score needs a name"),
        ({"objective": broken}, "the objective broken failed .AttributeError"),
        ({"objective": f1}, "Rename the function"),
        ({"objective": holding_a_lock}, "cannot be sent to the workers"),
        ({"objective": "recall"}, "Write f1 or f1_macro"),
        ({"train": 5}, "train is 5. Pass a file, a DataFrame"),
        ({"train": pd.DataFrame({"text": ["a b"], "stars": [5]})}, "train:1: none of the columns"),
        ({"train": [Document(1, "ab", opinions=[Opinion("food", start=0, end=9)])]}, "train:1: the span 0 to 9"),
        ({"train": [Document(1, "ab", opinions=["food"])]}, "a list of aspectune.Opinion"),
    ],
)
def test_bad_arguments_are_refused_before_a_folder_is_made(tmp_path, change, message):
    arguments = {"task": "aspects", "train": sample("train"), "model": TINY} | change
    with pytest.raises(InputError, match=message):
        aspectune.sweep(out=tmp_path / "sweep", **arguments)
    assert not (tmp_path / "sweep").exists()


def test_predictions_are_scored_as_evaluate_scores_the_model():
    table = frame("test")
    scores = aspectune.score(aspectune.load(MODEL).predict(table), table, task="aspects", objective=exact_match)
    assert scores.items() >= aspectune.evaluate(MODEL, table, objective=exact_match).items()
    assert scores["f1"] > 0


def test_check_and_plan_give_what_their_commands_print(cli):
    file = SAMPLE / "train.jsonl"
    assert dict(aspectune.check(file, task="aspects")) == json.loads(cli("check", file, "--task=aspects", "--json")[1])
    assert aspectune.check(frame("train")).files[0].documents == len(frame("train"))
    plan = aspectune.plan(task="aspects", train=frame("train"), model=TINY, trials=4, gpu="16GiB")
    flags = ["--task=aspects", "--train", file, "--model", TINY, "--trials=4", "--gpu=16GiB", "--json"]
    assert plan["spaces"] == json.loads(cli("plan", *flags)[1])["spaces"]


def test_the_trials_are_a_table(start):
    driver = start(**{"budget.trials": 3})
    finish(driver, lambda request: request.number / 10)
    table = aspectune.open(driver.folder.path).trials()
    assert table["score"].tolist() == table["dev_f1"].tolist() == [0, 0.1, 0.2]
    assert table["learning_rate"].tolist() == [trial.config.learning_rate for trial in driver.trials.values()]


def test_a_query_changes_nothing(tmp_path):
    stored = shutil.copytree(ROOT / "tests/stored/format-1-kinds", tmp_path / "stored")
    before = {path: sha256(path) for path in stored.rglob("*") if path.is_file()}
    for path in (stored / "sweeps").iterdir():
        sweep = aspectune.open(path)
        answers = json.loads((stored / "answers" / f"{path.name}.json").read_text())
        for query, found in (("status", sweep.status()), ("best", sweep.best()), ("best", sweep.best(within=0.5))):
            assert dict(found).keys() >= answers[query].keys()
        statuses = answers["status"].get("tasks", {"": answers["status"]}).values()
        scores = [trial["score"] for status in statuses for trial in (*status["trials"], *status["reruns"])]
        assert sweep.trials(reruns=True)["score"].fillna(-1).tolist() == [-1 if own is None else own for own in scores]
    assert {path: sha256(path) for path in stored.rglob("*") if path.is_file()} == before


def test_a_function_from_the_users_own_file_ranks_the_trials_on_a_cluster(tmp_path):
    from ray_nodes import ray_nodes

    with ray_nodes() as nodes:
        nodes.add(1)
        arguments = {"task": "aspects", "train": frame("train"), "model": SMALLEST, "trials": 2, "settings": QUICK}
        best = aspectune.sweep(out=tmp_path / "s", objective=exact_match, address=nodes.address, **arguments)
        confirmed = aspectune.open(tmp_path / "s").confirm(top=1, seeds=1, objective=exact_match)
    assert best["dev"]["exact_match"] == aspectune.open(tmp_path / "s").trials()["score"].max()
    assert confirmed.dev["exact_match"] == confirmed.confirmed[0].mean
