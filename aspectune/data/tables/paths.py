"""Paths to values inside cells, such as `opinions[].target[0]`, and to families of columns, such as `aspect*`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from aspectune.data.read_options import RoleNames
from aspectune.data.tables.cells import structure
from aspectune.data.tables.table import Row

EACH = "[]"
Place = tuple[int | str, ...]  # where a value stands in each list on its path. Values of one opinion share a place

_TAGGED_WORDS = re.compile(r"\S+\\[BIO](?: \S+\\[BIO])*")
_STEP = re.compile(r"\[\d{0,4}\]|\.[^.\[]+")


@dataclass(frozen=True)
class CellPath:
    columns: dict[Place, int]  # in which it begins
    steps: tuple[str, ...]

    @property
    def is_plural(self) -> bool:
        return () not in self.columns or EACH in self.steps or ".*" in self.steps

    def values(self, row: Row) -> dict[Place, Any]:
        found = [(place, row.cells[index]) for place, index in self.columns.items()]
        for step in self.steps:
            found = [((*place, *more), inner) for place, value in found for more, inner in _below(value, step)]
        return dict(found)


def parse_path(written: str, names: Sequence[str]) -> CellPath | None:
    """None if it begins with no column. A column's own name is a path too, whatever marks it holds."""
    for name in sorted(filter(written.startswith, names), key=len, reverse=True):
        steps = _STEP.findall(rest := written.removeprefix(name))
        if "".join(steps) == rest:
            return CellPath({(): names.index(name)}, tuple(steps))
    before, star, after = written.partition("*")
    family = re.compile(f"{re.escape(before)}(.*){re.escape(after)}")
    columns: dict[Place, int] = {(match[1],): n for n, name in enumerate(names) if (match := family.fullmatch(name))}
    return CellPath(columns, ()) if star and columns else None


def has_path_into_a_list(columns: RoleNames) -> bool:
    """Only the rules for tables follow such a path, so a fixed format leaves the file to them."""
    return any(EACH in name for names in columns.values() for name in names)


def _parts_of(value: object) -> Any:
    """A list or a mapping. Two notations of papers have parts too: `text [SEP] target`, and `The\\O soup\\B`."""
    if isinstance(value, str) and value.count("[SEP]") == 1:
        first, _, second = value.partition("[SEP]")
        return {"text": first.strip(), "aspect": second.strip()}
    if isinstance(value, str) and _TAGGED_WORDS.fullmatch(value.strip()):
        inside = {number: word[:-2] for number, word in enumerate(value.split()) if word[-1] != "O"}
        return {"words": " ".join(inside.values()), "numbers": list(inside)}
    return structure(value)


def _below(value: object, step: str) -> Iterator[tuple[Place, Any]]:
    """A lone value counts as a list of one."""
    held = _parts_of(value)
    if step.startswith("["):
        items = held if isinstance(held, list | tuple) else [] if value in (None, "") else [value]
        if step == EACH:
            yield from (((number,), item) for number, item in enumerate(items))
        elif int(step[1:-1]) < len(items):
            yield (), items[int(step[1:-1])]
    elif isinstance(held, dict) and step == ".*":
        yield from (((key,), item) for key, item in held.items())
    elif isinstance(held, dict) and step[1:] in held:
        yield (), held[step[1:]]


def paths_in(value: object, path: str, depth: int = 0) -> Iterator[str]:
    """The paths to all plain values and plain lists. Inside a list's item, a mixed list is a pair or a tuple."""
    held = _parts_of(value)
    if not held or depth > 8:
        yield path
    elif isinstance(held, dict) and all(
        isinstance(one, dict) and re.search(r"\d", str(key)) for key, one in held.items()
    ):
        for inner in held.values():  # by their ids
            yield from paths_in(inner, f"{path}.*", depth + 1)
    elif isinstance(held, dict):
        for key, inner in held.items():
            if _STEP.fullmatch(f".{key}"):
                yield from paths_in(inner, f"{path}.{key}", depth + 1)
    elif set(map(type, held)) in ({str}, {int}, {float}) and not path.endswith(EACH):
        yield path
    else:
        is_tuple = EACH in path and not isinstance(held[0], dict) and not _is_list_of_tuples(held)
        for number, inner in enumerate(held[:20]):
            yield from paths_in(inner, f"{path}[{number if is_tuple else ''}]", depth + 1)


def _is_list_of_tuples(values: Sequence[Any]) -> bool:
    """And no pair of words and their offsets, such as `[["soup"], ["4:8"]]`."""
    are_lists = all(isinstance(value, list | tuple) and len(value) > 1 for value in values)
    return are_lists and all(re.search(r"[^\W\d]", str(value)) for value in values)
