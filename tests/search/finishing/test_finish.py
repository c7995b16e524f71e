"""`finish` on real runs of a tiny encoder."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, SAMPLE, SMALLEST, TINY, random_encoder, sample, saved
from in_process import ONE_AT_A_TIME, ONE_WORKER, without_ray
from processes import Running, check_record, json_of, trials_in
from safetensors.numpy import load_file, save_file

import aspectune
from aspectune import InputError
from aspectune.data.in_memory import write_copy
from aspectune.inference.averaging import average_weights
from aspectune.inference.fingerprints import fingerprints, load_fingerprints
from aspectune.inference.saved_model import save_weights
from aspectune.search.finishing import plan as finish_plan
from aspectune.search.policies import finish as finish_policy
from aspectune.search.state.models import SweepModels
from aspectune.search.state.trial import ON_DEV
from aspectune.tasks import BUILT_IN_TASKS

WEAK = sample("train")[100:130]
TEXTS = [document.text for document in WEAK]
QUICK = {"space.epochs": 2, "space.adversarial": 0, "baseline": False, **ONE_AT_A_TIME}


@pytest.fixture(scope="module", autouse=True)
def two_folds():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("aspectune.search.finishing.plan._ENOUGH_HELD_OUT", 48)
        yield


def search(out, task="opinions", model=TINY, train=slice(96), trials=1, **settings):
    with without_ray():
        data = {"train": sample("train")[train], "dev": sample("dev")[:20], "test": sample("test")[:20]}
        aspectune.sweep(
            out=out, task=task, model=model, trials=trials, settings=QUICK | settings, progress=False, **data
        )
    return aspectune.open(out)


def finish(sweep, before_trial=lambda request: None, **options):
    with without_ray(before_trial):
        return sweep.finish(progress=False, **options)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finish")
    write_copy([*WEAK, sample("dev")[0], sample("test")[0], sample("train")[0]], folder / "weak.jsonl")
    return search(folder / "searched", **{"space.epochs": 4})


def copy_of(sweep, place):
    return aspectune.open(shutil.copytree(sweep.path, place))


@pytest.fixture(scope="module")
def finished(searched):
    sweep = copy_of(searched, searched.path.parent / "finished")
    finish(sweep, weak=searched.path.parent / "weak.jsonl")
    return sweep


def test_the_folder_stands_for_the_final_model_and_best_keeps_its_keys(searched, finished, cli, tmp_path):
    before, best = searched.best(), finished.best()
    assert before.final is None
    assert (best.trial, best.dev, best.default.trial) == (before.trial, before.dev, 0)
    final = dict(best)["final"]
    estimate, on_folds = final["estimate"], [tried["score"] for tried in final["tried"]]
    assert min(on_folds) - 0.05 < estimate["score"] < max(on_folds) + 0.02
    assert max(on_folds) <= final["held_out"]["f1"]
    assert "what a refit usually gains" in estimate["method"]
    assert (estimate["method"][:21], 0.1 < estimate["high"] - estimate["low"] < 0.5) == ("on 48 labelled texts,", True)
    assert final["made_by"][1:] == ["trained again on all 116 labelled texts", "the weights of 2 runs averaged"]
    assert aspectune.evaluate(finished.path, sample("test")[:20])["f1"] == final["test"]["test"]["f1"]
    learnt = [*sample("train")[:96], *sample("dev")[:20], *(WEAK if best.final.params.weak_epochs else ())]
    assert load_fingerprints(best.final.model) == fingerprints(learnt)

    exported = finished.export(tmp_path / "model").model
    assert (exported / "model.safetensors").read_bytes() == (best.final.model / "model.safetensors").read_bytes()
    assert "Expect f1" in (exported / "README.md").read_text()
    assert "one fine-tune" in cli("best", finished.path)[1]
    assert "(on fold 1)" in cli("status", finished.path)[1]
    assert "tried on held-out folds" in finished.report().read_text()
    with_weights = sorted(path.parent.name[:11] for path in finished.path.glob("models/*/model.safetensors"))
    assert with_weights == ["final-1", "first-stage", "trial-0"]


def test_finish_tries_the_weak_labels_of_new_texts_after_one_first_stage(finished):
    assert finished.best().final.tried[1].name.endswith("after weak labels for 30 texts")
    assert [stage.state for stage in finished.status().first_stages] == ["complete"]


@pytest.mark.parametrize(("shown", "bias"), [(0, 0), (58, 0.04)])
def test_the_estimate_takes_off_what_the_teachers_examples_flatter(searched, tmp_path, monkeypatch, shown, bias):
    sweep, promising = copy_of(searched, tmp_path / "s"), finish_plan.candidates_after_search
    monkeypatch.setattr(finish_plan, "candidates_after_search", lambda *given, **named: promising(*given, **named)[1:2])
    monkeypatch.setattr(finish_policy, "_REFITS_WITHOUT_TIME", 1)
    monkeypatch.setattr("aspectune.planning.inputs.defaults.usual_weak_epochs", lambda *_: 1)
    final = finish(
        sweep, weak=[replace(one, model_labelled_by=f"a model with {shown} examples") for one in WEAK[:8]]
    ).final
    assert final.estimate.score == final.tried[0].score == pytest.approx(final.held_out["f1"] - bias)
    assert ("is taken off" in final.estimate.method) == bool(bias)


def test_mlflow_says_what_the_final_model_was_made_from_and_serves_it(finished, monkeypatch):
    import mlflow

    parent, final = check_record(finished.path), finished.best().final
    assert parent.data.metrics["final_estimate"] == final.estimate.score
    assert parent.data.tags["final.runs"].split() == list(map(str, final.runs))
    registered = finished.register("finished")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", registered.tracking_uri)
    assert mlflow.pyfunc.load_model(registered.uri).predict(TEXTS[:3]) == aspectune.load(final.model).predict(TEXTS[:3])


def test_interrupted_and_with_other_test_labels_it_makes_the_same_model_and_repeats_no_run(
    searched, finished, tmp_path
):
    other_test = [replace(document, opinions=sample("test")[0].opinions[:0]) for document in sample("test")[1:20]]
    with without_ray():
        data = {"train": sample("train")[:96], "dev": sample("dev")[:20], "test": [sample("test")[0], *other_test]}
        aspectune.sweep(
            out=tmp_path / "s", model=TINY, trials=1, settings=QUICK | {"space.epochs": 4}, progress=False, **data
        )
    sweep, started = aspectune.open(tmp_path / "s"), []

    def interrupt(request):
        started.append(request.number)
        if len(started) == 3 or (request.run.seed == 143 and started.count(request.number) == 1):  # the second refit
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        finish(sweep, interrupt, weak=searched.path.parent / "weak.jsonl")
    with without_ray(interrupt), pytest.raises(KeyboardInterrupt):
        sweep.resume(progress=False)
    final, expected = finish(sweep, interrupt).final, finished.best().final
    assert (len(started) - len(set(started)), started[2], started[-2]) == (2, started[3], started[-1])
    assert (final.model / "checksums.json").read_text() == (expected.model / "checksums.json").read_text()
    assert dict(final.estimate) == dict(expected.estimate)
    assert finish(sweep, pytest.fail).final.model == final.model


def test_without_time_for_a_run_the_winner_is_the_final_model(searched, tmp_path):
    best = finish(copy_of(searched, tmp_path / "s"), pytest.fail, time="1s")
    assert best.final.made_by == ["the model of trial 0 as it is, since no further run ended in time"]
    assert (best.final.test, best.final.estimate.score) == (best.test, best.dev["f1"])
    assert "errs high" in best.final.estimate.method


def test_a_finish_with_less_time_keeps_the_final_model_and_a_lost_one_is_made_again(finished, tmp_path):
    sweep = copy_of(finished, tmp_path / "s")
    final = finish(sweep, pytest.fail, time="1s").final
    assert final.made_by == finished.best().final.made_by
    shutil.rmtree(final.model)
    with pytest.raises(InputError, match="run `aspectune finish` again"):
        aspectune.load(sweep.path)
    assert finish(sweep).final.test == final.test


@pytest.mark.parametrize("has_new_trial", [False, True])
def test_a_finish_with_time_for_a_refit_and_no_fold_keeps_a_model_that_folds_chose(
    searched, tmp_path, monkeypatch, has_new_trial
):
    """The candidate that comes first, and wins on the folds, is not the dev winner's."""
    sweep, promising = copy_of(searched, tmp_path / "s"), finish_plan.candidates_after_search

    def another_first(*arguments, **options):
        first, *_ = promising(*arguments, **options)
        return [replace(first, name="longer", config=first.config.replace(epochs=5))]

    monkeypatch.setattr(finish_plan, "candidates_after_search", another_first)
    earlier = finish(sweep).final
    if has_new_trial:
        with without_ray():
            sweep.resume(trials=2, progress=False)
    monkeypatch.setattr(finish_plan.Scheduler, "fold_seconds", lambda *_: 7200)
    monkeypatch.setattr(finish_policy, "_MOST_REFITS", 1)
    final = finish(sweep, time="1h").final
    assert (final.model, final.model.is_dir(), final.made_by[0]) == (earlier.model, True, "longer")


