"""The real MLflow UI and the report, in Chromium. ASPECTUNE_SCREENSHOTS names a folder for pictures of them."""

import base64
import os
import re
import shutil
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import ROOT, new_driver, play, sample
from in_process import quick_auto
from playwright.sync_api import expect

import aspectune
from aspectune.search.results.report import write_report
from aspectune.search.state.folder import SweepFolder
from aspectune.search.tracking.ui import mlflow_server, mlflow_ui
from aspectune.trainables.job import TrialUpdate

STORED = ROOT / "tests" / "stored"


def with_pruned_and_failed_trials(path):
    driver = new_driver(path, **{"space.max_length": 64, "space.batch_size": 16, "baseline": False})
    for curve in ([0.5, 0.6], [0.55, 0.7], [0.5, 0.65], [0.45, 0.62]):
        play(driver, driver.next_trial(), curve)
    driver.policy.is_hopeless = lambda trial: True
    play(driver, driver.next_trial(), [0.3, 0.4])
    driver.on_update(driver.next_trial().number, TrialUpdate(0, done=True, error="it broke"), pytest.fail)
    driver.study.close()
    return aspectune.open(path)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """An MLflow server with sweeps of every kind, and the address of each one's table."""
    root = tmp_path_factory.mktemp("server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        mlflow_server(f"sqlite:///{root}/server.db", port, f"--artifacts-destination={root}/artifacts"),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        sweeps = {
            "confirmed": aspectune.open(shutil.copytree(STORED / "format-1-kinds", root / "a") / "sweeps/confirmed"),
            "finished": aspectune.open(shutil.copytree(STORED / "format-2-finished", root / "b") / "sweep"),
            "tested": quick_auto(root / "hotel-reviews-2026", test=sample("test")[:30]),
            "untested": quick_auto(root / "cafe-reviews-2026", task="aspects"),
            "troubled": with_pruned_and_failed_trials(root / "troubled"),
        }
        registered, addresses = {name: sweeps[name].register(name) for name in ("confirmed", "tested")}, {}
        for name, sweep in {**sweeps, "all": None}.items():
            if sweep:
                sweep.sync_mlflow()
            with mlflow_ui(sweep.folders() if sweep else [], None) as (address, _):
                addresses[name] = address
        yield SimpleNamespace(root=root, sweeps=sweeps, registered=registered, addresses=addresses)


def picture(page, name):
    if folder := os.environ.get("ASPECTUNE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def first_run(page):
    return page.locator(".ag-row[row-index='0'] a").first


def run_names(page):
    """Those in the table, none of which may be cut off."""
    expect(first_run(page)).to_be_attached()
    links = page.locator(".ag-row [col-id*='Run Name'] a")
    is_cut = "e => e.getBoundingClientRect().right > e.closest('.ag-cell').getBoundingClientRect().right"
    assert not any(
        link.evaluate(f"e => e.scrollWidth > e.clientWidth + 1 || ({is_cut})(e)") for link in links.all()[1:]
    )
    return links.all_inner_texts()


def close_side_panels(page):
    page.get_by_role("button", name="Close", exact=True).last.click()
    page.get_by_role("button", name="Toggle sidebar").click()


def expect_columns(page, *names):
    for name in names:
        expect(page.get_by_role("columnheader", name=name, exact=True).first).to_be_in_viewport(ratio=0.9)


def test_a_model_is_recorded_registered_and_loaded_through_a_server(store):
    import mlflow

    texts = ["The soup was delicious.", "Rude waiter."]
    model = mlflow.pyfunc.load_model(store.registered["confirmed"].uri)
    assert model.predict(texts) == aspectune.load(store.sweeps["confirmed"].path).predict(texts)
    assert len(model.predict(model.input_example)) == 1
    assert list(store.root.glob("artifacts/**/registered/*/model.safetensors"))
    again = store.sweeps["confirmed"].register("confirmed", if_better=sample("test"))
    assert (again.comparison.gain, again.alias_moved) == (0, False)


def test_the_table_leads_with_the_winner_and_outlasts_reload_and_back(store, page):
    sweep = store.sweeps["confirmed"]
    column = "score_on_fresh_seeds"
    page.goto(store.addresses["confirmed"])  # the other links were made later
    expect(first_run(page)).to_contain_text("winner")
    expect_columns(page, "score", column)
    page.get_by_role("button", name="Override saved view").click()
    expect(page.get_by_text("Your saved view was overridden")).to_be_visible()
    page.reload()
    expect_columns(page, "score", column)

    winner = first_run(page).inner_text()
    first_run(page).click()
    model = page.get_by_role("link", name="its model")
    expect(model).to_have_attribute("href", f"#/experiments/1/runs/{sweep.status().run_id}/artifacts/model")
    expect(page.get_by_text(f"{sweep.best().test['test']['f1']:.3f} on test")).to_be_attached()
    page.go_back()
    expect(first_run(page)).to_have_text(winner)
    expect_columns(page, "score", column)

    for index in range(3):
        page.locator(f".ag-row[row-index='{index}'] .ag-checkbox-input").check()
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.locator(".parcoords .axis-title").last).to_have_text("best_dev_f1")
    picture(page, "compare")


