"""A folder that all nodes can reach: a shared path, or an S3 URI."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from aspectune.errors import InputError, cause

_BUFFER_BYTES = 8 * 2**20


class Storage:
    def __init__(self, uri: str, *below: str) -> None:
        from pyarrow import fs  # the layer that Ray's own storage uses

        self.uri = uri
        try:
            self._system, root = fs.FileSystem.from_uri(uri if "://" in uri else Path(uri).absolute())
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
        hidden = PurePosixPath(name).with_name(f".{uuid.uuid4().hex}.partial")
        target = str(hidden) if self._is_local else name
        with source.open("rb") as reader, self._create(target) as writer:
            shutil.copyfileobj(reader, writer, _BUFFER_BYTES)
        if target != name:
            self._system.move(f"{self._root}/{target}", f"{self._root}/{name}")

    def download(self, name: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        source = f"{self._root}/{name}".rstrip("/")
        with self._system.open_input_stream(source, compression=None) as reader, target.open("wb") as writer:
            shutil.copyfileobj(reader, writer, _BUFFER_BYTES)

    @contextmanager
    def local_copy(self, name: str, scratch: Path) -> Iterator[Path]:
        """Yield one of the `files` on this machine, with its name."""
        if self._is_local:
            yield Path(self._root, name)
            return
        with TemporaryDirectory(dir=scratch) as folder:
            copy = Path(folder, PurePosixPath(self._root, name).name)
            self.download(name, copy)
            yield copy

    def files(self) -> list[str] | None:
        """The paths of all files below it, but for those under a name that begins with a dot or an underscore.

        If it is a file itself, its path is empty. None if nothing is there.
        """
        from pyarrow import fs

        try:
            kind = self._system.get_file_info(self._root).type
            if kind != fs.FileType.Directory:
                return [""] if kind == fs.FileType.File else None
            found = self._system.get_file_info(fs.FileSelector(self._root, recursive=True))
        except OSError as error:
            raise self._unusable(error) from None
        paths = (PurePosixPath(info.path).relative_to(self._root) for info in found if info.is_file)
        return sorted(str(path) for path in paths if not any(part.startswith((".", "_")) for part in path.parts))

    def remove_partial_files(self) -> None:
        """Those that a killed `upload` has left."""
        for path in Path(self._root).glob(".*.partial") if self._is_local else ():
            path.unlink(missing_ok=True)

    def names(self, folder: str = "") -> list[str]:
        from pyarrow import fs

        selector = fs.FileSelector(f"{self._root}/{folder}".rstrip("/"), allow_not_found=True)
        return [info.base_name for info in self._system.get_file_info(selector) if info.extension != "partial"]

    def remove(self, folder: str = "") -> None:
        """Delete a folder. What cannot be deleted only takes space, so this never fails."""
        with suppress(OSError):
            self._system.delete_dir(f"{self._root}/{folder}".rstrip("/"))
