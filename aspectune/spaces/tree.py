"""Settings from a YAML file, flags or Python, as a tree that knows where each came from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from aspectune.data import limits
from aspectune.data.source import Source
from aspectune.errors import InputError, brief, suggest
from aspectune.spaces.values import Parser


@dataclass
class Node:
    """A scalar, a list of nodes or a dict of nodes. YAML's scalars stay text until a parser reads them."""

    value: Any
    key: str  # dotted path from the root
    place: str  # file and line, or the flag
    base: Path = field(default_factory=Path)  # what relative paths start from

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}")

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {name: child.plain() for name, child in self.value.items()}
        return [child.plain() for child in self.value] if isinstance(self.value, list) else self.value

    def parse(self, parser: Parser) -> Any:
        try:
            return parser(self.plain())
        except ValueError as expected:
            found = "empty" if self.value is None else brief(self.plain())
            raise self.error(f"{self.key} is {found}. Write {expected}.") from None

    def section(self, keys: Iterable[str]) -> dict[str, "Node"]:
        """The children of a mapping that may hold only these keys."""
        valid = list(keys)
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            name = self.key or "the sweep file"
            raise self.error(f"{name} is {brief(self.plain())}. Write `key: value` for {', '.join(valid)}.")
        for name, child in self.value.items():
            if name not in valid:
                raise child.error(f"unknown key '{child.key}'. {suggest(name, valid)}")
        return dict(self.value)

    def each(self) -> list["Node"]:
        """The items of a list, or the node alone."""
        if self.value == []:
            raise self.error(f"{self.key} is an empty list. Give it a value, or remove it.")
        return list(self.value) if isinstance(self.value, list) else [self]

    def override(self, key: str, value: object, place: str) -> None:
        """Set the value at a dotted path. Paths in it start from the working directory."""
        node = self
        *parents, last = key.split(".")
        for name in (*parents, last):
            if not isinstance(node.value, dict):
                node.value = {}
            parent, node = node, node.value.setdefault(name, Node(None, _join(node.key, name), place))
        parent.value[last] = from_python(value, key, place)


def parse_all(nodes: dict[str, Node], parsers: dict[str, Parser]) -> dict[str, Any]:
    """A key left empty counts as left out."""
    given = {name: node for name, node in nodes.items() if node.value is not None}
    return {name: given[name].parse(parser) for name, parser in parsers.items() if name in given}


def _join(key: str, name: str) -> str:
    return f"{key}.{name}" if key else name


def from_python(value: object, key: str, place: str) -> Node:
    if isinstance(value, Mapping):
        value = {str(name): from_python(item, _join(key, str(name)), place) for name, item in value.items()}
    elif isinstance(value, list | tuple):
        value = [from_python(item, key, place) for item in value]
    return Node(str(value) if isinstance(value, Path) else value, key, place)


def from_file(path: Path) -> Node:
    source = Source(path)
    source.require_size(source.size, limits.SWEEP_FILE_BYTES)
    root = from_yaml("".join(source.chunks()), str(path), path.parent)
    source.report_repairs()
    return root


def from_yaml(content: str, name: str, base: Path) -> Node:
    def place(mark: Any) -> str:
        return f"{name}:{mark.line + 1}" if mark else name

    def convert(node: yaml.Node, key: str, mark: Any) -> Node:
        value: Any = None if node.tag.endswith(":null") else node.value
        if isinstance(node, yaml.SequenceNode):
            value = [convert(item, key, item.start_mark) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            value = {}
            for label, item in node.value:
                child = convert(item, _join(key, str(label.value)), label.start_mark)
                if value.setdefault(str(label.value), child) is not child:
                    raise child.error(f"the key '{child.key}' is given twice. Keep one.")
        return Node(value, key, place(mark), base)

    try:
        depth = 0
        for event in yaml.parse(content, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.DEPTH:
                raise InputError(f"{place(event.start_mark)}: nested over {limits.DEPTH} deep. Check the brackets.")
            if isinstance(event, yaml.AliasEvent):  # a few nested aliases expand to gigabytes
                raise InputError(f"{place(event.start_mark)}: aliases are not read. Write the value out.")
        root = yaml.compose(content, yaml.SafeLoader)
        return convert(root, "", root.start_mark) if root else Node(None, "", name, base)
    except (yaml.YAMLError, RecursionError) as error:
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        where = place(getattr(error, "problem_mark", None))
        raise InputError(f"{where}: not valid YAML: {problem}. Check brackets and indentation.") from None