@pytest.mark.parametrize(("name", "width"), [("tested", 1280), ("untested", 1280), ("tested", 390)])
def test_after_auto_the_table_leads_with_the_final_model_and_shows_each_role(store, page, name, width):
    sweep = store.sweeps[name]
    page.set_viewport_size({"width": width, "height": 1000})
    page.goto(store.addresses[name])
    expect(first_run(page)).to_have_text(f"final-{sweep.path.name}")
    if width == 390:  # MLflow's own panels take the whole of a phone
        page.set_viewport_size({"width": 1280, "height": 1000})
        close_side_panels(page)
        page.set_viewport_size({"width": width, "height": 1000})
        expect(first_run(page)).to_be_in_viewport(ratio=0.9)
    roles = {name.partition("-")[2] for name in run_names(page)}
    picture(page, f"runs-{name}-{width}")
    assert {"winner", "default-rejected", "kept-fold-1", "in-final"} <= roles
    if width == 1280:
        expect_columns(page, "encoder", "score")
        expect(page.locator(".ag-row[row-index='0'] [col-id*='score']")).to_have_text(
            re.compile(f"^{sweep.best().score:.4f}"[:5])
        )
        expect(page.get_by_role("columnheader", name="epochs", exact=True)).to_have_count(0)
    first_run(page).click()
    expect(page.get_by_text(f"Expect f1 {sweep.best().score:.3f} on new text")).to_be_attached()


def test_pruned_and_failed_trials_are_named_and_several_sweeps_stay_apart(store, page):
    page.goto(store.addresses["troubled"])
    expect(first_run(page)).to_have_text("1-winner")
    assert {"0-default", "4-pruned", "5-failed"} <= set(run_names(page))
    page.goto("about:blank")
    page.goto(store.addresses["all"])
    assert {"final-hotel-reviews-2026", "final-cafe-reviews-2026", "troubled"} <= set(run_names(page))
    picture(page, "all")


def test_a_stored_sweep_has_its_own_table_and_learning_curves(store, page):
    page.goto(store.addresses["finished"] + "&compareRunsMode=CHART")
    expect(first_run(page)).to_have_text("final-sweep")
    expect(page.locator(".scatterlayer .trace").first).to_be_attached()


