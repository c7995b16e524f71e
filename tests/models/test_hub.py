"""What a user is told when the hub gives no encoder. A server on loopback plays the hub."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from aspectune import InputError
from aspectune.models.encoder import resolve

COMMIT = "a" * 40


@pytest.fixture
def hub(tmp_path, monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        status, error_code = 503, ""

        def do_HEAD(self):
            self.send_response(self.status)
            self.send_header("X-Error-Code", self.error_code)
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_GET = do_HEAD

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda seconds: None)  # between its retries
        yield Hub
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "error_code", "message"),
    [
        (401, "GatedRepo", "is gated. Accept its terms .* `hf auth login`"),
        (401, "RepoNotFound", "cannot be found on the hub.* If it is private, log in"),
        (503, "", "the hub cannot be reached"),
    ],
)
def test_the_hubs_refusal_is_named(hub, status, error_code, message):
    hub.status, hub.error_code = status, error_code
    with pytest.raises(InputError, match=message):
        resolve("some/encoder")


def test_weights_that_an_offline_cache_lacks_are_not_called_missing(hub, tiny, tmp_path, monkeypatch):
    snapshot = tmp_path / "models--some--encoder" / "snapshots" / COMMIT
    snapshot.mkdir(parents=True)
    for file in tiny.files():
        if file.suffix in (".json", ".txt"):
            (snapshot / file.name).write_bytes(file.read_bytes())
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="the hub cannot be reached"):
        resolve("some/encoder", revision=COMMIT)
