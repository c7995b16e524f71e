"""The two errors that reach users without a traceback, and helpers for their messages."""

from collections.abc import Iterable, Iterator, Sequence

from aspectune.redaction import redact, redact_foreign

# What a terminal would obey instead of showing: control characters, and those that reorder the text around them.
_INVISIBLE = (*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
_HALF_CHARACTERS = range(0xD800, 0xE000)  # of a cut emoji, which no stream can write
_ESCAPES = {code: chr(code).encode("unicode_escape").decode() for code in (*_INVISIBLE, *_HALF_CHARACTERS)}


def visible(text: str) -> str:
    """A user's text on one line, with what a terminal would obey written as an escape such as `\\x1b`."""
    return text.translate(_ESCAPES)


def safe_message(message: str) -> str:
    """A message of any number of lines that holds no secret, and nothing that a terminal would obey."""
    return "\n".join(map(visible, redact(message).split("\n")))


class InputError(ValueError):
    """Bad input or usage. The message says where, what was found and what to do."""

    def __init__(self, message: str) -> None:
        super().__init__(safe_message(message))


class SweepError(RuntimeError):
    """Work that began on valid input and could not be finished."""

    def __init__(self, message: str) -> None:
        super().__init__(safe_message(message))


def suggest(wrong: object, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or lists them all."""
    import difflib  # which --help need not wait for

    names = {name.lower(): name for name in valid}
    nearest = difflib.get_close_matches(str(wrong).lower(), names, n=1)
    if nearest:
        return f"Did you mean '{names[nearest[0]]}'?"
    return f"Use one of: {', '.join(list(names.values())[:30])}{', ...' if len(names) > 30 else '.'}"


def listed(labels: Sequence[str], most: int = 5) -> str:
    """The first few of a user's labels, quoted."""
    shown = ", ".join(map(brief, labels[:most]))
    return f"{shown} and {len(labels) - most} more" if len(labels) > most else shown


def brief(value: object, limit: int = 60) -> str:
    """A user's value, quoted and short enough for a one-line message."""
    text = redact(repr(value))
    return text if len(text) <= limit else text[: limit - 3] + "..."


def cause(error: BaseException) -> str:
    """The type and first line of another library's error."""
    lines = redact_foreign(str(error)).strip().splitlines()
    return f"{type(error).__name__}: {lines[0]}" if lines else type(error).__name__


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error and those behind it. SQLite, safetensors and Tune each wrap the first in their own."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def is_disk_full(error: BaseException) -> bool:
    phrases = ("No space left on device", "disk is full", "Disk quota exceeded")
    return any(phrase in str(link) for link in causes(error) for phrase in phrases)
