"""Which MLflow store a sweep is recorded in. It imports no MLflow."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import unquote

from aspectune.errors import InputError
from aspectune.files import home
from aspectune.redaction import redact_foreign, without_secrets

_SQLITE = "sqlite:///"

NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}


def chosen_uri() -> str:
    """The store that MLFLOW_TRACKING_URI names, without its password; else the user's shared SQLite file."""
    uri = os.environ.get("MLFLOW_TRACKING_URI", "").strip() or sqlite_uri(home() / "mlflow.db")
    if path := sqlite_path(uri):
        _, mark, query = uri.partition("?")
        return sqlite_uri(path.expanduser().resolve()) + mark + query
    if uri.startswith("databricks"):
        raise InputError(
            "MLFLOW_TRACKING_URI names Databricks, whose experiments and registry Aspectune cannot use. "
            "Write sqlite:///mlflow.db or http://HOST:PORT, or unset it."
        )
    if "://" not in uri or uri.partition("://")[0].lower() in ("file", "sqlite"):
        raise InputError(
            f"MLFLOW_TRACKING_URI is '{redact_foreign(uri.rpartition('@')[2])}', which is no database or server. "
            "Write sqlite:///mlflow.db or http://HOST:PORT, or unset it."
        )
    return without_secrets(uri)


def with_secrets(uri: str) -> str:
    """The URI to connect to. A password is never stored, so it comes from the environment each time."""
    named = os.environ.get("MLFLOW_TRACKING_URI", "").strip()
    return named if without_secrets(named) == uri else uri


def sqlite_uri(path: Path) -> str:
    """SQLAlchemy decodes a % in it, and ends the path at a ?."""
    return _SQLITE + str(path).replace("%", "%25").replace("?", "%3F")


def sqlite_path(uri: str) -> Path | None:
    return Path(unquote(uri.removeprefix(_SQLITE).partition("?")[0])) if uri.startswith(_SQLITE) else None


def lacks_run(uri: str, run_id: str) -> bool:
    """Whether a SQLite store is gone or no longer has this run. Asking MLflow would take seconds."""
    path = sqlite_path(uri)
    if path is None:
        return False
    if not path.exists():
        return True
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        return not database.execute("SELECT 1 FROM runs WHERE run_uuid = ?", [run_id]).fetchone()
    return False


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))
