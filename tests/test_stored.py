"""What users stored with a released format must open in every later release. Never regenerate these files.

Each was written in /tmp/example, together with what that release answered."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from helpers import ROOT, best_of, saved, status_of
from in_process import without_ray
from processes import check_record

import aspectune
from aspectune.data.formats.jsonl import to_record
from aspectune.data.read_options import ReadOptions
from aspectune.search import reopening
from aspectune.search.finishing.held_out import held_out
from aspectune.search.finishing.runs import PlannedRuns
from aspectune.search.reopening import same_inputs
from aspectune.search.state import attributes
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.search.state.migrate.old_reading import read_as_then

STORED = ROOT / "tests" / "stored"
OF_THE_OCCASION = ["run_id", "tracking_uri", "host", "seconds", "peak_memory"]  # they differ between equal sweeps
MODELS = sorted(path.name for path in (STORED / "format-1-kinds" / "models").iterdir())


@pytest.fixture
def kinds(tmp_path):
    return shutil.copytree(STORED / "format-1-kinds", tmp_path / "stored")


def answers(name):
    return json.loads((STORED / "format-1-kinds" / "answers" / f"{name}.json").read_text())


def assert_says(found, expected, ignored=()):
    """All that was answered then is answered now. Keys may have been added, and numbers vary with the CPU."""
    if isinstance(expected, dict):
        for key in expected.keys() - set(ignored):
            assert_says(found[key], expected[key], ignored)
    elif isinstance(expected, list):
        for new, old in zip(found, expected, strict=True):
            assert_says(new, old, ignored)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, abs=1e-3)
    elif isinstance(expected, str) and expected.startswith("/tmp/example/sweeps/"):
        assert found.endswith(expected.removeprefix("/tmp/example"))
    else:
        assert found == expected


def assert_model_says(cli, model, gold, expected):
    assert_says([json.loads(line) for line in cli("predict", model, gold)[1].splitlines()], expected["predict"])
    assert_says(json.loads(cli("evaluate", model, gold, "--json")[1])[str(gold)], expected["evaluate"])


def resumed(path, **options):
    """Resume a sweep, and return the documents that its trials get."""
    with without_ray():
        aspectune.open(path).resume(progress=False, **options)
    folder = SweepFolder(path)
    assert folder.manifest.format == 4
    return reopening.same_inputs(folder, folder.spec).data


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-3"])
def test_a_sweep_of_each_format_opens_and_resumes_on_its_own_dev_set(tmp_path, name):
    stored = shutil.copytree(STORED / name, tmp_path / "stored")
    best, expected = best_of(stored / "sweep"), json.loads((stored / "best.json").read_text())
    assert all(best[key] == expected[key] for key in ("trial", "params", "dev"))
    assert best["baseline"].items() >= expected["baseline"].items()
    assert check_record(stored / "sweep").data.metrics["score"] == expected["dev"]["f1"]
    records = [json.loads(line) for line in (stored / "predicted.jsonl").read_text().splitlines()]
    assert any(record["opinions"] for record in records)
    assert_says(aspectune.load(stored / "sweep").predict([record["text"] for record in records]), records, ["id"])

    winner, trial_count = saved(stored / "sweep"), len(status_of(stored / "sweep")["trials"])
    data = resumed(stored / "sweep", trials=trial_count + 1)
    assert_says(winner.evaluate(data.dev), expected["dev"])
    assert status_of(stored / "sweep")["trials"][trial_count]["score"] > 0


def auto_answers(stored):
    return json.loads((stored / "answers.json").read_text())


@pytest.mark.parametrize("name", ["sweep", "onnx", "chain"])
def test_an_auto_sweep_its_onnx_export_and_a_chain_answer_what_they_did(stored_auto, name):
    records = auto_answers(stored_auto)["predict"][name]
    assert_says(aspectune.load(stored_auto / name).predict([record["text"] for record in records]), records)


def assert_is_finished_again_from_its_folds(path, expected):
    """The stored outputs still belong to the same texts, and none of their runs is repeated."""
    folder = SweepFolder(path)
    with open_study(folder) as study:
        final, earlier = study.read(attributes.FINAL), study.finishing_runs()
    on_folds = PlannedRuns(folder, final.made_with, earlier).finished_folds(final.candidate)
    answers = held_out(folder, same_inputs(folder, folder.spec), final.candidate, on_folds)
    assert answers.metrics["f1"] == pytest.approx(expected["held_out"]["f1"])
    shutil.rmtree(path / "models" / "final-1")
    requested = []
    with without_ray(requested.append):
        assert aspectune.open(path).finish(progress=False).final.model.is_dir()
    assert {request.run for request in requested}.isdisjoint(trial.run for trial in on_folds)


def test_an_auto_sweep_resumes_with_the_documents_and_folds_that_its_release_found(stored_auto):
    """Its file has copies in another case, texts with only a polarity, and offsets that that release moved."""
    path, expected = stored_auto / "sweep", auto_answers(stored_auto)
    assert_says(best_of(path), expected["best"], ["model", "config"])
    data = resumed(path)
    assert [[document.text for document in part] for part in (data.train, data.dev)] == [
        expected["train_texts"],
        expected["dev_texts"],
    ]
    assert (data.folds, list(data.whole_schema.kinds)) == (expected["folds"], expected["kinds"])
    assert [[own.text[o.start : o.end] for o in own.opinions if o.end] for own in data.labelled] == expected["spans"]
    assert_says(best_of(path), expected["best"], ["model", "config"])

    assert_is_finished_again_from_its_folds(path, expected["best"]["final"])


@pytest.mark.parametrize("write", ["save_splits", "save_manifest"])
def test_a_migration_that_is_killed_loses_nothing(stored_auto, monkeypatch, write):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(SweepFolder, write, lambda *_: 1 / 0)
        resumed(stored_auto / "sweep")
    assert [document.text for document in resumed(stored_auto / "sweep").dev] == auto_answers(stored_auto)["dev_texts"]


def test_a_migration_that_finds_another_dev_set_changes_nothing(stored_auto, monkeypatch):
    monkeypatch.setattr("aspectune.search.state.migrate.old_split._DEV_SHARE", 0.3)
    with pytest.raises(aspectune.InputError, match="no longer give the documents"):
        resumed(stored_auto / "sweep")
    assert SweepFolder(stored_auto / "sweep").manifest.format == 3
    assert not (stored_auto / "sweep" / "documents.json").exists()


def test_a_sweep_that_holds_its_documents_answers_what_it_did_and_is_finished_again(tmp_path):
    stored = shutil.copytree(STORED / "format-4", tmp_path / "stored")
    path, expected = stored / "sweep", auto_answers(stored)
    assert_says(best_of(path), expected["best"], ["model", "config"])
    assert_says(aspectune.load(path).predict([row["text"] for row in expected["predict"]]), expected["predict"])
    assert [document.text for document in resumed(path).dev] == expected["dev_texts"]
    assert_is_finished_again_from_its_folds(path, expected["best"]["final"])


def test_a_finished_opinions_sweep_answers_what_it_did(tmp_path):
    stored = shutil.copytree(STORED / "format-2-finished", tmp_path / "stored")
    expected, sweep = json.loads((stored / "answers.json").read_text()), aspectune.open(stored / "sweep")
    assert_says(best_of(sweep.path), expected["best"], ["model", "config"])
    assert_says(aspectune.load(sweep.path).predict([row["text"] for row in expected["predict"]]), expected["predict"])
    assert "student on fold 1" in [trial.role for trial in sweep.status().finishing]
    assert sweep.finish(progress=False).final.model.name == "final-1"


def test_a_finish_that_was_interrupted_among_its_students_goes_on_without_them(tmp_path):
    path = shutil.copytree(STORED / "format-2-finished", tmp_path / "stored") / "sweep"
    with closing(sqlite3.connect(path / "study.db")) as database, database:
        database.execute("DELETE FROM study_user_attributes WHERE key = 'final'")
    shutil.rmtree(path / "models" / "final-1")
    resumed(path)
    final = aspectune.open(path).best().final
    assert (bool(final.tried), any("student" in tried.name for tried in final.tried)) == (True, False)
    assert "unlabelled texts were not used" in final.warnings[-1]


@pytest.mark.parametrize("name", MODELS)
def test_a_model_answers_what_it_did(cli, name):
    folder = STORED / "format-1-kinds"
    assert_model_says(cli, folder / "models" / name, folder / "test.jsonl", answers("models")[name])


@pytest.mark.parametrize("name", ["several-tasks", "confirmed", "interrupted", "review-id"])
def test_a_sweep_answers_what_it_did(cli, kinds, name):
    path, expected = kinds / "sweeps" / name, answers(name)
    for command in ("best", "status"):
        assert_says(json.loads(cli(command, path, "--json")[1]), expected[command], OF_THE_OCCASION)
    for member, said in expected["models"].items():
        assert_model_says(cli, path / member, kinds / ("reviews.csv" if name == "review-id" else "test.jsonl"), said)
        assert cli("export", path / member, "--out", kinds / "exports" / name / member)[0] == 0
        assert cli("report", path / member)[0] == 0


def test_a_sweep_on_review_ids_keeps_the_split_that_it_ran_with(kinds):
    status_of(kinds / "sweeps" / "review-id")  # which rewrites sweep.json, as the folder has moved
    data, expected = resumed(kinds / "sweeps" / "review-id"), answers("review-id")
    assert [document.text for document in data.dev] == expected["dev_texts"]
    assert [document.text for document in data.train] == expected["train_texts"]


def test_an_interrupted_sweep_ends_as_it_would_have(kinds):
    resumed(kinds / "sweeps" / "interrupted")
    found = status_of(kinds / "sweeps" / "interrupted")
    assert_says(
        found["trials"],
        answers("interrupted")["resumed_status"]["trials"],
        OF_THE_OCCASION,
    )


def test_an_export_answers_what_it_did(cli, kinds):
    assert_model_says(cli, kinds / "export", kinds / "test.jsonl", answers("export"))


def test_an_onnx_export_answers_what_it_did():
    records = json.loads((STORED / "onnx-1" / "answers.json").read_text())
    assert_says(aspectune.load(STORED / "onnx-1" / "model").predict([record["text"] for record in records]), records)


def test_a_registered_model_answers_what_it_did(kinds, monkeypatch):
    import mlflow

    with closing(sqlite3.connect(kinds / "home/mlflow.db")) as database, database:  # MLflow stores absolute paths
        for column in ("source", "storage_location"):
            database.execute(f"UPDATE model_versions SET {column} = replace({column}, '/tmp/example', ?)", [str(kinds)])
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{kinds}/home/mlflow.db")
    expected = answers("registered")
    model = mlflow.pyfunc.load_model(expected["register"]["uri"])
    assert_says(model.predict([record["text"] for record in expected["predict"]]), expected["predict"])


@pytest.mark.parametrize(
    ("sweep_format", "recorded"),
    [(1, "readings/format-1.json"), (2, "early-readings.json"), (3, "readings/format-3.json")],
)
def test_the_migration_reads_each_file_as_the_release_did(sweep_format, recorded):
    then = json.loads((STORED / recorded).read_text())
    now = {name: read_as_then(ROOT / "tests" / "cases" / name, ReadOptions(), sweep_format).documents for name in then}
    assert {name: list(map(to_record, documents)) for name, documents in now.items()} == then
