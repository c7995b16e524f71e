"""What users do with a real sweep's winner: confirm, export, register, serve and report."""

import json
import os
import shutil
import socket
import sys
import urllib.request
from contextlib import closing, suppress
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import psutil
import pytest
from helpers import ROOT, SAMPLE, play, sample
from processes import check_record, json_of, wait_for

import aspectune
from aspectune.search.state import attributes
from aspectune.search.tracking.client import connect
from aspectune.search.tracking.pyfunc import _signature
from aspectune.search.tracking.uri import chosen_uri

TEXTS = ["The soup was delicious.", "Rude waiter."]


def test_confirm_on_real_workers(sweep, tmp_path):
    path = shutil.copytree(sweep.path, tmp_path / "copy")
    best = json_of("confirm", path, "--top=1", "--seeds=2", "--set=resources.parallel=1")
    (winner, baseline), gain = best["confirmed"], best["comparisons"]["baseline"]
    assert (winner["trial"], baseline["trial"]) == (sweep.best["trial"], 0)
    assert len({*winner["scores"], winner["search"]}) > 1
    assert best["dev"]["f1"] == max(winner["scores"]) == aspectune.load(path).stages[0].metadata.dev["f1"]
    assert (gain["documents"][0] > 0, len(gain["seeds"]), best["test"].keys()) == (True, 2, {"test"})
    assert check_record(path).info.status == "FINISHED"


def test_the_export_stands_alone(sweep, cli, tmp_path):
    assert cli("export", sweep.path, "--out", tmp_path / "model")[0] == 0
    assert aspectune.load(tmp_path / "model").predict(TEXTS) == aspectune.load(sweep.path).predict(TEXTS)
    card = (tmp_path / "model" / "README.md").read_text()
    assert f"| test | {sweep.best['test']['test']['f1']:.4f} |" in card
    assert str(sweep.cwd) not in card
    assert cli("export", sweep.path, "--out", tmp_path / "model")[0] == 2


def test_another_trial_is_exported_as_what_it_is(sweep, cli, tmp_path):
    assert cli("export", sweep.path, "--trial=0", "--out", tmp_path / "model")[0] == 0
    assert aspectune.load(tmp_path / "model").stages[0].metadata.dev == sweep.best["baseline"]["dev"]
    assert "of trial 0, one of 4, and not the best" in (tmp_path / "model" / "README.md").read_text()
    code, _, said = cli("export", sweep.path, "--trial=9")
    assert (code, "It has kept those of: 0, " in said) == (2, True)


def test_a_registered_chain_answers_about_aspects_and_asks_no_index_for_us(monkeypatch):
    import mlflow

    models = ROOT / "tests" / "stored" / "format-1-kinds" / "models"
    chain = [models / "pair-aspect", models / "pair-polarity"]
    registered = aspectune.register(chain[0], "a chain", then=chain[1:])
    monkeypatch.setenv("MLFLOW_TRACKING_URI", registered.tracking_uri)
    table = pd.DataFrame({"text": TEXTS[:1], "aspects": [["food", "rooms"]]})
    assert mlflow.pyfunc.load_model(registered.uri).predict(table) == aspectune.load(*chain).predict(
        TEXTS[:1], ["food", "rooms"]
    )
    folder = Path(mlflow.artifacts.download_artifacts(registered.uri))
    (ours,) = [line for line in (folder / "requirements.txt").read_text().splitlines() if "aspectune" in line]
    version = ours.removeprefix("aspectune[torch]==")
    assert ("+" in version, (folder / f"aspectune-{version}-py3-none-any.whl").is_file()) == (True, True)
    assert (folder / "stage-2" / "aspectune.json").is_file()


@pytest.mark.parametrize("model", sorted((ROOT / "tests/stored").glob("format-1-kinds/models/*")), ids=lambda m: m.name)
def test_the_signature_lists_just_what_the_model_gives(model):
    pipeline = aspectune.load(model)
    with_low_threshold = replace(pipeline.stages[0].metadata.schema, threshold=0.0)
    pipeline.stages[0].metadata = replace(pipeline.stages[0].metadata, schema=with_low_threshold)
    records = pipeline.predict([text.text for text in sample("train")[:40]], ["food"] if pipeline.needs_aspects else ())
    outputs = {column["name"]: column for column in _signature(model).outputs.to_dict()}
    assert outputs.keys() == {key for record in records for key in record}
    in_opinions = {key for record in records for opinion in record.get("opinions", ()) for key in opinion}
    assert not in_opinions or in_opinions == outputs["opinions"]["items"]["properties"].keys()


