"""Downloading public data sets, checked against their known hashes."""

import http.client
import urllib.request
from collections.abc import Callable
from pathlib import Path

from aspectune.data.public_sets import DataSet
from aspectune.errors import InputError, SweepError, cause, is_disk_full
from aspectune.files import new_file, sha256
from aspectune.redaction import has_secrets

_CHUNK = 1 << 16
_MOST_BYTES = 200 * 2**20  # many times the largest file

OnProgress = Callable[[str, int, int | None], None]  # a file, the bytes so far, and its size


def fetch(data_set: DataSet, out: Path, mirror: str | None, on_progress: OnProgress) -> list[Path]:
    """Download the files that are not there yet. One that fails does not stop the others."""
    if mirror and not mirror.startswith(("http://", "https://")):
        raise InputError(f"--mirror {mirror}: write an address that starts with http:// or https://.")
    if mirror and has_secrets(mirror):
        raise InputError(
            f"--mirror {mirror}: a server that needs a login is not supported. Download the files by hand."
        )
    paths = {name: out / data_set.local_path(name) for name in data_set.files}
    for name, path in paths.items():
        if path.exists() and sha256(path) != data_set.files[name]:
            raise InputError(f"{path} is not the published file, and is never overwritten. Move it, or change --out.")
    failures = []
    for name, path in paths.items():
        url = f"{(mirror or data_set.url).rstrip('/')}/{name}"
        try:
            if not path.exists():
                _download(url, path, data_set.files[name], on_progress)
        except (OSError, ValueError, http.client.HTTPException) as error:
            if is_disk_full(error):
                raise
            failures.append(f"  {url}: {cause(error)}")
    if failures:
        advice = "Run the command again later, or name another server with --mirror."
        raise SweepError("\n".join([f"{len(failures)} of {len(paths)} files were not fetched:", *failures, advice]))
    return list(paths.values())


def _download(url: str, path: Path, expected: str, on_progress: OnProgress) -> None:
    with urllib.request.urlopen(url, timeout=30) as reply:
        path.parent.mkdir(parents=True, exist_ok=True)
        size = reply.length
        with new_file(path) as partial:
            with partial.open("wb") as stream:
                for chunk in iter(lambda: reply.read(_CHUNK), b""):
                    if stream.tell() >= _MOST_BYTES:
                        break
                    stream.write(chunk)
                    on_progress(str(path), stream.tell(), size)
            checksum = sha256(partial)
            if checksum != expected:
                raise ValueError(f"its SHA-256 is {checksum}, and the published file's is {expected}")
