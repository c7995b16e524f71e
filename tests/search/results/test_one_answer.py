"""Wherever a user looks, a sweep stands for one model with one score."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, SAMPLE, SMALLEST, TINY, play, sample
from in_process import ONE_AT_A_TIME, quick_auto, without_ray
from processes import check_record

import aspectune
from aspectune import InputError
from aspectune.search.tracking.client import connect

MODELS = ROOT / "tests/stored/format-1-kinds/models"


@pytest.fixture(scope="module")
def raced(tmp_path_factory):
    return quick_auto(tmp_path_factory.mktemp("raced") / "raced", test=sample("test")[:30])


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    out, settings = tmp_path_factory.mktemp("searched") / "searched", {"space.epochs": 5, "baseline": False}
    data = {"train": sample("train")[:100], "dev": sample("dev")[:30], "test": sample("test")[:30]}
    with without_ray():
        options = {"task": "aspects", "model": [SMALLEST, TINY], "trials": 2, "progress": False}
        aspectune.sweep(out=out, settings=settings | ONE_AT_A_TIME, **options, **data)
    return aspectune.open(out)


@pytest.fixture(scope="module")
def finished(searched):
    """Its MLflow run held the search's winner first."""
    sweep = aspectune.open(shutil.copytree(searched.path, searched.path.with_name("finished")))
    (sweep.path / "mlflow.json").unlink()
    sweep.register("unfinished")
    sweep.report()
    with without_ray(), pytest.MonkeyPatch.context() as patch:
        patch.setattr("aspectune.search.finishing.plan._ENOUGH_HELD_OUT", 1)
        sweep.finish(progress=False)
    return sweep


def weights_in(folder):
    return [(Path(folder) / name).read_bytes() for name in ("model.safetensors", "head.safetensors")]


@pytest.mark.parametrize("name", ["raced", "searched", "finished"])
def test_terminal_json_report_card_mlflow_and_registry_give_one_score_and_one_model(
    request, name, cli, tmp_path, monkeypatch
):
    import mlflow
    import yaml

    sweep = request.getfixturevalue(name)
    best = json.loads(cli("best", sweep.path, "--json")[1])
    model = best["final"] or best
    assert (best["delivered_model"], bool(best["final"])) == (model["model"], name != "searched")
    assert best["score"] == (best["final"]["estimate"]["score"] if best["final"] else best["dev"]["f1"])
    on_test = aspectune.evaluate(sweep.path, sample("test")[:30])["f1"]

    exported, registered = sweep.export(tmp_path / "model").model, sweep.register(name)
    client, parent = connect(registered.tracking_uri, "aspectune")[0], check_record(sweep.path)
    version = client.get_model_version(name, registered.version)
    source_run = client.get_run(version.run_id)
    for run in (parent, source_run):
        assert (run.data.metrics["score"], run.data.metrics["test_f1"]) == (best["score"], on_test)
    assert source_run.data.params["model"] == parent.data.tags["best.model"] == model["params"]["model"]
    note = parent.data.tags["mlflow.note.content"]
    assert f"(#/models/{name}/versions/{registered.version})" in note

    pages = [cli("best", sweep.path)[1], sweep.report().read_text(), (exported / "README.md").read_text()]
    for page in (*pages, note, version.description):
        first_score = page.replace("`f1`", "").partition(" f1 ")[2][:5]
        assert (first_score, f"On test it has f1 {on_test:.3f}." in page) == (f"{best['score']:.3f}", True)
        assert ("counts as right" in page, "&#40;" in page) == (True, False)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", registered.tracking_uri)
    copies = [mlflow.artifacts.download_artifacts(uri) for uri in (registered.uri, f"runs:/{parent.info.run_id}/model")]
    for copy in (exported, *copies):
        assert weights_in(copy) == weights_in(best["delivered_model"])
    logged = mlflow.artifacts.load_text(f"runs:/{parent.info.run_id}/best.yaml")
    assert logged == Path(model["config"]).read_text() == Path(copies[1], "config.yaml").read_text()
    assert yaml.safe_load(logged)["space"]["model"] == model["params"]["model"]


def test_the_terminal_leads_with_the_model_and_prints_no_yaml(raced, cli):
    lead, heading, search = cli("best", raced.path)[1].partition("== The search ==")
    topics = [line.split("  ")[0] for line in lead.partition("\n\n")[0].splitlines() if line[0] != " "]
    assert [topic for topic in topics if topic not in ("Warning", "To improve")] == (
        ["Score", "Test", "Gain", "Model", "Size", "Where", "Folder", "Time", "Next"]
    )
    assert f"{raced.best().gain} over one fine-tune" in lead
    assert (bool(heading), "kept" in search, "learning_rate" in lead + search) == (True, True, False)


