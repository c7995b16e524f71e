"""Tables, and the values in their cells."""

import json
import unicodedata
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
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for row in lines:
        show("  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip())


def _width(text: str) -> int:
    """In a terminal, where a Chinese character takes two columns, and an accent or a joiner none."""
    spacing = (character for character in text if unicodedata.category(character) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(character) in ("W", "F") else 1 for character in spacing)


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
