"""The real MLflow UI and the report, in Chromium. ASPECTUNE_SCREENSHOTS names a folder for pictures of them."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from aspectune.search.report import write_report
from aspectune.search.ui import mlflow_ui

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[only_loopback, "--no-proxy-server"])
        page = browser.new_page(viewport={"width": 1400, "height": 800})
        page.set_default_timeout(90_000)
        expect.set_options(timeout=90_000)
        yield page
        browser.close()


def picture(page, name):
    if folder := os.environ.get("ASPECTUNE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def test_the_ui_lists_the_trials_under_their_sweep_and_compares_two(sweep, page):
    with mlflow_ui(sweep.path, None) as (address, _):
        page.goto(address)
        expect(page.get_by_role("link", name="run 1", exact=True)).to_be_visible()
        for name in ("run 1-0-baseline", "run 1-1"):
            row = page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))
            row.get_by_role("checkbox").check()
        picture(page, "runs")
        page.get_by_role("button", name="Compare").click()
        expect(page.get_by_text("Comparing 2 Runs")).to_be_visible()
        expect(page.get_by_role("row").filter(has_text="learning_rate").last).to_be_attached()
        picture(page, "compare")


def test_the_report_opens_without_an_error_or_a_request(sweep, page, tmp_path):
    address, messages, requests = write_report(sweep.path, tmp_path / "report.html").as_uri(), [], []
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", messages.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address)
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") >= 3
    assert (messages, [url for url in requests if not url.startswith("data:")]) == ([], [address])
    picture(page, "report")
