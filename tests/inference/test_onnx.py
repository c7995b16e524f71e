"""Models in the ONNX form, against their originals."""

import copy
import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from helpers import FAST_FAMILIES, ROOT, SAMPLE, SMALLEST, TINY, epochs_of, random_encoder, sample, saved, worker_cache
from hypothesis import given
from hypothesis import strategies as st

import aspectune
from aspectune import Document, InputError
from aspectune.inference import pipeline
from aspectune.inference.onnx import conversion, graph, quantising
from aspectune.inference.predictor import Predictor
from aspectune.inference.stored_outputs import pack_outputs
from aspectune.inference.wheel import FOR_ONNX
from aspectune.models.config import Config
from aspectune.models.encoder import resolve
from aspectune.models.tokens import tokenize
from aspectune.tasks import BUILT_IN_TASKS
from aspectune.tasks.values import Example

STORED = ROOT / "tests" / "stored" / "format-1-kinds" / "models"
LONG = " ".join(document.text for document in sample("test")[:12])
TEXTS = ["", "Größe 😊 [SEP] \u200b", LONG, *(document.text for document in sample("test")[:20])]


@pytest.fixture(scope="module")
def original(tmp_path_factory, tiny):
    out = tmp_path_factory.mktemp("original")
    config = Config(model=TINY, learning_rate=1e-3, head_learning_rate=1e-2, batch_size=8, max_length=32, crf=True)
    epochs_of(worker_cache(tiny, "opinions"), config, out)
    return out


@pytest.fixture(scope="module")
def traced_once(original):
    """Tracing takes seconds, and its result is the same for each export of `original`."""
    return cache(lambda trace=graph.trace: trace(saved(original).engine.network))


@pytest.fixture(scope="module")
def exported(original, traced_once, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graph, "trace", lambda *_, **__: traced_once())
        patch.setattr(conversion, "_MOST_LOSS", 0.03)  # one opinion in this small dev set
        return aspectune.export(original, tmp_path_factory.mktemp("onnx"), format="onnx", dev=SAMPLE / "dev.jsonl")


@pytest.fixture
def exact(monkeypatch):
    monkeypatch.setattr(conversion, "PRECISIONS", ("fp32",))


def assert_same_outputs(first, second):
    documents = [Document(number, text, opinions=sample("dev")[0].opinions) for number, text in enumerate(TEXTS)]
    for own, other in zip(aspectune.load(first).stages, aspectune.load(second).stages, strict=True):
        outputs = (model.outputs(documents, model.metadata.schema) for model in (own, other))
        for left, right in zip(*outputs, strict=True):
            assert list(left.tags) == list(right.tags)
            np.testing.assert_allclose(left.probabilities, right.probabilities, atol=1e-4)
            for name in left.auxiliary.keys() | right.auxiliary.keys():
                np.testing.assert_allclose(left.auxiliary[name], right.auxiliary[name], atol=1e-4)


def test_in_full_precision_it_gives_the_same_with_windows_and_a_crf(
    original, traced_once, exact, tmp_path, monkeypatch
):
    monkeypatch.setattr(graph, "trace", lambda *_, **__: traced_once())
    assert_same_outputs(original, aspectune.export(original, tmp_path / "out", format="onnx").model)


def test_int8_is_a_quarter_of_the_size_and_the_card_states_its_score(original, exported):
    (made,), card = exported.onnx, (exported.model / "README.md").read_text()
    assert (made.precision, made.size < 0.3 * (original / "model.safetensors").stat().st_size) == ("int8", True)
    assert made.original_f1 == saved(original).metadata.dev["f1"] > 0.2
    assert made.attempts[0].f1 == aspectune.evaluate(exported.model, SAMPLE / "dev.jsonl")["f1"]
    assert f"its f1 is {made.attempts[0].f1:.4f}, against the original's {made.original_f1:.4f}" in card
    assert sys.prefix.encode() not in (exported.model / "model.onnx").read_bytes()