def test_mlflow_marks_what_became_of_each_run_and_scores_the_folds(raced):
    status, best = raced.status(), raced.best()
    client = connect(status.tracking_uri, "aspectune")[0]
    runs = [client.get_run(trial.run_id) for trial in (*status.trials, *status.finishing)]
    names = [run.info.run_name.partition("-")[2] for run in runs]
    assert {"default-rejected", "winner", "kept-fold-1", "in-final"} <= set(names)
    assert [run.data.metrics.get("score") for run in runs] == [t.score for t in (*status.trials, *status.finishing)]
    assert 0 < runs[names.index("kept-fold-1")].data.metrics["score"] < 1
    assert runs[names.index("winner")].data.metrics["size_mb"] == pytest.approx(best.final.size / 1e6, rel=0.01)
    assert check_record(raced.path).info.run_name == "final-raced"


def test_a_refit_that_is_not_in_the_final_model_is_not_finished(searched, tmp_path, monkeypatch):
    monkeypatch.setattr("aspectune.search.finishing.plan._ENOUGH_HELD_OUT", 1)
    monkeypatch.setattr("aspectune.search.finishing.final_model._Maker._is_sound", lambda _, run, __: run.run.seed % 2)
    sweep = aspectune.open(shutil.copytree(searched.path, tmp_path / "s"))
    with without_ray():
        sweep.finish(progress=False)
    for _ in range(2):  # the second time from MLflow's own record
        (sweep.path / "mlflow.json").unlink()
        client = connect(sweep.status().tracking_uri, "aspectune")[0]
        check_record(sweep.path)
        runs = [client.get_run(run.run_id).info for run in sweep.status().finishing[-2:]]
        ends = {(run.run_name.partition("-")[2], run.status) for run in runs}
        assert ends == {("discarded-refit", "KILLED"), ("in-final", "FINISHED")}


def test_finish_renews_the_report_and_tells_an_earlier_version_from_the_final_model(finished):
    assert f"Expect f1 {finished.best().score:.3f}" in (finished.path / "report.html").read_text()
    note = check_record(finished.path).data.tags["mlflow.note.content"]
    assert "another model of this sweep, trial-1, as [version 1 of unfinished]" in note


def test_a_name_and_a_description_that_the_user_has_given_stay(raced, tmp_path):
    sweep = aspectune.open(shutil.copytree(raced.path, tmp_path / "s"))
    check_record(sweep.path)
    client, run_id = connect(sweep.status().tracking_uri, "aspectune")[0], sweep.status().finishing[-1].run_id
    client.update_run(run_id, name="my favourite")
    client.set_tag(run_id, "mlflow.note.content", "mine")
    (sweep.path / "mlflow.json").unlink()
    sweep.sync_mlflow()
    run = client.get_run(run_id)
    assert (run.info.run_name, run.data.tags["mlflow.note.content"]) == ("my favourite", "mine")


def test_a_copy_of_a_trial_keeps_its_own_gain_when_the_search_finds_a_new_winner(start):
    driver = start(baseline=False)
    for score in (0.5, 0.6):
        play(driver, driver.next_trial(), [score])
    sweep = aspectune.open(driver.folder.path)
    assert sweep.finish(time="1s", progress=False).final.made_from == "trial"
    play(driver, driver.next_trial(), [0.9])
    assert (sweep.best().trial, sweep.best().gain.gain) == (2, pytest.approx(0.1))


def test_the_card_of_an_onnx_model_gives_its_own_size(raced, tmp_path):
    exported = raced.export(tmp_path / "light", format="onnx")
    card, size = (exported.model / "README.md").read_text(), exported.onnx[0].size
    assert f"**Size:** As ONNX it takes {size / 1e6:.0f}MB" in card
    assert f"{raced.best().final.size / 1e6:.0f}MB" not in card


def test_each_trial_has_its_size_and_latency_and_a_limit_picks_by_them(searched, cli):
    small, large = searched.status().trials
    assert (small.size < 5e6 < large.size, small.latency > 0, searched.best().trial) == (True, True, 1)
    pick = searched.best(max_size="5MB")
    assert (pick.trial, pick.score, pick.size, pick.instead_of.size) == (0, small.score, small.size, large.size)
    assert pick.delivered_model == searched.best().model
    assert "--trial 0` takes it away" in cli("best", searched.path, "--max-size=5MB")[1]
    assert searched.best(max_latency="10s").trial == 1
    with pytest.raises(InputError, match=r"no trial keeps to .* takes 1\dMB and"):
        searched.best(max_latency="0.001ms")


