import pytest
import yaml
from helpers import SAMPLE
from hypothesis import given
from hypothesis import strategies as st

from aspectune import InputError
from aspectune.data.spelling import folded
from aspectune.spaces.categories import read_categories
from aspectune.spaces.overrides import Override
from aspectune.spaces.sweep_file import load_spec, load_specs


def read(tmp_path, content):
    (tmp_path / "c.yaml").write_text(content, encoding="utf-8")
    return read_categories(tmp_path / "c.yaml")


@pytest.mark.parametrize(
    "content",
    [
        "FOOD#QUALITY: how it tastes\nno:\n007:\n",
        "- FOOD#QUALITY: how it tastes\n- no\n- 007\n",
        "\ufeff# ours\r\nFOOD#QUALITY: >\r\n  how it\r\n  tastes\r\nno: ''\r\n007: null\r\n",
    ],
)
def test_names_stay_text_however_they_are_written(tmp_path, content):
    assert read(tmp_path, content) == {"FOOD#QUALITY": "how it tastes", "no": None, "007": None}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "c.yaml: it lists no categories"),
        ("food\nservice\n", "c.yaml:1: it lists no categories"),
        ("food: meals\nFood: dishes\n", "c.yaml:2: the category 'Food' is given twice"),
        ("food:\n  - taste\n", "c.yaml:1: 'food' has"),
        ("- food\n-\n", "c.yaml:2: None is no name"),
        ("food: taste: good\n", "c.yaml:1: not valid YAML"),
    ],
)
def test_a_fault_names_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


WORDS = st.text("abcÄ中#:'\"-&*[ 0", min_size=1, max_size=8).map(lambda text: " ".join(text.split())).filter(bool)


@given(st.lists(st.tuples(WORDS, st.none() | WORDS), min_size=1, unique_by=lambda pair: folded(pair[0])).map(dict))
def test_a_sweep_keeps_its_categories_without_their_file(tmp_path_factory, categories):
    folder = tmp_path_factory.mktemp("categories")
    (folder / "c.yaml").write_text(yaml.safe_dump(categories), encoding="utf-8")
    (folder / "given.yaml").write_text("data: {train: train.csv, categories: c.yaml}")
    (folder / "frozen.yaml").write_text(load_spec(folder / "given.yaml").to_yaml(), encoding="utf-8")
    (folder / "c.yaml").unlink()
    assert load_spec(folder / "frozen.yaml").data.categories == categories


def test_only_tasks_that_read_names_take_them():
    def specs(*tasks):
        given = {"task": list(tasks), "data.categories": ["food"]}
        return load_specs(SAMPLE / "demo.yaml", [Override(key, value, "test") for key, value in given.items()])

    assert [bool(spec.data.categories) for spec in specs("opinions", "pair-aspect", "aspects")] == [True, True, False]
    with pytest.raises(InputError, match="does not read the names"):
        specs("aspects")