def test_weights_that_a_kill_in_the_tidy_up_leaves_go_with_the_next_command(searched, tmp_path, monkeypatch):
    sweep = copy_of(searched, tmp_path / "s")
    with monkeypatch.context() as patch, pytest.raises(pytest.fail.Exception):
        patch.setattr(SweepModels, "tidy_after_finish", lambda *_: pytest.fail("killed"))
        finish(sweep)
    assert list(sweep.path.glob("models/run-*/model.safetensors"))
    sweep.resume(progress=False)
    assert {path.parent.name for path in sweep.path.glob("models/*/model.safetensors")} == {"trial-0", "final-1"}
    assert len({path.stat().st_mode for path in sweep.path.glob("models/final-1/*")}) == 1


def test_a_killed_finish_can_be_followed_by_one_with_another_time(searched, tmp_path):
    sweep = copy_of(searched, tmp_path / "s")
    with pytest.raises(pytest.fail.Exception):
        finish(sweep, lambda request: pytest.fail("killed"))
    assert sweep.finish(time="1s").final.runs == [0]
    assert [trial.state for trial in sweep.status().finishing] == ["pruned"]


def test_a_refit_that_collapses_is_left_out(tmp_path, monkeypatch):
    refit = finish_policy.PlannedRuns.refit

    def without_learning(self, candidate, repeat):
        run = refit(self, candidate, repeat)
        return replace(run, config=run.config.replace(learning_rate=1e-9, head_learning_rate=1e-9, epochs=1))

    monkeypatch.setattr(finish_policy.PlannedRuns, "refit", without_learning)
    final = finish(search(tmp_path / "s", **{"space.epochs": 8})).final  # so that the folds' interval lies above 0
    assert len([warning for warning in final.warnings if "collapsed" in warning]) == 2
    assert final.made_by == ["the model of trial 0 as it is, since no other run was better"]


