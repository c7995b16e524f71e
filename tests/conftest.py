import gc
import os
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from helpers import COMMAND, ROOT, SAMPLE, TINY, best_of, new_driver, play, status_of
from hypothesis import settings

from aspectune.search.runners.ray_session import LOOPBACK_RAY, QUIET_RAY
from aspectune.search.tracking.uri import NO_TELEMETRY

os.environ.update(QUIET_RAY | LOOPBACK_RAY | NO_TELEMETRY)  # before any test imports Ray or MLflow
os.environ["OMP_NUM_THREADS"] = "1"  # two tests run at once
os.environ.update(RAY_worker_niceness="0")  # or Ray's workers starve beside the other test
os.environ.pop("MLFLOW_TRACKING_URI", None)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and its children would too

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a slow fixture stay in one process."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("sweep" if "sweep" in item.fixturenames else item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def aspectune_home(tmp_path_factory):
    os.environ["ASPECTUNE_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module", autouse=True)
def quick_garbage_collection():
    """Each run collects garbage, and would walk through all that has been imported."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("ASPECTUNE_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the public data sets are not in {folder}; set ASPECTUNE_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def tiny():
    from aspectune.models.encoder import resolve

    return resolve(TINY)


@pytest.fixture(scope="session")
def tokenizer(tiny):
    from aspectune.models.encoder import load_tokenizer

    return load_tokenizer(tiny.folder)


@pytest.fixture
def any_script(monkeypatch):
    """The stored encoders know only a few dozen words, and stand-ins for listed ones have no tokenizer."""
    from aspectune.planning import known_script

    monkeypatch.setattr(known_script, "unknown_share", lambda *_: 0)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns its exit code, stdout and stderr."""
    import logging

    from aspectune.cli.main import main

    def run(*args):
        capsys.readouterr()
        code = main([str(arg) for arg in args])
        return code, *capsys.readouterr()

    yield run
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    logger = logging.getLogger("aspectune")
    logger.handlers, logger.propagate = [], True


@pytest.fixture
def start(tmp_path):
    """Makes drivers, for tests that play the workers' part."""
    drivers = []

    def start(name="sweep", **settings):
        drivers.append(new_driver(tmp_path / name, **settings))
        return drivers[-1]

    yield start
    for driver in drivers:
        driver.study.close()


@pytest.fixture(scope="session")
def sweep(tmp_path_factory, tiny):
    """A real sweep, run from a folder with a space in its name, on relative paths, while its sockets are watched."""
    cwd = shutil.copytree(SAMPLE, tmp_path_factory.mktemp("sweep") / "my reviews")
    shutil.copytree(tiny.folder, cwd / "encoder")
    flags = ["--model", "encoder", "--trials", "4", "--set", "space.epochs=3", "--set", "resources.cpus=1"]
    flags += ["--task", "aspects", "--set", "search.prune=false", "--set", "resources.parallel=2"]
    addresses, workers, open_to_others = set(), set(), set()
    with (cwd / "out").open("w") as out, (cwd / "err").open("w") as err:
        process = psutil.Popen(
            [*COMMAND, "sweep", "demo.yaml", *flags, "--out", "run 1"], cwd=cwd, stdout=out, stderr=err
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                for member in (process, *process.children(recursive=True)):
                    addresses |= {end.ip for c in member.net_connections() for end in (c.laddr, c.raddr) if end}
                    if "Trainable" in " ".join(member.cmdline()):
                        workers.add(member.pid)
                    for word in member.cmdline():
                        if word.startswith("--temp_dir="):  # the raylet's
                            folders = [Path(word.partition("=")[2]), Path(word.partition("=")[2]).parent]
                            open_to_others.add(all(folder.stat().st_mode & 0o077 for folder in folders))
            time.sleep(0.3)
    stdout, stderr = (cwd / "out").read_text(), (cwd / "err").read_text()
    assert process.returncode == 0, stderr
    path = cwd / "run 1"
    best, status = best_of(path), status_of(path)
    return SimpleNamespace(**locals())


@pytest.fixture
def project(start, tmp_path, tiny):
    """A folder with data, an encoder and a sweep of one trial."""
    root = shutil.copytree(SAMPLE, tmp_path / "project")
    shutil.copytree(tiny.folder, root / "encoder")
    driver = start("project/sweep", **{"data.train": root / "train.jsonl", "space.model": root / "encoder"})
    play(driver, driver.next_trial(), [0.5])
    return root


@pytest.fixture
def stored_auto(tmp_path):
    """A copy of a finished `auto` sweep of format 3, with its data, its encoder and its exports."""
    return shutil.copytree(ROOT / "tests" / "stored" / "format-3-auto", tmp_path / "stored")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[only_loopback, "--no-proxy-server"])
        expect.set_options(timeout=30_000)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(30_000)
    yield page
    page.close()
