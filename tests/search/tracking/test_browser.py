"""The real MLflow UI and the report, in Chromium. ASPECTUNE_SCREENSHOTS names a folder for pictures of them."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from aspectune.search.results.report import write_report
from aspectune.search.state.folder import SweepFolder
from aspectune.search.tracking.ui import mlflow_ui

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[only_loopback, "--no-proxy-server"])
        page = browser.new_page(viewport={"width": 1400, "height": 800})
        page.set_default_timeout(30_000)
        expect.set_options(timeout=30_000)
        yield page
        browser.close()


def picture(page, name):
    if folder := os.environ.get("ASPECTUNE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))


def test_the_ui_ranks_the_trials_compares_two_and_leads_from_one_to_its_sweep(sweep, page):
    with mlflow_ui([SweepFolder(sweep.path)], None) as (address, _):
        page.goto(address)
        expect(page.get_by_text("5 matching runs")).to_be_visible()
        expect(page.get_by_role("gridcell", name=str(sweep.best["dev"]["f1"])).first).to_be_visible()
        ranked = sorted(sweep.status["trials"], key=lambda trial: (-trial["score"], -trial["number"]))
        names = [f"run 1-{trial['number']}" + "-baseline" * trial["baseline"] for trial in ranked]
        places = [int(row(page, name).get_attribute("row-index")) for name in names]
        assert places == sorted(places)
        picture(page, "runs")
        for name in names[:2]:
            row(page, name).locator(".ag-checkbox-input").check()
        page.get_by_role("button", name="Compare", exact=True).click()
        expect(page.get_by_text("Comparing 2 Runs")).to_be_visible()
        expect(page.get_by_role("row").filter(has_text="learning_rate").last).to_be_attached()
        picture(page, "compare")

        page.goto(address + "&compareRunsMode=CHART")
        page.reload()
        expect(page.get_by_text("dev_f1", exact=True).first).to_be_visible()
        expect(page.locator(".scatterlayer .trace").first).to_be_attached()
        picture(page, "curves")

        page.goto(address.partition("/runs")[0] + f"/runs/{ranked[0]['run_id']}")
        parent = page.locator(f"a[href$='{sweep.status['run_id']}']").first
        expect(parent).to_have_text("run 1")


def test_the_report_opens_without_an_error_or_a_request(sweep, page, tmp_path):
    address, messages, requests = write_report(SweepFolder(sweep.path), tmp_path / "report.html").as_uri(), [], []
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", messages.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") >= 3
    assert (messages, [url for url in requests if not url.startswith("data:")]) == ([], [address])
    picture(page, "report")