@pytest.mark.parametrize("alias", ["not allowed", "latest", "V2", ""])
def test_a_bad_alias_leaves_no_version(cli, alias):
    code, _, said = cli("register", ROOT / "tests/stored/onnx-1/model", "bad alias", f"--alias={alias}")
    assert (code, "alias" in said) == (2, True)
    assert not connect(chosen_uri(), "aspectune")[0].search_model_versions("name = 'bad alias'")


def test_neither_texts_nor_their_hashes_leave_the_users_folders(cli, stored_auto, tmp_path, monkeypatch):
    monkeypatch.setenv("ASPECTUNE_HOME", str(tmp_path / "home"))
    path = stored_auto / "sweep"
    for command in (["report"], ["register", "private"], ["export", "--out", tmp_path / "export"]):
        assert cli(command[0], path, *command[1:])[0] == 0
    texts = json.loads((path.parent / "answers.json").read_text())["dev_texts"]
    secrets = [*texts, *json.loads((path / "models/final-1/trained_texts.json").read_text())]
    sent = [file for folder in ("home", "export") for file in (tmp_path / folder).rglob("*") if file.is_file()]
    assert {"report.html", "model.safetensors"} <= {file.name for file in sent}
    assert [file.name for file in sent if any(secret.encode() in file.read_bytes() for secret in secrets)] == []
    (copy,) = (file for file in sent if file.name == "report.html")
    assert [any(text in Page(page).text for text in texts) for page in (path / "report.html", copy)] == [True, False]


def test_a_registered_model_loads_and_answers_over_http(sweep, cli, monkeypatch):
    import mlflow

    registered = [json.loads(cli("register", sweep.path, "reviews", "--json")[1]) for _ in range(2)]
    assert [(found["uri"], found["version"]) for found in registered] == [("models:/reviews@champion", 1)] * 2
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sweep.status["tracking_uri"])
    expected = aspectune.load(sweep.path).predict(TEXTS)
    assert mlflow.pyfunc.load_model(f"runs:/{sweep.status['run_id']}/model").predict(TEXTS) == expected
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        port = free.getsockname()[1]
    command = ["mlflow", "models", "serve", "-m", registered[0]["uri"], "--env-manager", "local", "--port", str(port)]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    server = psutil.Popen([sys.executable, "-m", *command], env={**os.environ, "PATH": path})

    def ask(body):
        assert server.poll() is None
        address, headers = f"http://127.0.0.1:{port}/invocations", {"Content-Type": "application/json"}
        with (
            suppress(OSError),
            urllib.request.urlopen(urllib.request.Request(address, json.dumps(body).encode(), headers)) as reply,
        ):
            return json.load(reply)["predictions"]

    try:
        assert wait_for(lambda: ask({"inputs": TEXTS})) == expected
        rows = [{"text": text, "stars": 1} for text in TEXTS]
        for body in ({"dataframe_records": rows}, {"inputs": rows}, {"inputs": {"text": TEXTS}}):
            assert ask(body) == expected
        assert ask({"inputs": TEXTS[0]}) == ask({"inputs": {"text": TEXTS[0]}}) == expected[:1]
        assert [record["text"] for record in ask({"inputs": ["007", None]})] == ["007", ""]
    finally:
        for process in (*server.children(recursive=True), server):
            process.kill()
        server.wait()


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_one_offline_page_on_the_parent_run(sweep, cli):
    assert cli("report", sweep.path)[0] == 0
    page = Page(sweep.path / "report.html")
    assert f"{sweep.best['dev']['f1']:.4f}" in page.text
    assert any(json.loads(line)["text"] in page.text for line in (SAMPLE / "dev.jsonl").read_text().splitlines())
    assert {link[:5] for link in page.links} == {"data:"}
    artifacts = connect(sweep.status["tracking_uri"], "aspectune")[0].list_artifacts(sweep.status["run_id"])
    assert "report.html" in {artifact.path for artifact in artifacts}
    assert cli("report", sweep.path, "--out", sweep.path / "sweep.yaml")[0] == 2


@pytest.mark.parametrize("text", ["<script>alert(1)</script>", "a | b\n# [x](y) $z$"])
def test_labels_and_reviews_stay_text(start, cli, tmp_path, text):
    driver = start()
    play(driver, driver.next_trial(), [0.5], {text: {"f1": 1.0, "precision": 1.0, "recall": 1.0, "support": 1}})
    error = {"confidence": 0.9, "location": text, "text": text, "gold": [text], "predicted": []}
    driver.study.write(attributes.mistakes(driver.folder.models.of(driver.trials[0])), [attributes.Mistake(**error)])
    assert (cli("report", driver.folder.path)[0], cli("export", driver.folder.path)[0]) == (0, 0)
    page, card = Page(driver.folder.path / "report.html"), (tmp_path / "sweep-model" / "README.md").read_text()
    assert (page.text.count(text), "script" in page.tags) == (4, False)
    assert not any(part in card for part in ("<script", "a | b", "[x]"))
