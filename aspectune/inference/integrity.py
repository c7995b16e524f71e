"""Checking that a saved model's files are whole, without loading the model."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open

from aspectune.errors import InputError, cause
from aspectune.files import sha256, write_json

CHECKSUMS = "checksums.json"
_ALWAYS_THERE = ("aspectune.json", "config.json", "tokenizer.json")


def write_checksums(folder: Path) -> None:
    """Record the hashes of the weights, so that a changed byte shows later."""
    write_json(folder / CHECKSUMS, {path.name: sha256(path) for path in sorted(folder.glob("*.safetensors"))})


def require_whole(folder: Path) -> None:
    """Refuse a model with a file that is missing, cut short or, where there are checksums, changed."""
    for path in _expected_files(folder):
        if not path.is_file():
            raise _damaged(path, "it is missing")
    for path in sorted(folder.glob("*.safetensors")):
        try:
            with safe_open(path, "numpy"):  # checks the header against the file's size
                pass
        except SafetensorError as error:
            raise _damaged(path, cause(error)) from None
    contents = {path.name: _read_json(path) for path in sorted(folder.glob("*.json"))}
    for name, checksum in contents.get(CHECKSUMS, {}).items():
        if not (folder / name).is_file():
            raise _damaged(folder / name, "it is missing")
        if sha256(folder / name) != checksum:
            raise _damaged(folder / name, "it has changed since it was saved")


def _expected_files(folder: Path) -> list[Path]:
    weights = ("part-0.safetensors",) if any(folder.glob("part-*")) else ("model.safetensors", "head.safetensors")
    return [folder / name for name in (*_ALWAYS_THERE, *weights)]


def _read_json(path: Path) -> dict[str, str]:
    try:
        content: dict[str, str] = json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise _damaged(path, cause(error)) from None
    return content


def _damaged(path: Path, problem: str) -> InputError:
    return InputError(
        f"{path}: the model is damaged ({problem}). Restore the file from a copy. "
        "Or delete the model's folder, and `aspectune best` gives the config that trains it again."
    )
