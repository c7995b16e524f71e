"""All that the commands print goes through here, so that users' text cannot act on a terminal."""

import json
import re
import sys

from aspectune.errors import safe_message, visible
from aspectune.result import to_json

_NOT_LAYOUT = re.compile(r"\r(?!\n)|[^\t\r\n]+")
_BEYOND_JSONS_ESCAPES = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def show(text: str = "") -> None:
    """Print a result for people to read, on stdout."""
    print("\n".join(map(visible, text.split("\n"))), flush=True)


def tell(message: str) -> None:
    """Print progress, a warning or an error, on stderr."""
    print(safe_message(message), file=sys.stderr)


def show_json(value: object) -> None:
    print(escape_json(json.dumps(to_json(value), indent=2, ensure_ascii=False)))


def format_score(score: float | None) -> str:
    return "-" if score is None else f"{score:.4f}"


def trial_name(number: int, *, is_baseline: bool, confirms: int | None, seed: int, role: str = "") -> str:
    if role:
        return f"{number} ({role})"
    if is_baseline:
        return f"{number} (baseline)"
    if confirms is not None:
        return f"{number} ({confirms} with seed {seed})"
    return str(number)


def escape_json(text: str) -> str:
    """The same JSON, with an escape for each control character that JSON allows unescaped."""
    return _BEYOND_JSONS_ESCAPES.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def escape_data(text: str) -> str:
    """CSV, TSV or XML that goes to a terminal, with its tabs and line ends kept."""
    return _NOT_LAYOUT.sub(lambda found: visible(found[0]), text)