@pytest.mark.parametrize("limit", [{"max_size": "1MB"}, {"max_latency": "0.001ms"}])
def test_a_limit_that_nothing_meets_is_refused_before_any_training(searched, tmp_path, limit):
    with pytest.raises(InputError, match=r"no encoder keeps to .* takes 1\dMB and"):
        finish(copy_of(searched, tmp_path / "s"), pytest.fail, **limit)
    with pytest.raises(InputError, match="no encoder keeps to"):
        aspectune.auto(SAMPLE / "train.jsonl", model=TINY, time="1h", out=tmp_path / "auto", progress=False, **limit)
    assert not (tmp_path / "auto").exists()


def test_the_limits_can_be_for_the_onnx_form(searched, tmp_path):
    sweep = copy_of(searched, tmp_path / "s")
    final, exported = finish(sweep, max_size="7MB", format="onnx").final, sweep.export()
    size = sum(file.stat().st_size for file in exported.model.iterdir())
    assert (final.format, exported.format, 0.8 * final.size < size <= final.size < 7e6) == ("onnx", "onnx", True)
    with pytest.raises(InputError, match="no encoder keeps to"):
        finish(sweep, format="torch")


@pytest.fixture(scope="module")
def small(tokenizer, tmp_path_factory):
    return random_encoder(tmp_path_factory.mktemp("small"), tokenizer, "bert", num_hidden_layers=1)


