"""The folder of a sweep file that lists several tasks. It holds an ordinary sweep for each."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from aspectune.errors import InputError
from aspectune.files import DamagedFile, read_versioned, write_json

FORMAT = 1
INDEX = "tasks.json"


def create(path: Path, tasks: Sequence[str]) -> None:
    write_json(path / INDEX, {"format": FORMAT, "tasks": tasks})


def members(path: Path) -> list[Path]:
    """Its sweeps' folders; none if `path` is no suite."""
    if not (path / INDEX).is_file():
        return []
    try:
        return [path / task for task in read_versioned(path / INDEX, FORMAT)["tasks"]]
    except (DamagedFile, KeyError, TypeError):
        left = ", ".join(sorted(entry.name for entry in path.iterdir() if entry.is_dir()))
        raise InputError(
            f"{path / INDEX} is damaged. Nothing was changed. Restore it from a copy, "
            f"or name one of the sweeps that are left: {left}."
        ) from None


def each(path: Path, ask: Callable[[Path], Any]) -> dict[str, Any]:
    """The answer for a sweep; for a suite, each task's answer under `tasks`."""
    found = members(path)
    return {"tasks": {member.name: ask(member) for member in found}} if found else dict(ask(path))