@pytest.mark.parametrize("cores", [1, 2])
def test_an_answer_does_not_depend_on_the_texts_beside_it(exported, cores):
    model, documents = Predictor(exported.model, cores=cores), [*sample("test"), Document(0, LONG), Document(0, "")]
    alone = [output for document in documents for output in model.outputs([document], model.metadata.schema)]
    assert pack_outputs(alone) == pack_outputs(model.outputs(documents, model.metadata.schema))


def test_chunks_that_are_labelled_at_once_keep_their_order(exported, monkeypatch):
    one, two = (pipeline.Pipeline([Predictor(exported.model, cores=cores)]) for cores in (1, 2))
    expected = one.predict(TEXTS * 8)
    monkeypatch.setattr(pipeline, "DOCUMENTS_AT_ONCE", 17)
    assert two.predict(TEXTS * 8) == expected


@pytest.mark.parametrize("dev", [SAMPLE / "dev.jsonl", None], ids=["on dev", "without dev"])
def test_where_int8_loses_it_keeps_more_precision_and_says_so(original, traced_once, tmp_path, monkeypatch, cli, dev):
    monkeypatch.setattr(graph, "trace", lambda *_, **__: traced_once())
    save_graph = quantising.save_graph

    def ruining_int8(model, precision, file):
        with monkeypatch.context() as patch:
            if precision == "int8":
                patch.setattr(quantising, "_LARGEST_INT8", 0.6)  # which leaves next to no weight
            save_graph(model, "int8 weights" if precision == "int8" else precision, file)

    monkeypatch.setattr(quantising, "save_graph", ruining_int8)
    code, said, _ = cli(
        "export", original, "--format=onnx", "--out", tmp_path / "out", *(["--dev", dev] if dev else [])
    )
    assert (code, "is in int8," in said, "It keeps more precision because int8" in said) == (0, False, True)


@given(st.text(), st.sampled_from([None, ["food", "x " * 40]]), st.booleans())
def test_the_light_tokenizer_gives_the_same_rows(exported, tokenizer, text, phrases, in_windows):
    example = Example(text, phrases=phrases)
    if in_windows and text:
        example = replace(example, words=[(0, len(text))], phrases=None)
    rows = [
        [(row.ids.tolist(), row.words.tolist(), row.second_segment, row.continues) for row in own]
        for own, *_ in (tokenize(each, [example], 12) for each in (tokenizer, light_tokenizer(exported.model)))
    ]
    assert rows[0] == rows[1]


@cache
def light_tokenizer(folder):
    return saved(folder).engine.tokenizer


def test_the_wheel_predicts_with_only_the_libraries_that_it_asks_for(exported, tmp_path):
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-deps", "--no-index"]
    subprocess.run([*pip, exported.wheel], check=True)
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    for name in {file.parts[0] for library in FOR_ONNX for file in metadata.files(library)} - {".."}:
        (packages / name).symlink_to(Path(sysconfig.get_path("purelib"), name))
    (tmp_path / "in.csv").write_text("no;Antwort\n1;The soup was delicious.\n")

    def run(*args):
        return subprocess.run([python.with_name("aspectune"), *args], capture_output=True, text=True, cwd=tmp_path)

    result = run("predict", exported.model, "in.csv", "--column=text=Antwort", "--delimiter=;")
    (expected,) = aspectune.load(exported.model).predict(["The soup was delicious."])
    assert json.loads(result.stdout) == expected | {"no": "1", "Antwort": "The soup was delicious."}
    refused = run("check", "in.csv")
    assert (refused.returncode, "is not installed" in refused.stderr) == (1, True)


@pytest.mark.parametrize("name", ["model.onnx", "onnx.json", "tokenizer.json"])
def test_a_damaged_export_is_named(exported, tmp_path, name):
    damaged = shutil.copytree(exported.model, tmp_path / "copy")
    (damaged / name).write_bytes((damaged / name).read_bytes()[:50])
    with pytest.raises(InputError, match="damaged"):
        aspectune.load(damaged)


