"""Tables, and the values in their cells."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from aspectune.errors import visible
from aspectune.result import ByTask, ResultOfTask
from aspectune.terminal import show

if TYPE_CHECKING:
    from aspectune.models.config import Config


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print plain aligned columns, never wrapped or cut, so that they can be piped."""
    lines = [[visible(cell) for cell in row] for row in (header, *rows)]
    widths = [max(len(cell) for cell in column) for column in zip(*lines, strict=True)]
    for row in lines:
        show("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_by_task(result: ResultOfTask | ByTask[ResultOfTask], print_one: Callable[[ResultOfTask], None]) -> None:
    """Print the result for one task, or for each of several."""
    if not isinstance(result, ByTask):
        print_one(result)
        return
    for number, (task, of_task) in enumerate(result.tasks.items()):
        if number > 0:
            show()
        show(f"== {task} ==")
        print_one(of_task)


def format_setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def format_config(config: "Config") -> str:
    return " ".join(f"{name}={format_setting(value)}" for name, value in config.to_json().items())
