"""Downloading public data sets, checked against their known hashes."""

import http.client
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from aspectune.errors import InputError, SweepError, cause, is_disk_full
from aspectune.files import new_file, sha256
from aspectune.redaction import has_secrets

_CHUNK = 1 << 16
_MOST_BYTES = 200 * 2**20  # many times the largest file

OnProgress = Callable[[str, int, int | None], None]  # a file, the bytes so far, and its size


@dataclass(frozen=True)
class DataSet:
    terms: str
    url: str
    files: dict[str, str]  # the SHA-256 of each path under the URL


DATA_SETS = {
    "germeval2017": DataSet(
        "GermEval 2017 was labelled by Wojatzki et al. (2017). Licence: CC BY-NC 2.0, so no commercial use.",
        "http://ltdata1.informatik.uni-hamburg.de/germeval2017",
        {
            "train-2017-09-15.xml": "b90022252e733bd4ed7b85a7c587d630e0dd706341fd86852d973d876abf237a",
            "dev-2017-09-15.xml": "f15e35909055f6368266b28cca36f5c3a72872e50b0ebe33d4a436db85957880",
            "test_syn-2017-09-15.xml": "8d535d130493e339af92d179c3438f7d90ab660935a9627fd06e6fd14505c61c",
            "test_dia-2017-09-15.xml": "18aad7a8224a16756210dbc6e22e1c6fae26817c91ce17593faeeb933c1557dd",
        },
    ),
    "mams": DataSet(
        "MAMS was labelled by Jiang et al. (2019). Licence: Apache-2.0.",
        "https://raw.githubusercontent.com/siat-nlp/MAMS-for-ABSA/cddcdb0f423b3fdb2c76b70744737abed3a00d17/data",
        {
            "MAMS-ACSA/raw/train.xml": "24c6a1a9f769ec5a9a1fc9a63077001339cec65317e3e72cf053d8055ec5f1ac",
            "MAMS-ACSA/raw/val.xml": "d4536b0ced8e77f53f88ff1835fcf561e0de02e41a509982f76eb9b8a375b2ed",
            "MAMS-ACSA/raw/test.xml": "cc0dc3c5b711653daa9ac886c6517d3ebf8752954b73715692d7765fec4a57f5",
            "MAMS-ATSA/raw/train.xml": "26ba39142b28169ebc80408294f4e27493bd1e127c6aa2e85ab4bc750bf8017a",
            "MAMS-ATSA/raw/val.xml": "5b7d225e2f9482a3814f15aed04ff8323105171a47d22d9899d871c4e0ba86ca",
            "MAMS-ATSA/raw/test.xml": "f1a5f53b785335e9c57a1f82b1415026f821040b9e9662a2e467d47a54f20aa9",
        },
    ),
}


def fetch(data_set: DataSet, out: Path, mirror: str | None, on_progress: OnProgress) -> list[Path]:
    """Download the files that are not there yet. One that fails does not stop the others."""
    if mirror and not mirror.startswith(("http://", "https://")):
        raise InputError(f"--mirror {mirror}: write an address that starts with http:// or https://.")
    if mirror and has_secrets(mirror):
        raise InputError(
            f"--mirror {mirror}: a server that needs a login is not supported. Download the files by hand."
        )
    paths = {name: out / name.replace("/raw/", "/") for name in data_set.files}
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
