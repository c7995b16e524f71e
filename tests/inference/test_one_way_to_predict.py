"""The command and `predict` check and warn alike, and a loaded model travels."""

import gc
import logging
import pickle
import shutil

import pytest
from helpers import ROOT, sample

import aspectune
from aspectune import Document, InputError, Opinion

STORED = ROOT / "tests" / "stored"
MODELS = STORED / "format-1-kinds" / "models"
TEXTS = [document.text for document in sample("test")[:8]]


def test_both_refuse_texts_without_aspects_in_the_same_words(cli, tmp_path):
    (tmp_path / "new.txt").write_text(TEXTS[0])
    with pytest.raises(InputError, match="names no aspects") as refusal:
        aspectune.load(MODELS / "pair-polarity").predict(TEXTS)
    code, _, said = cli("predict", MODELS / "pair-polarity", tmp_path / "new.txt")
    assert (code, str(refusal.value).removeprefix("texts") in said) == (2, True)


def test_python_is_told_of_new_categories_and_of_the_columns_that_were_read(caplog):
    model = aspectune.load(MODELS / "pair-aspect")
    with caplog.at_level(logging.INFO, "aspectune"):
        model.predict([Document(1, TEXTS[0], opinions=(Opinion("parking"),))])
        model.predict({"shop": ["A"], "review": [TEXTS[0]]})
    assert "texts: 1 of the 1 categories are new to the model" in caplog.text
    assert "text: 'review'" in caplog.text


@pytest.mark.parametrize(
    "stored", [MODELS / "per-aspect", *(STORED / "format-3-auto" / name for name in ("sweep", "onnx", "chain"))]
)
def test_a_pickled_model_answers_alike_without_its_folder(tmp_path, stored):
    model = aspectune.load(shutil.copytree(stored, tmp_path / "model"))
    expected, pickled = model.predict(TEXTS), pickle.dumps(model)
    shutil.rmtree(tmp_path / "model")
    copy = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert copy.predict(TEXTS) == expected
    assert b"trained_texts" not in pickled

    folder = copy.stages[0].folder
    del copy
    gc.collect()
    assert not folder.exists()


def test_a_model_whose_folder_now_holds_another_is_not_pickled(tmp_path):
    model = aspectune.load(shutil.copytree(MODELS / "aspects", tmp_path / "model"))
    shutil.rmtree(tmp_path / "model")
    shutil.copytree(MODELS / "polarity", tmp_path / "model")
    with pytest.raises(InputError, match="has changed since"):
        pickle.dumps(model)
