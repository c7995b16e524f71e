import os
import signal
from pathlib import Path

import pytest
from helpers import ROOT, TINY, new_driver
from hypothesis import settings

from aspectune.search.launch import LOCAL, QUIET
from aspectune.search.store import OFFLINE

os.environ.update(QUIET | LOCAL | OFFLINE)  # before any test imports Ray or MLflow
os.environ.pop("MLFLOW_TRACKING_URI", None)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and its children would too

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def aspectune_home(tmp_path_factory):
    os.environ["ASPECTUNE_HOME"] = str(tmp_path_factory.mktemp("home"))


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
