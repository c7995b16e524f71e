"""File helpers: writes that are all or nothing, hashes, and the user's own folder."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aspectune.errors import InputError

PARTIAL = ".partial"


def home() -> Path:
    """Where the things live that a user's sweeps share."""
    return Path(os.environ.get("ASPECTUNE_HOME") or "~/.aspectune").expanduser().resolve()


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL}")


def _flush(path: Path) -> None:
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())


def write_text(path: Path, text: str) -> None:
    """Replace `path` in one step, so that a crash leaves the old content or the new."""
    partial = _partial(path)
    try:
        partial.write_text(text, encoding="utf-8")
        _flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """Read a JSON file of ours that carries a format version."""
    try:
        content: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        version = int(content["format"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: the file is damaged ({error}). Restore it from a copy.") from None
    if version > newest:
        raise InputError(f"{path}: format {version} is newer than this release reads ({newest}). Upgrade Aspectune.")
    return content


def require_unused(folder: Path) -> None:
    """Refuse an output folder that holds anything or cannot be made."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists and is never overwritten. Name a new folder with --out.")
    parent = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{folder} cannot be made: {parent} is not a writable folder. Choose another --out.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` only if the block succeeds."""
    partial = _partial(path)
    partial.mkdir(parents=True)
    try:
        yield partial
        for file in partial.rglob("*"):
            if file.is_file():
                _flush(file)
        if path.exists():
            path.rmdir()
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