def test_an_encoder_beyond_the_size_labels_for_one_within_it_and_has_not_learnt_the_fold(small, tmp_path):
    sweep = search(tmp_path / "s", "aspects", [small.name, TINY], trials=2, **{"space.epochs": 6})
    unlabelled = {"text": [*TEXTS, TEXTS[0], sample("dev")[0].text.upper(), sample("test")[0].text]}
    final = finish(sweep, max_size="10MB", unlabelled=unlabelled).final
    assert final.tried[2].name.endswith("after weak labels for 30 texts by bert_uncased_L-2_H-128_A-2")
    assert final.params.model == small.name
    assert final.size == sum(path.stat().st_size for path in final.model.iterdir()) < 10e6
    assert final.tried[2].kept != any("30 unlabelled texts were not used" in warning for warning in final.warnings)

    runs = [trial for trial in trials_in(sweep.path) if trial.kind == "fold"]
    teachers = {f"models/run-{trial.number}/{trial.run.finishing.teaches}": trial for trial in runs}
    taught = [(trial, teachers[trial.run.weak_file]) for trial in runs if trial.run.weak_file]
    assert {run.run.finishing.fold == teacher.run.finishing.fold for run, teacher in taught} == {True}
    assert not list(sweep.path.glob("models/first-stage-*"))


@pytest.mark.parametrize("task", sorted(BUILT_IN_TASKS))
def test_every_task_is_finished(tmp_path, monkeypatch, task):
    monkeypatch.setattr("aspectune.search.finishing.plan._ENOUGH_HELD_OUT", 1)
    sweep = search(tmp_path / "s", task, SMALLEST, train=slice(32), **{"space.epochs": 1})
    final = finish(sweep, unlabelled=[{"text": text} for text in TEXTS[:4]]).final
    assert any("4 unlabelled texts were not used" in one and "`aspectune label`" in one for one in final.warnings)
    assert {trial.state for trial in sweep.status().finishing} == {"complete"}
    assert aspectune.evaluate(sweep.path, sample("test")[:20])["f1"] == final.test["test"]["f1"]


def test_a_sweep_file_with_unseen_aspects_opens_and_holds_no_category_out(tmp_path, caplog):
    sweep = search(tmp_path / "s", "pair-aspect", SMALLEST, **{"space.epochs": 1, "data.unseen_aspects": True})
    assert len(saved(sweep.path).metadata.schema.categories) == 6
    assert "data.unseen_aspects has no effect" in caplog.text


def test_a_refit_does_not_ship_with_a_threshold_that_accepts_everything(tmp_path, monkeypatch):
    monkeypatch.setattr("aspectune.tasks.calibration.fit_threshold", lambda *_, **__: 0.00006)
    final = finish(search(tmp_path / "s", "aspects", **{"space.epochs": 4})).final
    answers = sum(len(record["opinions"]) for record in aspectune.load(final.model).predict(sample("test")))
    assert answers < 2 * len(sample("test"))
    assert any("many times the labels" in warning for warning in final.warnings)


@pytest.mark.parametrize(
    "name",
    [
        *(f"format-{number}/sweep" for number in (1, 2, 3)),
        *(f"format-1-kinds/sweeps/{name}" for name in ("confirmed", "several-tasks", "interrupted", "review-id")),
    ],
)
def test_each_stored_sweep_without_a_final_model_is_finished(tmp_path, monkeypatch, name):
    monkeypatch.setenv("ASPECTUNE_HOME", str(tmp_path / "home"))  # other tests count these sweeps' runs in MLflow
    monkeypatch.setattr("aspectune.search.finishing.plan._ENOUGH_HELD_OUT", 1)
    fixture, _, within = name.partition("/")
    sweep = aspectune.open(shutil.copytree(ROOT / "tests" / "stored" / fixture, tmp_path / "stored") / within)
    with without_ray():
        sweep.resume(progress=False)
    best = finish(sweep)
    for of_task in best.tasks.values() if "several-tasks" in name else [best]:
        assert of_task.final.tried
        assert saved(of_task.final.model).metadata.task == of_task.task
        assert "precision: fp32" in (of_task.final.model.parents[1] / "sweep.yaml").read_text()


