"""File helpers: writes that are all or nothing, hashes, and the user's own folder."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from aspectune.errors import InputError
from aspectune.units import format_size

_DEFAULT_HOME = os.path.expanduser("~/.aspectune")  # noqa: PTH111 (now, as HOME is another while Ray starts)
_READ_AND_WRITE = 0o666


def home() -> Path:
    """Where the things live that a user's sweeps share."""
    return Path(os.environ.get("ASPECTUNE_HOME") or _DEFAULT_HOME).expanduser().resolve()


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def size_of(folder: Path) -> int:
    size = 0
    for file in folder.rglob("*"):
        with suppress(OSError):  # a running sweep may have deleted it
            size += file.stat().st_size if file.is_file() else 0
    return size


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")


def _flush(path: Path) -> None:
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that replaces `path` in one step, so that a crash leaves the old content or the new."""
    partial = _partial(path)
    try:
        yield partial
        _flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a scratch file that becomes `path` if the block succeeds. A file that has appeared there is left alone."""
    partial = _partial(path)
    try:
        yield partial
        _flush(partial)
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            raise _kept_aside(partial, path) from None
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _kept_aside(partial: Path, path: Path) -> InputError:
    """Save work whose place was taken meanwhile, and return the error that says where it is."""
    aside = path.with_stem(f"{path.stem}-{uuid.uuid4().hex[:8]}")
    shutil.move(partial, aside)
    return InputError(f"{path} was written by something else meanwhile, and is never overwritten. See {aside} instead.")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


class DamagedFile(InputError):
    """A file of ours that no longer holds what was written."""


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Read a JSON file of ours that carries a format version."""
    try:
        content: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        version = int(content["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedFile(f"{path}: the file is damaged ({error}). Restore it from a copy.") from None
    if version > newest:
        raise InputError(f"{path}: format {version} is newer than this release reads ({newest}). Upgrade Aspectune.")
    return content


def versions(libraries: Iterable[str]) -> dict[str, str]:
    return {name: metadata.version(name) for name in libraries}


def _nearest_existing(path: Path) -> Path:
    return next(parent for parent in (path, *path.absolute().parents) if parent.exists())


def require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(_nearest_existing(folder)).free
    if free < needed:
        raise InputError(
            f"{folder}: its disk has {format_size(free)} free, and the models need {format_size(needed)}. "
            "Free some space, or use another disk."
        )


def require_new_file(path: Path, suffixes: Sequence[str] = ()) -> None:
    if path.exists() or not path.parent.is_dir():
        raise InputError(f"--out {path}: name a new file in a folder that exists. No file is overwritten.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"--out {path}: its ending does not tell the format. End it in {' or '.join(suffixes)}.")


def require_unused(folder: Path) -> None:
    """Refuse an output folder that holds anything or cannot be made."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is never overwritten. Name a new folder with --out.")
    parent = _nearest_existing(folder)
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{folder} cannot be made: {parent} is not a writable folder. Choose another --out.")


@contextmanager
def new_folder(path: Path, *, is_output: bool = False) -> Iterator[Path]:
    """Yield a scratch folder whose files become those of `path` only if the block succeeds.

    An empty `path` may be a mount point or the working directory, so it is filled instead of replaced.
    If something else fills it meanwhile, that is a `FileExistsError`; but a command's output is kept beside it.
    """
    is_there = path.exists()
    partial = _partial(path / "new" if is_there else path)
    partial.mkdir(parents=True)
    try:
        yield partial
        usual_mode = partial.stat().st_mode & _READ_AND_WRITE  # by the umask; safetensors lets only the owner read
        for file in filter(Path.is_file, partial.rglob("*")):
            _flush(file)
            with suppress(OSError):  # not every file system has modes
                file.chmod(usual_mode)
        if _is_taken(path):
            raise _kept_aside(partial, path) if is_output else FileExistsError(f"{path} is not empty")
        if is_there:
            for entry in list(partial.iterdir()):
                entry.rename(path / entry.name)
        else:
            partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _is_taken(folder: Path) -> bool:
    """Whether it holds anything but our scratch."""
    return folder.is_file() or any(entry.suffix != ".partial" for entry in folder.glob("*"))
