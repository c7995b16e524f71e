"""The folder of a sweep file that lists several tasks. It holds an ordinary sweep for each."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from aspectune.files import read_versioned, write_json

FORMAT = 1
_INDEX = "tasks.json"


def create(path: Path, tasks: Sequence[str]) -> None:
    write_json(path / _INDEX, {"format": FORMAT, "tasks": tasks})


def members(path: Path) -> list[Path]:
    """Its sweeps' folders; none if `path` is no suite."""
    if not (path / _INDEX).is_file():
        return []
    return [path / task for task in read_versioned(path / _INDEX, FORMAT)["tasks"]]


def each(path: Path, ask: Callable[[Path], Any]) -> dict[str, Any]:
    """The answer for a sweep; for a suite, each task's answer under `tasks`."""
    found = members(path)
    return {"tasks": {member.name: ask(member) for member in found}} if found else dict(ask(path))