def test_a_limit_that_the_final_model_keeps_to_leaves_it_the_answer(raced):
    assert raced.best(max_size="1GB").score == raced.best().final.estimate.score
    assert raced.best(max_size="5MB").described.params.model == str(SMALLEST)


def test_a_stored_sweep_is_measured_for_a_limit_and_stays_as_it_was(stored_auto):
    sweep, before = aspectune.open(stored_auto / "sweep"), (stored_auto / "sweep/study.db").read_bytes()
    assert sweep.best().size is None
    assert sweep.best(max_size="1GB", within=0).latency > 0
    assert (stored_auto / "sweep/study.db").read_bytes() == before


def test_clean_leaves_the_final_model_and_all_that_is_known_of_it(raced, cli, tmp_path):
    sweep = aspectune.open(shutil.copytree(raced.path, tmp_path / "s"))
    cleaned = json.loads(cli("clean", sweep.path, "--json")[1])
    assert [path.parent.name for path in sweep.path.glob("models/*/model.safetensors")] == ["final-1"]
    assert cleaned["freed"] > 0.9 * raced.best().size
    assert (sweep.best().score, sweep.clean().deleted) == (raced.best().score, [])
    assert weights_in(sweep.export(tmp_path / "model").model) == weights_in(raced.best().delivered_model)
    assert "most confident errors" in sweep.report().read_text()
    check_record(sweep.path)
    code, _, said = cli("resume", sweep.path, "--time=2h")
    assert (code, "`aspectune clean` has deleted" in said) == (2, True)


def test_clean_deletes_nothing_beside_a_damaged_model_and_leaves_a_search_its_winner(raced, searched, tmp_path):
    sweep = aspectune.open(shutil.copytree(raced.path, tmp_path / "raced"))
    (sweep.best().delivered_model / "head.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match=r"head\.safetensors"):
        sweep.clean()
    assert sweep.best().model.is_dir()
    sweep = aspectune.open(shutil.copytree(searched.path, tmp_path / "searched"))
    assert [model.name for model in sweep.clean().deleted] == ["trial-0"]
    with without_ray():
        assert sweep.resume(trials=3, progress=False).model.is_dir()


def test_two_models_are_compared_in_pairs_and_each_warning_names_its_model(searched, cli):
    worse, better = (searched.path / "models" / f"trial-{number}" for number in (0, 1))
    file = str(SAMPLE / "train.jsonl")
    scores = json.loads(cli("evaluate", worse, better, MODELS / "polarity", file, "--json")[1])
    first, second, other_task = (by_file[file] for by_file in scores.values())
    assert second["f1_gain"] == pytest.approx(second["f1"] - first["f1"])
    assert 0 < second["f1_gain_low"] < second["f1_gain"] < second["f1_gain_high"]
    assert "f1_gain" not in first | other_task
    _, table, said = cli("evaluate", better, worse, file)
    assert f"{-second['f1_gain']:+.4f}  {-second['f1_gain_high']:+.4f} to {-second['f1_gain_low']:+.4f}  worse" in table
    assert [f"{model} on {file}: the model has trained on" in said for model in (worse, better)] == [True, True]


def test_if_better_moves_the_alias_only_for_a_real_gain(searched, cli):
    def register(*flags, file="test.jsonl", model=searched.path):
        code, printed, said = cli("register", model, "guarded", "--if-better", SAMPLE / file, "--json", *flags)
        if code == 2:
            return said
        found = json.loads(printed)
        return code, found["uri"].removeprefix("models:/guarded"), found["previous_version"], found["alias_moved"]

    assert register("--trial=0") == (0, "@champion", None, True)
    assert register() == (0, "@champion", 1, True)
    assert register() == (3, "@champion", 2, False)
    assert register("--trial=0") == (3, "/1", 2, False)
    assert "their scores do not compare" in register(model=MODELS / "polarity")
    with pytest.raises(InputError, match="has trained on all of these texts"):
        searched.register("guarded", if_better=[text for text in sample("train")[:50] if text.opinions])
    with pytest.raises(InputError, match="takes 20 reviews"):
        searched.register("guarded", if_better=sample("test")[:5])
    assert "is version 1. It was version 2." in cli("register", searched.path, "guarded", "--trial=0")[1]
