"""A folder that all nodes can reach: a shared path, or an S3 URI."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from aspectune.errors import InputError, cause

_BUFFER_BYTES = 8 * 2**20


class Storage:
    def __init__(self, uri: str, *below: str) -> None:
        from pyarrow import fs  # the layer that Ray's own storage uses

        self.uri = uri
        try:
            self._system, root = fs.FileSystem.from_uri(uri) if "://" in uri else (fs.LocalFileSystem(), uri)
        except (OSError, ValueError) as error:
            raise self._unusable(error) from None
        self._is_local = self._system.type_name == "local"
        self._root = "/".join([root.rstrip("/"), *below])

    def _unusable(self, error: Exception) -> InputError:
        return InputError(f"storage {self.uri} cannot be used ({cause(error)}). Check it and its credentials.")

    @contextmanager
    def marker(self) -> Iterator[tuple[str, str]]:
        """Prove that the storage can be written, and yield its URI and a file that other nodes should see."""
        folder = f"check-{uuid.uuid4().hex}"
        try:
            self._create(f"{folder}/marker").close()
        except OSError as error:
            raise self._unusable(error) from None
        try:
            yield self.uri, f"{self._root}/{folder}/marker"
        finally:
            self.remove(folder)

    def _create(self, name: str) -> Any:
        path = f"{self._root}/{name}"
        if self._is_local:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        return self._system.open_output_stream(path)

    def upload(self, source: Path, name: str) -> None:
        """Upload a file. It appears whole or not at all, which an object store ensures by itself."""
        target = f"{name}.{uuid.uuid4().hex}.partial" if self._is_local else name
        with source.open("rb") as reader, self._create(target) as writer:
            shutil.copyfileobj(reader, writer, _BUFFER_BYTES)
        if target != name:
            self._system.move(f"{self._root}/{target}", f"{self._root}/{name}")

    def download(self, name: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with self._system.open_input_stream(f"{self._root}/{name}") as reader, target.open("wb") as writer:
            shutil.copyfileobj(reader, writer, _BUFFER_BYTES)

    def names(self, folder: str = "") -> list[str]:
        from pyarrow import fs

        selector = fs.FileSelector(f"{self._root}/{folder}".rstrip("/"), allow_not_found=True)
        return [info.base_name for info in self._system.get_file_info(selector) if info.extension != "partial"]

    def remove(self, folder: str = "") -> None:
        """Delete a folder. What cannot be deleted only takes space, so this never fails."""
        with suppress(OSError):
            self._system.delete_dir(f"{self._root}/{folder}".rstrip("/"))
