"""A start: making one, keeping it, and predicting with it."""

import json
import logging
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import SAMPLE, SMALLEST, TINY, sample, saved
from in_process import ONE_AT_A_TIME, without_ray

import aspectune
from aspectune import InputError
from aspectune.data.formats.jsonl import to_record
from aspectune.data.public_sets import DATA_SETS, DataSet
from aspectune.files import sha256
from aspectune.planning.domains import files_by_domain, read_domains, training_data_of
from aspectune.spaces.overrides import Override
from aspectune.spaces.sweep_file import load_spec
from aspectune.tasks.opinions import OPINIONS

DOMAINS = {"kitchen": {"food", "price", "service"}, "bar": {"ambience", "location", "service"}}
QUICK = {"space.epochs": 1, "resources.cpus": 1}


def categories_of(document):
    return {opinion.category for opinion in document.opinions or ()}


def write_domains(root):
    """Two domains, neither of which has drinks."""
    texts = [replace(text, relevant=None, polarity=None) for text in sample("train") if text.opinions]
    for name, categories in DOMAINS.items():
        own = [text for text in texts if categories_of(text) <= categories]
        (root / name).mkdir(parents=True)
        for file, part in (("train.jsonl", own[10:]), ("dev.jsonl", own[:10])):
            (root / name / file).write_text("".join(json.dumps(to_record(text)) + "\n" for text in part))
    return root


@pytest.fixture(scope="module")
def domains(tmp_path_factory):
    return write_domains(tmp_path_factory.mktemp("domains"))