def test_the_sweep_leads_to_its_version_and_that_to_what_the_model_is_made_from(store, page):
    sweep = store.sweeps["tested"]
    page.goto(f"{store.registered['tested'].tracking_uri}/#/experiments/1/runs/{sweep.status().run_id}")
    link = page.get_by_role("link", name="version 1 of tested").get_attribute("href")
    page.goto(f"{store.registered['tested'].tracking_uri}/{link}")
    expect(page.get_by_text("dataframe_records")).to_be_attached()
    expect(page.get_by_text(f"Expect f1 {sweep.best().score:.3f}")).to_be_attached()
    expect(page.get_by_text("Inputs (0)")).to_be_attached()
    picture(page, "registry")
    link = page.get_by_role("link", name="registered as tested").get_attribute("href")
    page.goto(f"{store.registered['tested'].tracking_uri}/#{link.partition('#')[2].partition('/artifact')[0]}")
    expect(page.get_by_text("holds the weights of these runs")).to_be_attached()


def test_the_source_of_a_winners_version_is_the_run_that_trained_it(store, page):
    best = store.sweeps["confirmed"].best()
    page.goto(f"{store.registered['confirmed'].tracking_uri}/#/models/confirmed/versions/1")
    expect(page.get_by_text(f"f1 {best.score:.3f} on dev")).to_be_attached()
    expect(page.get_by_role("link", name=f"{best.trial}-seed-{best.seed}-model")).to_be_attached()


@pytest.fixture(scope="module")
def reports(store):
    folders = {name: SweepFolder(sweep.path) for name, sweep in store.sweeps.items()}
    return {name: write_report(folder, store.root / f"{name}.html").as_uri() for name, folder in folders.items()}


@pytest.mark.parametrize("width", [1280, 390])
@pytest.mark.parametrize("name", ["confirmed", "finished", "tested", "untested", "troubled"])
def test_the_report_leads_with_one_model_fits_and_asks_for_nothing(store, reports, page, name, width):
    messages, requests, best = [], [], store.sweeps[name].best()
    page.set_viewport_size({"width": width, "height": 800})
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", messages.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(reports[name])
    picture(page, f"report-{name}-{width}")
    assert (messages, {url.partition(":")[0] for url in requests} - {"data"}) == ([], {"file"})

    expect(page.locator("#headline dd").first).to_contain_text(f"f1 {best.score:.3f}")
    expect(page.locator("#headline dt", has_text="Gain")).to_be_in_viewport()
    expect(page.locator("#headline dt", has_text="Test")).to_have_count(len(best.described.test))
    expect(page.locator("#settings")).to_contain_text(f"learning_rate {best.described.params.learning_rate}")
    tops = [page.locator(part).bounding_box()["y"] for part in ("#labels", "#errors")]
    assert tops[1] - tops[0] < 800 or name == "finished"  # whose only stored errors are those of the search

    too_wide = "[...document.querySelectorAll('html, table, .error')].filter(e => e.scrollWidth > e.clientWidth)"
    assert page.evaluate(f"{too_wide}.map(e => e.id || e.tagName)") == []
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator("#labels td").evaluate_all(
        "all => all.every(e => getComputedStyle(e).overflowWrap != 'anywhere')"
    )
    expect(page.locator("#leaderboard .on-phone").first).to_be_visible(visible=width == 390)


def test_the_report_charts_only_what_differs_and_marks_the_default(reports, page):
    page.goto(reports["tested"])
    for title in ("Score against size", "Score against latency"):
        source = page.get_by_alt_text(title).get_attribute("src")
        assert all(word in base64.b64decode(source.partition(",")[2]) for word in (b"best trade-off", b"default"))
    page.goto(reports["troubled"])
    assert (page.locator("#shapes").count(), page.get_by_alt_text("Score against size").count()) == (0, 0)
    board = page.locator("#leaderboard").inner_text()
    assert all(word in board for word in ("0 default", "1 winner", "pruned", "failed"))
    curves = base64.b64decode(page.get_by_alt_text("Learning curves").get_attribute("src").partition(",")[2]).decode()
    assert len(set(re.findall(r'clip-path="[^"]*" style="fill: none; stroke: (#\w+)', curves))) >= 5
