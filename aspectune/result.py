"""The base of the typed results, and their one way into JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import Field, dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar


def _key_of(member: Field[Any]) -> str:
    """A field keeps the key under which a release has stored it, as its `alias`. pydantic reads that too."""
    return str(member.metadata.get("alias", member.name))


def to_json(value: Any) -> Any:
    """The same value in dicts, lists, strings and numbers."""
    if is_dataclass(value):
        return {_key_of(member): to_json(getattr(value, member.name)) for member in fields(value)}
    if hasattr(value, "to_json"):
        return value.to_json()
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    return value


@dataclass(frozen=True, eq=False)
class Result(Mapping[str, Any]):
    """What a command found. Its fields are the keys that the command prints with `--json`.

    `result.model` is the typed value, and `result["model"]` is its JSON form. `dict(result)` is the whole JSON.
    """

    def __iter__(self) -> Iterator[str]:
        return (member.name for member in fields(self))

    def __len__(self) -> int:
        return len(fields(self))

    def __getitem__(self, key: str) -> Any:
        if key not in list(self):
            raise KeyError(key)
        return to_json(getattr(self, key))


ResultOfTask = TypeVar("ResultOfTask")


@dataclass(frozen=True, eq=False)
class ByTask(Result, Generic[ResultOfTask]):
    """The results of a sweep file that lists several tasks."""

    tasks: dict[str, ResultOfTask]