@pytest.fixture(scope="module")
def a_start(domains, tmp_path_factory):
    out = tmp_path_factory.mktemp("start")
    return aspectune.pretrain(domains, model=TINY, out=out, settings=QUICK | {"space.epochs": 20}, progress=False).model


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ASPECTUNE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def test_a_category_of_another_domain_is_unknown_and_not_absent(domains):
    spec = load_spec(None, [Override("data.train", str(domains), "test")])
    data = training_data_of(read_domains(spec), spec)
    schema = data.schema
    assert schema.categories == tuple(sorted(f"{name}: {one}" for name in DOMAINS for one in DOMAINS[name]))
    for document in data.train[::7]:
        targets = OPINIONS.examples.auxiliary_targets(document, schema, [100])
        own = {index for index, name in enumerate(schema.categories) if name.startswith(document.domain)}
        (of_text,), (of_words,) = targets["categories"], targets["words"]
        assert set(of_text.columns // (2 + len(schema.labels))) == own
        assert {column for column in of_words.columns if column < len(schema.categories)} == own
        present = of_text.columns[of_text.truth[0] > 0] // (2 + len(schema.labels))
        assert {schema.categories[index] for index in present} == categories_of(document)


def test_a_start_finds_categories_by_name_without_any_label(a_start, cli, tmp_path):
    gold = [text for text in sample("test") if text.opinions]
    true = aspectune.evaluate(a_start, gold)
    names = sorted({name for text in gold for name in categories_of(text)})
    swapped = aspectune.evaluate(a_start, gold, categories=dict(zip(names, [*names[1:], names[0]], strict=True)))
    assert true["f1_aspect"] > swapped["f1_aspect"] + 0.2

    (tmp_path / "c.yaml").write_text("A1: food\nA2: service\n")
    (tmp_path / "texts.txt").write_text("The waiter was rude.\n")
    code, out, _ = cli("predict", a_start, tmp_path / "texts.txt", "--categories", tmp_path / "c.yaml")
    assert (code, max(json.loads(out)["opinions"], key=lambda one: one["confidence"])["category"]) == (0, "A2")
    code, _, err = cli("predict", a_start, tmp_path / "texts.txt")
    assert (code, "pass --categories FILE" in err) == (2, True)


def test_a_model_from_a_start_has_only_its_own_categories_and_names_the_sources(a_start, tmp_path):
    trained = aspectune.train(out=tmp_path / "m", train=sample("dev"), model=a_start, settings=QUICK, progress=False)
    metadata = saved(trained.model).metadata
    assert set(metadata.schema.categories) == {name for text in sample("dev") for name in categories_of(text)}
    assert [(source.name, source.language) for source in metadata.sources] == [("bar", "en"), ("kitchen", "en")]
    assert "| kitchen |" in (aspectune.export(trained.model, tmp_path / "e").model / "README.md").read_text()


def test_new_categories_leave_the_learnt_ones_alone_in_torch_and_in_onnx(a_start, tmp_path):
    trained = aspectune.train(out=tmp_path / "m", train=sample("dev"), model=a_start, settings=QUICK, progress=False)
    light = aspectune.export(trained.model, tmp_path / "onnx", format="onnx").model
    texts, new = sample("test")[:6], {"a garden": None, "P": "the car park", "FOOD": None}

    def probabilities(model):
        outputs = model.outputs(texts, model.metadata.schema)
        count = len(model.metadata.schema.categories)
        by_head = [[output.auxiliary["categories"].reshape(count, -1) for output in outputs]]
        by_head.append([output.auxiliary["words"][:, :count].T for output in outputs])
        return np.hstack([part for parts in by_head for part in parts])

    in_torch, in_onnx = (saved(path).with_categories(new) for path in (trained.model, light))
    assert in_onnx.metadata.schema.categories == ("P", "a garden", *saved(light).metadata.schema.categories)
    assert np.allclose(probabilities(in_torch)[2:], probabilities(saved(trained.model)), atol=1e-5)
    assert np.abs(probabilities(in_torch) - probabilities(in_onnx)).mean() < 0.01
    assert np.abs(probabilities(in_onnx)[2:] - probabilities(saved(light))).mean() < 0.005
    sent = pickle.loads(pickle.dumps(aspectune.load(light)))
    assert sent.predict(texts, categories=new) == aspectune.load(light).predict(texts, categories=new)


def test_a_listed_category_without_an_example_is_stored_with_the_model(a_start, tmp_path):
    texts = [text for text in sample("dev") if "food" not in categories_of(text)]
    listed = {"meals": "food", "SERVICE": "the staff"}
    out = tmp_path / "m"
    aspectune.train(
        out=out, train=texts, categories=listed, model=a_start, settings=QUICK | {"space.epochs": 3}, progress=False
    )
    schema = saved(out).metadata.schema
    assert (schema.without_examples, schema.phrases) == (("meals",), {"meals": "food", "service": "the staff"})
    about_food = [text for text in sample("test") if categories_of(text) == {"food"}]
    found = [{one["category"] for one in record["opinions"]} for record in aspectune.load(out).predict(about_food)]
    assert sum("meals" in categories for categories in found) > len(found) / 3


def test_a_start_is_not_registered(a_start):
    with pytest.raises(InputError, match="no categories of its own"):
        aspectune.register(a_start, "start")


def test_a_model_without_names_refuses_new_categories(tmp_path):
    settings = QUICK | {"space.category_names": False}
    model = aspectune.train(out=tmp_path / "m", train=sample("dev"), model=SMALLEST, settings=settings, progress=False)
    assert aspectune.load(model.model).predict(["Good."], categories=["Food"])
    with pytest.raises(InputError, match="has not learnt the category 'wifi'"):
        aspectune.load(model.model).predict(["Good."], categories=["food", "wifi"])
    with pytest.raises(InputError, match="Pass a list of names"):
        aspectune.load(model.model).predict(["Good."], categories="wifi")


def test_a_kept_start_is_used_where_its_language_suits(domains, home, cli, tmp_path, monkeypatch, caplog):
    hashes = {"a": sha256(domains / "bar" / "dev.jsonl")}
    monkeypatch.setitem(DATA_SETS, "m-absa", DataSet("Its terms.", "", hashes))
    for number in (1, 2):
        code, out, err = cli(
            "pretrain", *sorted(domains.iterdir()), "--model", SMALLEST, "--set=space.epochs=1", "--json"
        )
        assert (code, json.loads(out)["model"]) == (0, str(home / "starts" / f"start-{number}")), err
    assert [source["terms"] for source in json.loads(out)["sources"]] == ["Its terms.", None]

    code, out, err = cli(
        "train", "--train", SAMPLE / "dev.jsonl", "--set=space.epochs=1", "--out", tmp_path / "m", "--json"
    )
    assert (code, json.loads(out)["params"]["model"]) == (0, str(home / "starts" / "start-2"))
    assert "start-2: your start for this language" in err
    with without_ray():
        settings = QUICK | ONE_AT_A_TIME
        best = aspectune.sweep(out=tmp_path / "s", task="aspects", train=sample("dev"), trials=2, settings=settings)
    assert best["params"]["model"] == str(home / "starts" / "start-2")


def test_a_sweep_from_a_start_behind_a_link_is_resumed(a_start, home, tmp_path):
    (home / "starts").mkdir(parents=True)
    (home / "starts" / "start-1").symlink_to(a_start)
    with without_ray():
        settings = QUICK | ONE_AT_A_TIME | {"baseline": False}
        aspectune.sweep(out=tmp_path / "s", task="aspects", train=sample("dev"), trials=1, settings=settings)
        assert aspectune.open(tmp_path / "s").resume().params.model == str(a_start.resolve())


@pytest.mark.parametrize("texts", ["German", "learnt", "no start"])
@pytest.mark.usefixtures("any_script")
def test_a_start_that_does_not_suit_is_passed_over_and_the_commands_are_named(a_start, home, caplog, texts):
    from aspectune.planning.encoder_choice import with_encoders

    caplog.set_level(logging.INFO, "aspectune")
    if texts != "no start":
        shutil.copytree(a_start, home / "starts" / "start-1")
    documents = sample("train" if texts == "learnt" else "dev")
    if texts == "German":
        documents = [replace(text, text="Der Zug war leider wieder zu spät.") for text in documents]
    spec = load_spec(None, [Override("data.train", "file", "test")])
    spec = with_encoders(spec, lambda name: None, lambda path: type("File", (), {"documents": documents}))
    assert spec.encoder_names[0].startswith("sentence-transformers/")
    assert f"`aspectune fetch m-absa{' --language de' * (texts == 'German')}`, then `aspectune pretrain" in caplog.text


def test_each_file_or_folder_is_a_domain(tmp_path):
    for name in ("a/train.txt", "b/train.txt", "b/dev.txt", "b/README.md", "b/.DS_Store"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert files_by_domain([tmp_path]) == files_by_domain([tmp_path / "a", tmp_path / "b"])
    assert [len(files) for files in files_by_domain([tmp_path]).values()] == [1, 2]
    assert list(files_by_domain([tmp_path / "a/train.txt", tmp_path / "b/train.txt"])) == ["train", "train (2)"]
    (tmp_path / "stray.txt").touch()
    with pytest.raises(InputError, match="both files and folders"):
        files_by_domain([tmp_path])


def test_a_domain_may_have_only_targets_but_not_all_of_them(tmp_path, home):
    terms = [
        replace(text, opinions=[replace(o, category="(term)") for o in text.opinions])
        for text in sample("dev")
        if text.opinions
    ]
    options = {"model": SMALLEST, "settings": QUICK, "progress": False}
    with pytest.raises(InputError, match="Add a domain that has categories"):
        aspectune.pretrain(terms, **options)
    with pytest.raises(InputError, match="memory"):
        aspectune.pretrain(sample("test"), model=SMALLEST, settings={"resources.memory": "100MiB"}, progress=False)
    assert not list(home.glob("starts/*"))
    start = aspectune.pretrain(terms, sample("test"), **options)
    assert len(set(saved(start.model).metadata.schema.domains)) == 1 < len(start.sources)
