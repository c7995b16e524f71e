"""The settings that say how a file is read. They need no pydantic, so that the light install can parse them."""

import codecs
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from aspectune.data.read_options import DELIMITERS, ROLES, ROLES_OF_SEVERAL_COLUMNS, ReadOptions
from aspectune.spaces.entries import Entry
from aspectune.spaces.overrides import Override


def data_section(overrides: Iterable[Override]) -> Entry:
    """For commands that take no sweep file. Only keys under `data` can be set."""
    root = Entry({}, "", "the settings")
    for override in overrides:
        root.apply(override)
    root.as_mapping(["data"])
    return root.child("data")


def read_options_of(overrides: Iterable[Override]) -> ReadOptions:
    given = data_section(overrides).value or {}
    return ReadOptions(**{key: parse(given[key]) for key, parse in PARSERS.items() if key in given})


def names(entry: Entry) -> tuple[str, ...]:
    return () if entry.value in (None, []) else tuple(item.as_name() for item in entry.as_list())


def _columns(entry: Entry) -> dict[str, tuple[str, ...]]:
    columns = {}
    for role, child in entry.as_mapping(ROLES).items():
        columns[role] = names(child)
        if len(columns[role]) > 1 and role not in ROLES_OF_SEVERAL_COLUMNS:
            allowed = " and ".join(ROLES_OF_SEVERAL_COLUMNS)
            raise child.error(f"{child.key} names several columns. Only {allowed} can; keep one.")
    return columns


def _delimiter(value: object) -> str:
    name = "tab" if value in ("\t", "\\t") else str(value).lower()
    if name not in DELIMITERS:
        raise ValueError(" or ".join(DELIMITERS))
    return name


def _encoding(value: object) -> str:
    with suppress(LookupError, ValueError):
        "".encode(str(value))  # which refuses codecs that are not for text, such as base64
        return codecs.lookup(str(value)).name
    raise ValueError("the name of a text encoding, such as cp1251, shift_jis or utf-8")


def _truth(value: object) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise ValueError("true or false")
    return str(value).lower() == "true"


PARSERS: dict[str, Callable[[Entry], Any]] = {
    "columns": _columns,
    "sheet": Entry.as_name,
    "delimiter": lambda entry: entry.parse(_delimiter),
    "separator": lambda entry: " " if entry.value == " " else entry.as_name(),
    "encoding": lambda entry: entry.parse(_encoding),
    "skip_bad_rows": lambda entry: entry.parse(_truth),
    "drop": names,
}
"""For each field of `ReadOptions` that a user can set."""
