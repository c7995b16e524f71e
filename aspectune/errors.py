"""The two errors that reach users without a traceback, and helpers for their messages."""

import difflib
from collections.abc import Iterable, Iterator


class InputError(ValueError):
    """Bad input or usage. The message says where, what was found and what to do."""


class SweepError(RuntimeError):
    """Work that began on valid input and could not be finished."""


def suggest(found: object, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or lists them all."""
    names = {name.lower(): name for name in valid}
    if nearest := difflib.get_close_matches(str(found).lower(), names, n=1):
        return f"Did you mean '{names[nearest[0]]}'?"
    return f"Use one of: {', '.join(list(names.values())[:30])}{', ...' if len(names) > 30 else '.'}"


def brief(value: object, limit: int = 60) -> str:
    """A user's value, quoted and short enough for a one-line message."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def cause(error: BaseException) -> str:
    """The type and first line of another library's error."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0]}" if lines else type(error).__name__


def chain(error: BaseException | None) -> Iterator[BaseException]:
    """The error and those behind it. SQLite, safetensors and Tune each wrap the first in their own."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def is_disk_full(error: BaseException) -> bool:
    phrases = ("No space left on device", "disk is full", "Disk quota exceeded")
    return any(phrase in str(link) for link in chain(error) for phrase in phrases)
