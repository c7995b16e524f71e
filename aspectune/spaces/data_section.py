"""The sweep file's `data` section, besides its files: how they are read and prepared."""

from dataclasses import asdict
from typing import Any

from aspectune.data.prepare import LEVELS, Preparation
from aspectune.data.reading import DELIMITERS, MANY, ROLES, Reading
from aspectune.spaces import values
from aspectune.spaces.tree import Node, parse_all

_READING: dict[str, values.Parser] = {
    "sheet": values.text,
    "delimiter": lambda value: values.one_of(*DELIMITERS)("tab" if value in ("\t", "\\t") else value),
    "separator": lambda value: value if value == " " else values.text(value),
}
_PREPARATION: dict[str, values.Parser] = {"level": values.one_of(*LEVELS), "only_with_spans": values.switch}
KEYS = ("columns", *_READING, "drop", *_PREPARATION)


def parse_reading(data: dict[str, Node]) -> Reading:
    columns = {}
    for role, node in data["columns"].section(ROLES).items() if "columns" in data else ():
        columns[role] = _names(node)
        if len(columns[role]) > 1 and role not in MANY:
            raise node.error(f"{node.key} names several columns. Only {' and '.join(MANY)} can; keep one.")
    return Reading(columns, **parse_all(data, _READING))


def parse_preparation(data: dict[str, Node]) -> Preparation:
    return Preparation(drop=_names(data.get("drop")), **parse_all(data, _PREPARATION))


def _names(node: Node | None) -> tuple[str, ...]:
    return () if node is None or node.value in (None, []) else tuple(item.parse(values.text) for item in node.each())


def plain(reading: Reading, preparation: Preparation) -> dict[str, Any]:
    """What differs from the defaults."""
    defaults = asdict(Reading()) | asdict(Preparation())
    return {name: value for name, value in (asdict(reading) | asdict(preparation)).items() if value != defaults[name]}
