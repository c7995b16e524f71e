"""What a cell of labels says, however a spreadsheet or a labelling tool has written it."""

import ast
import json
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from aspectune.data.labels import is_polarity
from aspectune.data.tables.table import is_blank
from aspectune.errors import brief

_NOTHING = {"null", "none", "na", "n/a", "#n/a", "nan", "-", "–", "not mentioned"}
_SUFFIX = re.compile(r"(.*[^\s#|/_(=-])\s*[#|/_(=-]\s*(\w+)\)?", re.DOTALL)
_MOST_CHARACTERS = 1_000_000


class Entry(NamedTuple):
    category: str | None
    polarity: str | None = None
    start: object = None
    end: object = None
    target: str = ""


def word(cell: object) -> str:
    """A cell as text, which is empty where the cell says that it has no value."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    text = "" if is_blank(cell) else " ".join(str(cell).split())
    return "" if text.lower() in _NOTHING else text


def structure(cell: object) -> Any:
    """The list or mapping that a cell holds, as such or written in JSON or Python; else None."""
    if isinstance(cell, list | tuple | dict):
        return cell
    if not isinstance(cell, str) or (text := cell.strip())[:1] + text[-1:] not in ("[]", "{}"):
        return None
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with (
        suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
        warnings.catch_warnings(action="ignore"),
    ):
        if len(text) < _MOST_CHARACTERS:
            found = ast.literal_eval(re.sub(r"(?<=')\s+(?=')", ", ", text))  # NumPy prints lists without commas
            return sorted(found) if isinstance(found, set) else found if isinstance(found, list | dict) else None
    return None


def separator_in(cells: Iterable[object], is_list: bool) -> str | None:
    """What parts a column's labels. Unless it `is_list`, a comma does only if some part also stands alone."""
    texts = {cell.strip() for cell in cells if isinstance(cell, str) and structure(cell) is None}
    mark = next((mark for mark in ";|\n," if any(mark in text for text in texts)), None)
    parts = (part.strip() for text in texts if "," in text for part in text.split(","))
    return mark if mark != "," or is_list or not texts.isdisjoint(parts) else None


def entries(cell: object, separator: str | None) -> list[Entry]:
    """Raises `ValueError`, with what was found, for a structure that holds no labels."""
    if (found := structure(cell)) is not None:
        return _from_structure(found, 0)
    text = (
        ""
        if is_blank(cell)
        else cell.strip().removeprefix("[").removesuffix("]")
        if isinstance(cell, str)
        else word(cell)
    )
    return [named(name) for part in (text.split(separator) if separator else [text]) if (name := word(part))]


def named(name: str) -> Entry:
    """`food:good` with any polarity; `food#positive` or `food (negative)` with a usual one."""
    category, colon, polarity = name.rpartition(":")
    if colon and category.strip():
        return Entry(category.strip(), polarity.strip() or None)
    if is_polarity(name):
        return Entry(None, name)
    if len(name) < 200 and (found := _SUFFIX.fullmatch(name)) and is_polarity(found[2]):
        return Entry(found[1], found[2])
    return Entry(name)


def _from_structure(value: Any, depth: int) -> list[Entry]:
    if depth > 4:
        raise ValueError("lists that nest too deeply")
    if isinstance(value, dict):
        return _from_mapping(value, depth)
    if not isinstance(value, list | tuple):
        return [named(name)] if (name := word(value)) else []
    if len(value) == 3 and [type(item) for item in value] == [int, int, str]:  # doccano
        return [named(word(value[2]))._replace(start=value[0], end=value[1])]
    if len(value) > 2 and all(item in (0, 1) for item in value):
        raise ValueError("a vector of 0 and 1, which does not name its labels")
    found = [entry for item in value for entry in _from_structure(item, depth + 1)]
    return paired(found) if depth and not any(entry.end for entry in found) else found


def _from_mapping(value: dict[Any, Any], depth: int) -> list[Entry]:
    def first(*keys: str) -> Any:
        return next((value[key] for key in keys if value.get(key) not in (None, [])), None)

    names = first("category", "aspect", "label", "labels", "choices")
    start, end = first("start", "start_offset", "from"), first("end", "end_offset", "to")
    target, polarity = first("text", "term", "target"), word(first("polarity", "sentiment")) or None
    if names is None and start is None and target is None and polarity is None:  # as in {"food": "positive"}
        if any(isinstance(item, list | dict) for item in value.values()):
            raise ValueError(brief(value))
        return [Entry(word(key), word(item)) for key, item in value.items() if word(item)]
    found = [Entry(word(names))] if polarity and isinstance(names, str) else _from_structure(names, depth + 1)
    span = {"start": start, "end": end, "target": target if isinstance(target, str) else ""}
    return [entry._replace(polarity=polarity or entry.polarity, **span) for entry in found or [Entry(None)]]


def paired(found: list[Entry]) -> list[Entry]:
    """Where one polarity stands beside categories that have none, it is theirs."""
    bare = [entry for entry in found if entry.category is None]
    if len(bare) != 1 or len(found) == 1 or any(entry.polarity for entry in found if entry.category):
        return found
    return [entry._replace(polarity=bare[0].polarity) for entry in found if entry.category]
