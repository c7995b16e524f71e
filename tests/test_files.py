"""Output never overwrites, is never lost, and can be read by whom the umask allows."""

import os

import pytest
from helpers import ROOT

import aspectune
from aspectune import InputError
from aspectune.inference.pipeline import Pipeline
from aspectune.trainables.worker_cache import WorkerCache


def before_each_call(monkeypatch, owner, method, action):
    original = getattr(owner, method)
    monkeypatch.setattr(owner, method, lambda *arguments: (action(), original(*arguments))[1])


def train(folder, out):
    settings = {"space.epochs": 1}
    return aspectune.train(out=out, train=folder / "reviews.csv", model=folder / "encoder", settings=settings)


def test_predict_leaves_a_file_alone_that_appears_while_it_runs(cli, tmp_path, monkeypatch):
    (tmp_path / "in.txt").write_text("Soup\nTea\n")
    before_each_call(monkeypatch, Pipeline, "annotate", lambda: (tmp_path / "out.jsonl").write_text("mine"))
    code, _, said = cli(
        "predict", ROOT / "tests/stored/onnx-1/model", tmp_path / "in.txt", "--out", tmp_path / "out.jsonl"
    )
    assert (code, (tmp_path / "out.jsonl").read_text()) == (2, "mine")
    (aside,) = tmp_path.glob("out-*.jsonl")
    assert (str(aside) in said, len(aside.read_text().splitlines())) == (True, 2)


@pytest.mark.parametrize("is_there", [True, False])
@pytest.mark.usefixtures("any_script")
def test_train_keeps_its_model_beside_a_folder_that_is_filled_meanwhile(stored_auto, tmp_path, monkeypatch, is_there):
    out = tmp_path / "model"

    def fill():
        out.mkdir(exist_ok=True)
        (out / "config.json").write_text("mine")

    if is_there:
        out.mkdir()
    before_each_call(monkeypatch, WorkerCache, "new_network", fill)
    with pytest.raises(InputError, match="never overwritten"):
        train(stored_auto, out)
    (aside,) = tmp_path.glob("model-*")
    assert [(file.name, file.read_text()) for file in out.iterdir()] == [("config.json", "mine")]
    assert aspectune.load(aside).predict(["Soup"])[0]["text"] == "Soup"


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o077, 0o600)])
@pytest.mark.usefixtures("any_script")
def test_weights_get_the_mode_of_any_other_file(stored_auto, tmp_path, umask, mode):
    before = os.umask(umask)
    try:
        train(stored_auto, tmp_path / "model")
    finally:
        os.umask(before)
    assert {file.stat().st_mode & 0o777 for file in (tmp_path / "model").iterdir()} == {mode}