def test_what_has_no_such_form_is_refused(exported, cli, tmp_path):
    for model, format, message in [
        (STORED / "per-aspect", "onnx", "no ONNX form"),
        (exported.model, "torch", "no other form"),
        (exported.model, "tflite", "Write torch or onnx"),
    ]:
        code, _, said = cli("export", model, "--format", format, "--out", tmp_path / "out")
        assert (code, message in said, (tmp_path / "out").exists()) == (2, True, False)


def test_weights_that_are_too_large_for_the_graphs_file_lie_beside_it(
    original, traced_once, exact, tmp_path, monkeypatch
):
    monkeypatch.setattr(graph, "trace", lambda *_, **__: copy.deepcopy(traced_once()))
    monkeypatch.setattr(quantising, "_MOST_BYTES_IN_ONE_FILE", 10**6, raising=False)
    moved = aspectune.export(original, tmp_path / "out", format="onnx").model.rename(tmp_path / "moved")
    assert (moved / "model.onnx").stat().st_size < 10**6
    assert_same_outputs(original, moved)


def test_texts_that_the_model_has_learnt_give_no_score(cli, stored_auto, tmp_path):
    stored = stored_auto
    (stored / "sweep/models/final-1/trained_texts.json").rename(tmp_path / "hashes")
    code, said, _ = cli("export", stored / "sweep", "--format=onnx", "--out", tmp_path / "a")
    assert (code, "f1" in said, "The model has learnt those" in said) == (0, False, True)
    assert "| the original | - |" in (tmp_path / "a" / "README.md").read_text()
    (tmp_path / "hashes").rename(stored / "sweep/models/final-1/trained_texts.json")
    (made,) = aspectune.export(stored / "sweep", tmp_path / "b", format="onnx", dev=stored / "reviews.csv").onnx
    assert (made.original_f1, made.attempts[0].f1) == (None, None)


def test_the_runtimes_telemetry_is_off_before_it_is_imported():
    program = f"""
import os, sys, aspectune
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def note(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(note)
aspectune.load({str(ROOT / "tests/stored/onnx-1/model")!r})
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "1\n"


def test_a_chain_is_one_folder(exact, tmp_path):
    first, second = STORED / "pair-aspect", STORED / "pair-polarity"
    chain = aspectune.export(first, tmp_path / "torch", then=[second]).model
    assert aspectune.load(chain).predict(TEXTS) == aspectune.load(first, second).predict(TEXTS)
    assert_same_outputs(chain, aspectune.export(chain, format="onnx").model)


@pytest.mark.parametrize("task", sorted(BUILT_IN_TASKS.keys() - {"per-aspect"}))
def test_every_task(task, exact, tmp_path):
    (tmp_path / "model").mkdir()
    config = Config(model=str(SMALLEST), epochs=1, max_length=32, pooling="mean")
    epochs_of(worker_cache(resolve(config.model), task), config, tmp_path / "model")
    assert_same_outputs(tmp_path / "model", aspectune.export(tmp_path / "model", format="onnx").model)


@pytest.mark.parametrize(
    "family", ["distilbert", "roberta", "xlm-roberta", "mpnet", "electra", "modernbert", "deberta-v2", "albert", "gpt2"]
)
def test_every_usual_family(family, tokenizer, exact, tmp_path):
    settings = FAST_FAMILIES.get("deberta-v3" if family == "deberta-v2" else family, (family, {}))[1]
    encoder, model = random_encoder(tmp_path / "encoder", tokenizer, family, **settings), tmp_path / "model"
    model.mkdir()
    epochs_of(worker_cache(encoder, "aspects"), Config(model=encoder.name, epochs=1, max_length=64), model)
    assert_same_outputs(model, aspectune.export(model, format="onnx").model)
