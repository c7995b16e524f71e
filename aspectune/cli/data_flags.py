"""The flags that say how files are read and prepared. Each stands for a key of the sweep file's `data`."""

from argparse import Namespace

from aspectune.data.prepare import Preparation
from aspectune.data.reading import MANY, Reading
from aspectune.errors import InputError
from aspectune.spaces import data_section
from aspectune.spaces.sweep_file import Override
from aspectune.spaces.tree import Node


def overrides(args: Namespace) -> list[Override]:
    found = []
    for flag in args.column:
        role, equals, name = flag.partition("=")
        if not equals:
            raise InputError(f"--column {flag}: write ROLE=NAME, such as --column text={flag}.")
        role = "labels" if role.strip() == "label" else role.strip()
        names = [part for part in (name.split(",") if role in MANY else [name]) if part.strip()]
        found.append(Override(f"data.columns.{role}", names, f"--column {flag}"))
    given = {key: value for key in data_section.KEYS if (value := getattr(args, key, None))}
    return found + [Override(f"data.{key}", value, f"--{key.replace('_', '-')}") for key, value in given.items()]


def parse(args: Namespace) -> tuple[Reading, Preparation]:
    root = Node({"data": Node({}, "data", "the flags")}, "", "the flags")
    for override in overrides(args):
        root.override(*override)
    data = root.value["data"].value
    return data_section.parse_reading(data), data_section.parse_preparation(data)


def aspects(args: Namespace) -> dict[str, str | None]:
    """Each `--aspect`, with its own phrase if it has one."""
    parts = (flag.partition("=") for flag in args.aspect)
    return {name.strip(): phrase.strip() or None for name, _, phrase in parts}
