"""What a cell of labels says, however a spreadsheet or a labelling tool has written it."""

import ast
import json
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from aspectune.data.labels import is_polarity, whole_characters
from aspectune.data.tables.table import is_blank
from aspectune.errors import brief

_NOTHING = {"null", "none", "na", "n/a", "#n/a", "nan", "-", "–", "not mentioned"}
_SUFFIX = re.compile(r"(.*[^\s#|/_(=-])\s*[#|/_(=-]\s*(\w+)\)?", re.DOTALL)
_MOST_CHARACTERS = 1_000_000


class Entry(NamedTuple):
    """One label of a cell, before its values are checked."""

    category: str | None
    polarity: str | None = None
    start: object = None
    end: object = None
    target: str = ""
    is_absent: bool = False  # its polarity says that the category is not mentioned


def cell_text(cell: object) -> str:
    """A cell as text, which is empty where the cell says that it has no value."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    text = "" if is_blank(cell) else " ".join(whole_characters(str(cell)).split())
    return "" if text.lower() in _NOTHING else text


def says_not_mentioned(polarity: object) -> bool:
    return isinstance(polarity, str) and polarity.strip().lower() in ("none", "not mentioned")


def structure(cell: object) -> Any:
    """The list or mapping that a cell holds, as such or written in JSON or Python; else None."""
    if isinstance(cell, list | tuple | dict):
        return cell
    if not isinstance(cell, str):
        return None
    text = cell.strip()
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return None
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    if len(text) >= _MOST_CHARACTERS:
        return None
    with (
        suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
        warnings.catch_warnings(action="ignore"),
    ):
        literal = ast.literal_eval(re.sub(r"(?<=')\s+(?=')", ", ", text))  # NumPy prints lists without commas
        if isinstance(literal, set):
            return sorted(literal)
        if isinstance(literal, list | dict):
            return literal
    return None


def separator_in(cells: Iterable[object], is_list: bool) -> str | None:
    """The mark between a column's labels.

    Unless the column `is_list`, a comma counts only if one of the parts also stands alone in some cell.
    """
    texts = {cell.strip() for cell in cells if isinstance(cell, str) and structure(cell) is None}
    mark = next((mark for mark in ";|\n," if any(mark in text for text in texts)), None)
    parts = (part.strip() for text in texts if "," in text for part in text.split(","))
    return mark if mark != "," or is_list or not texts.isdisjoint(parts) else None


def entries(cell: object, separator: str | None) -> list[Entry]:
    """The labels in a cell. Raises `ValueError`, with what was found, for a structure that holds none."""
    held = structure(cell)
    if held is not None:
        return _from_structure(held, depth=0)
    text = cell.strip().removeprefix("[").removesuffix("]") if isinstance(cell, str) else cell_text(cell)
    parts = text.split(separator) if separator else [text]
    return [parse_label(name) for name in map(cell_text, parts) if name]


def parse_label(name: str) -> Entry:
    """Read `food:good` with any polarity, and `food#positive` or `food (negative)` with a usual one."""
    category, colon, polarity = name.rpartition(":")
    if colon and category.strip():
        return Entry(category.strip(), polarity.strip() or None)
    if is_polarity(name):
        return Entry(None, name)
    with_suffix = _SUFFIX.fullmatch(name) if len(name) < 200 else None
    if with_suffix and is_polarity(with_suffix[2]):
        return Entry(with_suffix[1], with_suffix[2])
    return Entry(name)


def _from_structure(value: Any, depth: int) -> list[Entry]:
    if depth > 4:
        raise ValueError("lists that nest too deeply")
    if isinstance(value, dict):
        return _from_mapping(value, depth)
    if not isinstance(value, list | tuple):
        name = cell_text(value)
        return [parse_label(name)] if name else []
    if [type(item) for item in value] == [int, int, str]:  # doccano
        start, end, name = value
        return [parse_label(cell_text(name))._replace(start=start, end=end)]
    if len(value) > 2 and all(item in (0, 1) for item in value):
        raise ValueError("a vector of 0 and 1, which does not name its labels")
    inner = [entry for item in value for entry in _from_structure(item, depth + 1)]
    is_one_opinion = depth > 0 and not any(entry.end for entry in inner)
    return share_polarity(inner) if is_one_opinion else inner


def _from_mapping(value: dict[Any, Any], depth: int) -> list[Entry]:
    def first(*keys: str) -> Any:
        return next((value[key] for key in keys if value.get(key) not in (None, [])), None)

    names = first("category", "aspect", "label", "labels", "choices")
    start, end = first("start", "start_offset", "from"), first("end", "end_offset", "to")
    target, polarity = first("text", "term", "target"), cell_text(first("polarity", "sentiment")) or None
    if names is None and start is None and target is None and polarity is None:  # as in {"food": "positive"}
        if any(isinstance(item, list | dict) for item in value.values()):
            raise ValueError(brief(value))
        return [Entry(cell_text(key), cell_text(item)) for key, item in value.items() if cell_text(item)]
    labels = [Entry(cell_text(names))] if polarity and isinstance(names, str) else _from_structure(names, depth + 1)
    span = {"start": start, "end": end, "target": target if isinstance(target, str) else ""}
    span["is_absent"] = says_not_mentioned(first("polarity", "sentiment"))
    return [entry._replace(polarity=polarity or entry.polarity, **span) for entry in labels or [Entry(None)]]


def share_polarity(labels: list[Entry]) -> list[Entry]:
    """Where one polarity stands beside categories that have none, give it to them."""
    bare = [entry for entry in labels if entry.category is None]
    if len(bare) != 1 or len(labels) == 1 or any(entry.polarity for entry in labels if entry.category):
        return labels
    return [entry._replace(polarity=bare[0].polarity) for entry in labels if entry.category]
