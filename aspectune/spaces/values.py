"""Single values in a sweep file. Each parser raises ValueError with what it expected."""

import math
from collections.abc import Callable
from typing import Any

Parser = Callable[[Any], Any]

_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _float(value: object) -> float:
    try:
        return float(str(value))
    except ValueError:
        return math.nan  # fails every comparison


def number(low: float, high: float, expected: str, *, above: bool = False) -> Parser:
    def parse(value: object) -> float:
        found = _float(value)
        if not low <= found <= high or (above and found == low):
            raise ValueError(expected)
        return found

    return parse


def whole(low: int, high: int = 2**32 - 1) -> Parser:
    def parse(value: object) -> int:
        found = _float(value)
        if not low <= found <= high or not found.is_integer():
            raise ValueError(f"a whole number from {low}" + (f" to {high}" if found > high else " up"))
        return int(found)

    return parse


def switch(value: object) -> bool:
    if str(value).lower() not in _SWITCH:
        raise ValueError("true or false")
    return _SWITCH[str(value).lower()]


def text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("a name")
    return value.strip()


def one_of(*names: str) -> Parser:
    def parse(value: object) -> str:
        if str(value).lower() not in names:
            raise ValueError(" or ".join(names))
        return str(value).lower()

    return parse


def either(word: str | None, otherwise: Parser) -> Parser:
    """One special word, or whatever `otherwise` accepts."""

    def parse(value: object) -> Any:
        try:
            return word if value == word else otherwise(value)
        except ValueError as expected:
            raise ValueError(f"{expected}, or {word or 'null'}") from None

    return parse
