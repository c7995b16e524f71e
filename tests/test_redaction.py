"""Passwords and tokens are used, and never shown or stored."""

import json
import socket
import string
from urllib.parse import quote

import pytest
from helpers import play, sample_flags
from hypothesis import given
from hypothesis import strategies as st

from aspectune.redaction import redact, without_secrets
from aspectune.search.tracking.uri import chosen_uri, with_secrets

SECRET = "madeUp77"


@pytest.mark.parametrize(
    ("uri", "public"),
    [
        ("http://user@example.org:madeUp77@127.0.0.1:5055", "http://127.0.0.1:5055"),
        ("https://madeUp77@127.0.0.1/mlflow", "https://127.0.0.1/mlflow"),
        ("postgresql://me:a/b@c#madeUp77@127.0.0.1/runs", "postgresql://me@127.0.0.1/runs"),
        ("postgresql://127.0.0.1:5432/runs?user=a@b&password=madeUp77", "postgresql://127.0.0.1:5432/runs?user=a@b"),
        ("mysql://me@127.0.0.1/runs?passwd=madeUp77&charset=utf8", "mysql://me@127.0.0.1/runs?charset=utf8"),
        ("http://u:2024/madeUp77=cd@127.0.0.1:5", "http://127.0.0.1:5"),
        ("http://u:2024?a=madeUp77@127.0.0.1:5", "http://127.0.0.1:5"),
        ("http://u:madeUp77&key=cd@127.0.0.1:5", "http://127.0.0.1:5"),
        ("postgresql://u:madeUp77@127.0.0.1/db?options=me@corp", "postgresql://u@127.0.0.1/db?options=me@corp"),
        ("mssql+pyodbc:///?odbc_connect=PWD%3DmadeUp77", "mssql+pyodbc:///"),
    ],
)
def test_a_secret_in_the_tracking_uri_is_used_and_never_shown(monkeypatch, uri, public):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert chosen_uri() == without_secrets(public) == public
    assert with_secrets(public) == uri
    assert SECRET not in redact(f"request to '{uri}' failed")


@given(password=st.text(string.ascii_letters + string.punctuation, max_size=12), is_quoted=st.booleans())
def test_any_password_is_taken_out(password, is_quoted):
    password = f"pw{password}{SECRET}"
    uri = f"postgresql://me:{quote(password, safe='') if is_quoted else password}@127.0.0.1/runs"
    assert without_secrets(uri) == "postgresql://me@127.0.0.1/runs"
    assert SECRET not in redact(f"no answer from {uri}.")


@pytest.mark.parametrize(
    "uri", ["sqlite:////home/a@b/x.db", "s3://b/p?region=r&endpoint_override=h:1", "databricks://a"]
)
def test_a_uri_without_secrets_stays(uri):
    assert without_secrets(uri) == redact(uri) == uri


def test_no_command_shows_or_stores_the_password_of_a_server_that_is_down(cli, start, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv(
            "MLFLOW_TRACKING_URI", f"http://user@example.org:{SECRET}@127.0.0.1:{unused.getsockname()[1]}"
        )
        driver = start()
        play(driver, driver.next_trial(), [0.5])
        path = driver.folder.path
        said = [
            cli(*command) for command in (["status", path], ["report", path], ["register", path, "a"], ["ui", path])
        ]
    assert all("MLflow at http://127.0.0.1" in stderr for _, _, stderr in said)
    assert SECRET not in str(said)
    assert not [file for file in path.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()]


def test_a_password_that_an_earlier_release_stored_is_removed(cli, start):
    folder = start().folder
    stored = json.loads(folder.manifest_file.read_text()) | {"tracking_uri": f"http://a@b:{SECRET}@127.0.0.1:1"}
    folder.manifest_file.write_text(json.dumps(stored))
    assert SECRET not in str(cli("status", folder.path)) + folder.manifest_file.read_text()


@pytest.mark.parametrize(
    "flag",
    [
        f"--set=storage=s3://key:{SECRET}@bucket/state",
        f"--set=storage=s3://key:a/{SECRET}@bucket/state",
        f"--set=storage=abfs://container/state?sv=1&sig={SECRET}",
        f"--set=storge=s3://key:{SECRET}@bucket",
        f"--address=ray://me:{SECRET}@127.0.0.1:1",
    ],
)
def test_a_refusal_does_not_quote_the_secret(cli, tmp_path, flag):
    code, _, stderr = cli("sweep", *sample_flags(), flag, "--out", tmp_path / "sweep")
    assert (code, SECRET in stderr, (tmp_path / "sweep").exists()) == (2, False, False)
