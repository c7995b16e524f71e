"""Entries from YAML: a sweep file, or the value of `--set`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from aspectune.data import limits
from aspectune.data.input_file import InputFile
from aspectune.errors import InputError
from aspectune.redaction import without_secrets
from aspectune.spaces.entries import Entry, dotted
from aspectune.spaces.overrides import Override

_NO_BREAK_SPACE = re.compile(r"^ *(-|[\w.]+:)?\xa0", re.MULTILINE)  # as a web page gives it when copied


def parse_assignment(assignment: str) -> Override:
    """Read the `key.path=value` of `--set`, with the value in YAML."""
    key, equals, value = assignment.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {assignment}: write key.path=value, such as space.epochs=3.")
    location = f"--set {key}={without_secrets(value)}"
    return Override(key.strip(), from_yaml(value, location, Path()).plain(), location)


def from_file(path: Path) -> Entry:
    file = InputFile(path)
    file.require_size(file.size, limits.SWEEP_FILE_BYTES)
    root = from_yaml("".join(file.chunks()), str(path), path.parent)
    file.log_reading()
    return root


def from_yaml(content: str, name: str, base: Path) -> Entry:
    def location(mark: Any) -> str:
        return f"{name}:{mark.line + 1}" if mark else name

    def convert(node: yaml.Node, key: str, mark: Any) -> Entry:
        value: Any = None if node.tag.endswith(":null") else node.value
        if isinstance(node, yaml.SequenceNode):
            value = [convert(item, key, item.start_mark) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            value = {}
            for label, item in node.value:
                child = convert(item, dotted(key, str(label.value)), label.start_mark)
                if str(label.value) in value:
                    raise child.error(f"the key '{child.key}' is given twice. Keep one.")
                value[str(label.value)] = child
        return Entry(value, key, location(mark), base)

    try:
        _require_small(content, location)
        root = yaml.compose(content, yaml.SafeLoader)
        return convert(root, "", root.start_mark) if root else Entry(None, "", name, base)
    except (yaml.YAMLError, RecursionError) as error:
        if odd_space := _NO_BREAK_SPACE.search(content):
            line = 1 + content.count("\n", 0, odd_space.start())
            raise InputError(f"{name}:{line}: a no-break space stands for a space. Type a plain one there.") from None
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        where = location(getattr(error, "problem_mark", None))
        raise InputError(f"{where}: not valid YAML: {problem}. Check brackets and indentation.") from None


def _require_small(content: str, location: Callable[[Any], str]) -> None:
    """Refuse deep nesting, and aliases, a few of which can expand to gigabytes."""
    depth = 0
    for event in yaml.parse(content, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent):
            raise InputError(f"{location(event.start_mark)}: aliases are not read. Write the value out.")
        if depth > limits.DEPTH:
            raise InputError(f"{location(event.start_mark)}: nested over {limits.DEPTH} deep. Check the brackets.")
