"""MLflow's client, set up so that it contacts only the store, and an outage blocks nothing for long."""

import logging
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock

from aspectune.environment import environment
from aspectune.files import home
from aspectune.search.tracking import uri as uris

# MLflow reads these when it is imported.
os.environ.update(uris.NO_TELEMETRY)

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import schema as types

__all__ = [
    "Metric",
    "MlflowClient",
    "MlflowException",
    "Model",
    "ModelSignature",
    "Param",
    "Run",
    "RunTag",
    "connect",
    "our_settings",
    "types",
    "uploading",
]

# It reads these at each request. With its defaults, an outage blocks a call for minutes.
_RETRIES, _TIMEOUT = "MLFLOW_HTTP_REQUEST_MAX_RETRIES", "MLFLOW_HTTP_REQUEST_TIMEOUT"
_QUIET = {"MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true", "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false"}
_SETTINGS = {_RETRIES: "0", _TIMEOUT: "20", **_QUIET}
_set_by_us: set[str] = set()  # the variables that hold our values just now, and not the user's

_UPLOAD_RETRIES = 3
_LEAST_UPLOAD_SECONDS = 120
_SLOWEST_BYTES_PER_SECOND = 100_000


@contextmanager
def our_settings() -> Iterator[None]:
    """MLflow's settings hold for the whole process, which may be the user's. So ours last only for this block."""
    logger = logging.getLogger("mlflow")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with _unless_set_by_user(_SETTINGS):
            yield
    finally:
        logger.setLevel(level)


@contextmanager
def _unless_set_by_user(variables: Mapping[str, str]) -> Iterator[None]:
    unset = variables.keys() - os.environ.keys()
    _set_by_us.update(unset)
    try:
        with environment({name: value for name, value in variables.items() if name in _set_by_us}):
            yield
    finally:
        _set_by_us.difference_update(unset)


def uploading(files: Iterable[Path]) -> AbstractContextManager[None]:
    """Give these files the time that a slow link needs. A proxy may take them all in before the server answers."""
    seconds = _LEAST_UPLOAD_SECONDS + sum(file.stat().st_size for file in files) // _SLOWEST_BYTES_PER_SECOND
    return _unless_set_by_user({_RETRIES: str(_UPLOAD_RETRIES), _TIMEOUT: str(seconds)})


def connect(uri: str, experiment: str) -> tuple[MlflowClient, str]:
    """A client and the experiment's id. Store and experiment are made if they are missing."""
    database = uris.sqlite_path(uri)
    if database:
        database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{database}.lock") if database else nullcontext():  # two at once would both create the tables
        if database and not database.exists():
            _create_database(database)
        client = MlflowClient(uris.with_secrets(uri))
        name, attempt = experiment, 1
        existing = client.get_experiment_by_name(name)
        while existing and existing.lifecycle_stage != "active":  # a deleted experiment keeps its name
            attempt += 1
            name = f"{experiment}-{attempt}"
            existing = client.get_experiment_by_name(name)
        if existing:
            return client, existing.experiment_id
        artifacts = (database.parent if database else home()) / "artifacts"
        location = None if uris.is_server(uri) else artifacts.as_uri()
        return client, client.create_experiment(name, location, {"mlflow.experimentKind": "custom_model_development"})


def _create_database(path: Path) -> None:
    """Make the store aside, because one whose making was killed never opens."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    MlflowClient(uris.sqlite_uri(partial)).search_experiments()
    closed_copy = partial.with_suffix(".whole")  # Windows cannot rename an open file
    shutil.copyfile(partial, closed_copy)
    closed_copy.replace(path)
    with suppress(OSError):
        partial.unlink()
