"""Requests to a model as MLflow's server passes them on."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT

import aspectune
from aspectune.search.tracking.client import connect

MODELS = ROOT / "tests" / "stored" / "format-1-kinds" / "models"
SOUP = "The soup was cold."


def downloaded(task):
    import mlflow

    registered = aspectune.register(MODELS / task, f"served {task}")
    version = connect(registered.tracking_uri, "aspectune")[0].get_model_version(registered.name, registered.version)
    return Path(mlflow.artifacts.download_artifacts(version.source))


def ask(task, body):
    import mlflow
    from mlflow.pyfunc import scoring_server

    model = mlflow.pyfunc.load_model(str(downloaded(task)))
    reply = scoring_server.invocations(json.dumps(body), "application/json", model, model.metadata.get_input_schema())
    return json.loads(reply.response)["predictions"]


@pytest.mark.parametrize(
    ("body", "texts"),
    [
        ({"inputs": [SOUP, None]}, [SOUP, ""]),
        ({"inputs": [None]}, [""]),
        ({"dataframe_records": [{"text": SOUP}, {"text": None}, {}]}, [SOUP, "", ""]),
        ({"inputs": []}, []),
        ({"dataframe_records": []}, []),
    ],
    ids=str,
)
def test_a_null_text_or_none_at_all(body, texts):
    assert ask("aspects", body) == aspectune.load(MODELS / "aspects").predict(texts)


@pytest.mark.parametrize("task", ["pair-aspect", "pair-polarity"])
def test_aspects_in_some_rows_only(task):
    rows = [{"text": SOUP, "aspects": ["food"]}, {"text": SOUP}, {"text": SOUP, "aspects": []}]
    asked, *others = ask(task, {"dataframe_records": rows})
    model = aspectune.load(MODELS / task)
    unasked = [] if task == "pair-polarity" else model.predict([SOUP])[0]["opinions"]
    assert (asked, [record["opinions"] for record in others]) == (model.predict([SOUP], ["food"])[0], [unasked] * 2)


def test_pip_finds_the_wheel_from_another_folder_as_in_a_docker_build(tmp_path):
    requirements = downloaded("aspects") / "requirements.txt"
    ours = [line for line in requirements.read_text().splitlines() if "aspectune" in line or line.startswith("-")]
    requirements.with_name("ours.txt").write_text("\n".join(ours))
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "site"]
    subprocess.run([*pip, "-r", requirements.with_name("ours.txt")], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "site" / "aspectune" / "serving.py").is_file()
