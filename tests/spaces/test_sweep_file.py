from dataclasses import replace
from pathlib import Path

import pytest
from helpers import ROOT, SAMPLE
from hypothesis import given
from hypothesis import strategies as st

from aspectune import InputError
from aspectune.data.prepare import Preparation
from aspectune.spaces import defaults
from aspectune.spaces.dimensions import Choice, Range
from aspectune.spaces.overrides import shortcuts
from aspectune.spaces.sweep_file import load_spec, load_specs
from aspectune.spaces.yaml_entries import parse_assignment
from aspectune.tasks import BUILT_IN_TASKS

MINIMAL = "task: aspects\ndata: {train: train.xml}\nspace:\n  model: some/encoder\n"


def load(tmp_path, content, *overrides):
    (tmp_path / "sweep.yaml").write_text(content)
    return load_spec(tmp_path / "sweep.yaml", overrides)


def test_values_choices_and_ranges(tmp_path):
    space = "  learning_rate: {low: 2e-5, high: 2e-4, log: true}\n  epochs: [2, 3]\n  threshold: [fit, 0.5]\n"
    spec = load(tmp_path, MINIMAL + space + "budget: {time: 90 min}")
    assert spec.space == {
        "model": Choice(("some/encoder",)),
        "learning_rate": Range(2e-5, 2e-4, log=True),
        "epochs": Choice((2, 3)),
        "threshold": Choice(("fit", 0.5)),
    }
    assert (spec.data.train, spec.budget.time, spec.budget.most_trials) == ((tmp_path / "train.xml",), 5400, None)
    assert load(tmp_path, spec.to_yaml()) == spec


def test_flags_win_and_their_paths_start_where_the_user_stands(tmp_path):
    flags = shortcuts("--", trials="3", test=["t.xml"], model=["a", "b"])
    spec = load(tmp_path, MINIMAL + "budget: {trials: 9}", *flags, parse_assignment("space.epochs=[1, 2]"))
    assert (spec.budget.trials, spec.data.test, spec.encoder_names) == (3, {"test": Path("t.xml")}, ("a", "b"))
    assert spec.space["epochs"] == Choice((1, 2))


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("  learning_rat: 1e-5", "sweep.yaml:5: unknown key 'space.learning_rat'. Did you mean 'learning_rate'?"),
        ("budgett: {}", "Did you mean 'budget'?"),
        ("  epochs: 2.5", "space.epochs is '2.5'. Write a whole number from 1 up"),
        ("  epochs: []", "empty list"),
        ("  epochs:", "space.epochs is empty"),
        ("  learning_rate: .nan", "Write a number above 0"),
        ("  learning_rate: {low: 1e-3, high: 1e-4}", "Swap them"),
        ("  warmup: {low: 0, high: 0.1, log: true}", "cannot start at 0"),
        ("  pooling: {low: cls, high: mean}", "a range needs the numbers"),
        ("  crf: true", "no effect on the task 'aspects', only on opinions, targets"),
        ("task: targets", "sweep.yaml:5: the key 'task' is given twice"),
        ("budget: {time: 90}", "a duration with its unit"),
        ("budget: 20", "Write `key: value` for trials, time"),
        ("seed: &a 1\nkeep: *a", "aliases are not read"),
        ("seed: " + "[" * 99, "nested over 32 deep"),
        ("search: {objective: recall}", "Write f1 or f1_macro"),
        ("seed: [1", "not valid YAML"),
    ],
)
def test_mistakes_name_the_place_and_the_fix(tmp_path, extra, message):
    with pytest.raises(InputError) as error:
        load(tmp_path, MINIMAL + extra)
    assert message in str(error.value)


@given(st.text('ab:{}[],- \n1e.*&!"', max_size=30))
def test_any_assignment_gives_a_spec_or_a_clear_error(value):
    for key in ("space.epochs", "space", "data.test", "budget.time"):
        try:
            assert load_spec(SAMPLE / "demo.yaml", [parse_assignment(f"{key}={value}")]).task == "opinions"
        except InputError as error:
            assert "--set" in str(error) or "demo.yaml" in str(error)


@pytest.mark.parametrize("path", sorted((ROOT / "examples").rglob("*.yaml")), ids=lambda path: path.name)
def test_examples_are_valid(path):
    assert all(spec.task in BUILT_IN_TASKS for spec in load_specs(path))


def test_each_of_several_tasks_takes_what_applies_to_it(tmp_path):
    data = "data: {train: t.xml, level: text, drop: [A, 'B:neutral'], only_with_spans: yes, "
    data += "phrases: {'A#B': the a}, columns: {text: T, id: []}, delimiter: tab}"
    (tmp_path / "s.yaml").write_text(
        f"task: [targets, pair-aspect]\n{data}\nspace: {{model: m, crf: on, undersample: 2}}"
    )
    targets, pairs = load_specs(tmp_path / "s.yaml")
    assert (list(targets.space), list(pairs.space)) == (["model", "crf"], ["model", "undersample"])
    assert (targets.data.phrases, pairs.data.phrases) == ({}, {"A#B": "the a"})
    assert pairs.data.preparation == Preparation("text", ("A", "B:neutral"), True)
    assert load(tmp_path, pairs.to_yaml()) == pairs
    with pytest.raises(InputError, match="Choose it with --task"):
        load_spec(tmp_path / "s.yaml")


def test_the_default_space_follows_the_encoders_size(tiny):
    def rates(size):
        return defaults.full_space(
            BUILT_IN_TASKS["aspects"], replace(tiny, body_parameters=size), Choice((128,)), {}, lambda _: 5000
        )

    assert rates(tiny.body_parameters)["learning_rate"].low > rates(85e6)["learning_rate"].high
    assert 5e-5 in rates(85e6)["learning_rate"]


def test_default_lengths_are_those_that_differ_on_the_data(tiny):
    assert defaults.default_lengths([tiny], 90).values == (512,)
    assert defaults.default_lengths([tiny, replace(tiny, max_length=256)], 400).values == (256, 128)
