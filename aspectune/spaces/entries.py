"""Settings as they were written, in a YAML file, in flags or in Python. Each entry knows where it came from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from aspectune.errors import InputError, brief, suggest
from aspectune.spaces.overrides import Override

if TYPE_CHECKING:
    from aspectune.settings import Settings

Value = TypeVar("Value")
Section = TypeVar("Section", bound="Settings")


@dataclass
class Entry:
    """A single value, a list of entries or a dict of entries. YAML's values stay text until they are parsed."""

    value: Any
    key: str  # dotted path from the root
    location: str  # file and line, or the flag
    base: Path = field(default_factory=Path)  # what relative paths start from

    def error(self, message: str) -> InputError:
        return InputError(f"{self.location}: {message}")

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {name: child.plain() for name, child in self.value.items()}
        return [child.plain() for child in self.value] if isinstance(self.value, list) else self.value

    def parse(self, parser: Callable[[Any], Value]) -> Value:
        """Parse the value. The parser raises ValueError with what it expects, and the message adds the location."""
        try:
            return parser(self.plain())
        except ValueError as expected:
            written = "empty" if self.value is None else brief(self.plain())
            raise self.error(f"{self.key} is {written}. Write {expected}.") from None

    def as_name(self) -> str:
        return self.parse(_name)

    def as_path(self) -> Path:
        return self.base / Path(self.as_name()).expanduser()

    def as_list(self) -> list["Entry"]:
        """The items of a list, or this entry alone."""
        if self.value == []:
            raise self.error(f"{self.key} is an empty list. Give it a value, or remove it.")
        return list(self.value) if isinstance(self.value, list) else [self]

    def as_mapping(self, allowed_keys: Iterable[str]) -> dict[str, "Entry"]:
        allowed = list(allowed_keys)
        if self.value is None:
            return {}
        if not isinstance(self.value, dict):
            name = self.key or "the sweep file"
            raise self.error(f"{name} is {brief(self.plain())}. Write `key: value` for {', '.join(allowed)}.")
        for name, child in self.value.items():
            if name not in allowed:
                raise child.error(f"unknown key '{child.key}'. {suggest(name, allowed)}")
        return dict(self.value)

    def as_settings(self, section: type[Section], **parsers: Callable[["Entry"], object]) -> Section:
        """Parse a mapping by the section's declarations, except for the keys that have a parser of their own here.

        A key that is left empty counts as left out.
        """
        values = {}
        for name, child in self.as_mapping(section.model_fields).items():
            if child.value is not None:
                values[name] = parsers[name](child) if name in parsers else child.parse(partial(section.parse, name))
        return section(**values)

    def child(self, name: str) -> "Entry":
        """The entry under a key of this mapping; an empty one if there is none."""
        absent = Entry(None, dotted(self.key, name), self.location, self.base)
        child: Entry = self.value.get(name, absent) if isinstance(self.value, dict) else absent
        return child

    def apply(self, override: Override) -> None:
        """Set the value at a dotted key. Paths in it start from the working directory."""
        *parents, last = override.key.split(".")
        entry = self
        for name in parents:
            entry = entry._children().setdefault(name, Entry(None, dotted(entry.key, name), override.location))
        entry._children()[last] = from_python(override.value, override.key, override.location)

    def _children(self) -> dict[str, "Entry"]:
        if not isinstance(self.value, dict):
            self.value = {}
        children: dict[str, Entry] = self.value
        return children


def _name(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("a name")
    return value.strip()


def dotted(key: str, name: str) -> str:
    return f"{key}.{name}" if key else name


def from_python(value: object, key: str, location: str) -> Entry:
    if isinstance(value, Mapping):
        value = {str(name): from_python(item, dotted(key, str(name)), location) for name, item in value.items()}
    elif isinstance(value, list | tuple):
        value = [from_python(item, key, location) for item in value]
    return Entry(str(value) if isinstance(value, Path) else value, key, location)