def test_a_refit_with_numbered_heads_is_averaged_with_one_whose_heads_have_names(tmp_path):
    """As when a `finish` is resumed after an upgrade."""
    old = ROOT / "tests/stored/format-3-auto/sweep/models/final-1"
    new, mean = (shutil.copytree(old, tmp_path / name) for name in ("new", "mean"))
    save_weights(new, saved(old).engine.network)
    heads = {key.partition(".")[0] for key in load_file(new / "head.safetensors")}
    assert heads == {"head", *BUILT_IN_TASKS["opinions"].examples.auxiliary_heads(saved(old).metadata.schema)}
    average_weights([old, new], mean)
    assert aspectune.load(mean).predict(TEXTS) == aspectune.load(old).predict(TEXTS)


def test_the_average_is_the_mean_of_each_weight(tmp_path):
    for number, value in enumerate([1, 2, 6]):
        SweepModels(tmp_path).final(number).path.mkdir()
        weights = {"weight": np.full(2, value, np.float32), "ids": np.arange(2)}
        save_file(weights, SweepModels(tmp_path).final(number).path / "model.safetensors")
    average_weights(sorted(tmp_path.iterdir()), tmp_path)
    assert {name: own.tolist() for name, own in load_file(tmp_path / "model.safetensors").items()} == {
        "weight": [3, 3],
        "ids": [0, 1],
    }


def test_auto_has_one_winner_whose_held_out_answers_give_the_report_and_more_time_keeps_it(tmp_path, cli, monkeypatch):
    monkeypatch.setattr(finish_plan, "_ENOUGH_HELD_OUT", 800)
    monkeypatch.setattr(finish_policy, "_MOST_REFITS", 1)
    settings = {"space.epochs": 2, "budget.trials": 2, **ONE_AT_A_TIME}
    with without_ray():
        options = {"task": "aspects", "model": SMALLEST, "settings": settings, "progress": False}
        aspectune.auto(sample("train")[:40], time="1h", out=tmp_path / "s", **options)
    sweep = aspectune.open(tmp_path / "s")
    best = sweep.best()
    assert (best.params, best.model.is_dir()) == (best.final.params, True)
    assert [tried.texts for tried in best.final.tried if tried.kept] == [39]  # all that are relevant
    assert "Its most confident errors on held-out texts" in sweep.report().read_text()
    assert "on dev" not in cli("best", sweep.path)[1]
    with without_ray(pytest.fail):
        assert sweep.resume(time="2h", progress=False).final.model == best.final.model


def test_an_interrupted_race_is_not_confirmed_and_a_model_of_one_fold_never_replaces_a_refit(tmp_path, monkeypatch):
    def interrupt(request):
        if request.number == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(finish_policy, "_MOST_REFITS", 1)
    settings = {"space.epochs": 1, "budget.trials": 1, **ONE_AT_A_TIME}
    with without_ray(interrupt), pytest.raises(KeyboardInterrupt):
        options = {"task": "aspects", "model": SMALLEST, "settings": settings, "progress": False}
        aspectune.auto(sample("train")[:40], time="1h", out=tmp_path / "s", **options)
    sweep = aspectune.open(tmp_path / "s")
    with pytest.raises(InputError, match="its race has not ended"):
        sweep.confirm(progress=False)
    with without_ray():
        earlier = sweep.resume(progress=False).final
    assert earlier.made_by[1].startswith("trained again")
    assert finish(sweep, pytest.fail, time="1s").final.model == earlier.model


def test_auto_killed_in_each_phase_resumes_and_loses_no_finished_run(tmp_path):
    out, kept = tmp_path / "s", {}
    command = ["auto", SAMPLE / "train.jsonl", "--model", SMALLEST, "--time=1h", *ONE_WORKER, "--out", out]
    command += ["--set=space.epochs=2", "--set=space.adversarial=0"]

    def ended(is_finishing):
        return [
            trial
            for trial in trials_in(out)
            if trial.state == "complete" and (trial.kind not in ON_DEV) == is_finishing
        ]

    for is_time in (lambda: ended(False), lambda: ended(True), lambda: "Making the final model" in running.output):
        with Running(*command, within=without_ray) as running:
            running.until(is_time)
            running.stop(9)
        kept |= {trial.number: trial for trial in (*ended(False), *ended(True))}
        command = ["resume", out]
    assert json_of("resume", out, within=without_ray)["final"]["runs"]
    assert all(trials_in(out)[number] == trial for number, trial in kept.items())
    assert (out / "report.html").is_file()
    check_record(out)
