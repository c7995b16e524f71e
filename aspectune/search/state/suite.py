"""A suite: the folder of a sweep file that lists several tasks. It holds an ordinary sweep for each."""

from collections.abc import Callable, Sequence
from pathlib import Path

from aspectune.errors import InputError
from aspectune.files import DamagedFile, read_versioned, write_json
from aspectune.result import ByTask, ResultOfTask

FORMAT = 1
INDEX_FILE = "tasks.json"


def create(path: Path, tasks: Sequence[str]) -> None:
    write_json(path / INDEX_FILE, {"format": FORMAT, "tasks": tasks})


def members(path: Path) -> list[Path]:
    """The folders of a suite's sweeps; none if `path` is no suite."""
    if not (path / INDEX_FILE).is_file():
        return []
    try:
        return [path / task for task in read_versioned(path / INDEX_FILE, FORMAT)["tasks"]]
    except (DamagedFile, KeyError, TypeError):
        left = ", ".join(sorted(entry.name for entry in path.iterdir() if entry.is_dir()))
        raise InputError(
            f"{path / INDEX_FILE} is damaged. Nothing was changed. Restore it from a copy, "
            f"or name one of the sweeps that are left: {left}."
        ) from None


def sweeps_in(path: Path) -> list[Path]:
    """The folders of a suite's sweeps, or the one sweep's own."""
    return members(path) or [path]


def ask_each(path: Path, ask: Callable[[Path], ResultOfTask]) -> ResultOfTask | ByTask[ResultOfTask]:
    """The answer for a sweep; for a suite, that for each task."""
    tasks = members(path)
    return ByTask({task.name: ask(task) for task in tasks}) if tasks else ask(path)
