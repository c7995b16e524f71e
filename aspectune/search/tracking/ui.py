"""The MLflow UI, served on loopback."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile

import psutil

from aspectune.errors import InputError, SweepError, cause
from aspectune.redaction import redact_foreign
from aspectune.search.state.folder import SweepFolder
from aspectune.search.tracking import uri as uris
from aspectune.search.tracking.view import view_of
from aspectune.spaces.spec import SweepSpec

_HOST = "127.0.0.1"
_START_SECONDS = 120


@contextmanager
def mlflow_ui(folders: list[SweepFolder], port: int | None) -> Iterator[tuple[str, "subprocess.Popen[bytes] | None"]]:
    """Yield the address of these sweeps' runs, or of all sweeps', and the server if one had to be started."""
    uri = folders[0].manifest.tracking_uri if folders else uris.chosen_uri()
    experiment = (folders[0].spec if folders else SweepSpec()).experiment
    from aspectune.search.tracking.client import connect, our_settings  # slow to import

    try:
        with our_settings():
            client, experiment_id = connect(uri, experiment)
    except Exception as error:  # MLflow, SQLAlchemy and the database's driver each have their own types
        raise SweepError(f"MLflow at {uri} cannot be reached ({cause(error)[:200]}). Check that it is up.") from None
    page = f"/#/experiments/{experiment_id}/runs?workflowType=machine_learning"
    view = view_of(folders)
    with suppress(Exception), our_settings():  # a store that we may only read still has the plain table
        client.set_experiment_tag(experiment_id, f"mlflow.sharedViewState.{view.key}", view.tag_value)
        page += f"&viewStateShareKey={view.key}"
    if uris.is_server(uri):
        yield uri.rstrip("/") + page, None
        return
    port = _free_port(port)
    with mlflow_server(uris.with_secrets(uri), port) as server:
        yield f"http://{_HOST}:{port}{page}", server


@contextmanager
def mlflow_server(uri: str, port: int, *options: str) -> Iterator["subprocess.Popen[bytes]"]:
    """Run a server with one worker and no job runner, which take it from 2.4 GB to 0.4."""
    command = [sys.executable, "-m", "mlflow", "server", "--host", _HOST, "--port", str(port), "--workers", "1"]
    settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with TemporaryFile() as output:
        env = {**os.environ, **uris.NO_TELEMETRY, **settings}
        server = subprocess.Popen([*command, *options], env=env, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    output.seek(0)
                    said = redact_foreign(output.read().decode(errors="replace"))
                    raise SweepError(f"the MLflow server did not start:\n{said[-2000:]}")
                time.sleep(0.2)
            yield server
        finally:
            with suppress(psutil.Error):
                for process in psutil.Process(server.pid).children(recursive=True):
                    process.kill()
            server.kill()
            server.wait()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [5000, 0]:
        with suppress(OSError, OverflowError), socket.create_server((_HOST, port)) as listener:
            return int(listener.getsockname()[1])
    raise InputError(f"--port {wanted} is in use or not allowed. Choose another, or leave it out.")
