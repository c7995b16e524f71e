import json
import shutil

import pytest
import torch
from helpers import ROOT, TINY, epochs_of, sample, saved, worker_cache
from safetensors.torch import load_file, save_file

import aspectune
from aspectune import InputError
from aspectune.models.config import Config
from aspectune.models.encoder import resolve


@pytest.fixture(scope="module")
def model(tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    epochs_of(worker_cache(tiny, "targets"), Config(model=TINY, learning_rate=1e-3, batch_size=8, crf=True), out)
    return out


def test_every_text_gets_a_record_in_order(model):
    texts = ["😊 The pasta was wonderful.", "", " ", "soup " * 5000, "cut \ud83d"]
    predictor = aspectune.load(model)
    records = predictor.predict(texts)
    assert [record["text"] for record in records[:4]] == texts[:4]
    assert [texts[0][o["start"] : o["end"]] for o in records[0]["opinions"]] == ["pasta"]
    assert records[1] == {"id": 2, "text": "", "opinions": []}
    assert predictor.predict([""]) == [{"id": 1, "text": "", "opinions": []}]
    for wrong in ("one text", [None]):
        with pytest.raises(InputError):
            predictor.predict(wrong)


def test_a_saved_model_holds_only_json_and_safetensors(model):
    assert {path.suffix for path in model.iterdir()} == {".json", ".safetensors"}


@pytest.mark.parametrize("name", ["model.safetensors", "head.safetensors", "tokenizer.json", "aspectune.json"])
@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_text("{")])
def test_a_damaged_model_is_refused(model, tmp_path, name, damage):
    damage(shutil.copytree(model, tmp_path / "copy") / name)
    with pytest.raises(InputError, match="copy"):
        aspectune.load(tmp_path / "copy")


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "aspectune.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        aspectune.load(tmp_path)


@pytest.mark.parametrize(("missing", "message"), [("model.safetensors", "no weights"), ("tokenizer.json", "tokenizer")])
def test_an_incomplete_encoder_folder_is_refused(model, tmp_path, missing, message):
    (shutil.copytree(model, tmp_path / "copy") / missing).unlink()
    with pytest.raises(InputError, match=message):
        resolve(str(tmp_path / "copy"))


def test_weights_that_do_not_match_the_config_are_refused(model, tmp_path):
    path = shutil.copytree(model, tmp_path / "copy") / "model.safetensors"
    save_file({f"module.{name}": weight.clone() for name, weight in load_file(path).items()}, path)
    with pytest.raises(InputError, match="are not in its file"):
        resolve(str(path.parent))
    path.write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match="cannot be found or loaded"):
        resolve(str(path.parent))


def test_loading_a_model_runs_no_code_from_it(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "copy")
    (copy / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((copy / "config.json").read_text())
    custom = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}}
    (copy / "config.json").write_text(json.dumps(config | custom))
    for load in (aspectune.load, resolve):
        with pytest.raises(InputError):
            load(str(copy))
    assert not (tmp_path / "ran").exists()


def test_under_autocast_each_category_is_answered_by_its_own_network():
    model = saved(ROOT / "tests/stored/format-1-kinds/models/per-aspect")
    exact = model.outputs(sample("test"), model.metadata.schema)
    with torch.autocast("cpu", torch.bfloat16):  # as a run of `finish` answers its fold
        rounded = model.outputs(sample("test"), model.metadata.schema)
    assert (
        max(abs(own.probabilities - other.probabilities).max() for own, other in zip(exact, rounded, strict=True))
        < 0.05
    )
