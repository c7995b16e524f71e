"""The folder of labelled parts. A part is there whole or not at all, so the folder is its own record of progress."""

from collections.abc import Mapping
from pathlib import Path

from aspectune.errors import InputError
from aspectune.files import read_versioned, write_json
from aspectune.trainables.storage import Storage

FORMAT = 1
_MANIFEST, _SUCCESS = "_aspectune.json", "_SUCCESS"  # Arrow, Spark and Ray pass over names that begin so


class OutputFolder:
    def __init__(self, uri: str, scratch: Path) -> None:
        """Refuses a folder that holds anything but the parts of an earlier run."""
        self._uri, self._storage, self._scratch = uri, Storage(uri), scratch / "output"
        self.present = set(self._storage.names()) if self._storage.files() != [""] else {""}
        if self.present and _MANIFEST not in self.present:
            raise InputError(f"--out {uri} already exists and is never overwritten. Name a new folder.")

    def begin(self, made_from: Mapping[str, str]) -> None:
        """`made_from` has a hash of each thing that decides the parts, under its name in words."""
        if self.present <= {_MANIFEST}:  # a run without a part binds to nothing
            write_json(self._scratch, {"format": FORMAT, "made_from": made_from})
            self._storage.upload(self._scratch, _MANIFEST)
            return
        self._storage.download(_MANIFEST, self._scratch)
        earlier = read_versioned(self._scratch, FORMAT).get("made_from", {})
        if changed := [name for name in made_from if earlier.get(name) != made_from[name]]:
            raise InputError(
                f"--out {self._uri} holds parts of an earlier run, which differs in {' and '.join(changed)}. "
                "Run the same command to go on with it, or name a new folder."
            )

    def write(self, name: str, content: bytes) -> None:
        self._scratch.write_bytes(content)
        self._storage.upload(self._scratch, name)

    def end(self) -> None:
        self._storage.remove_partial_files()
        self.write(_SUCCESS, b"")
