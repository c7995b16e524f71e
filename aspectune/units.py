"""Durations and sizes as people write them."""

import re
from collections.abc import Mapping

MIB = 2**20
GIB = 2**30

_SECONDS = {
    "ms": 0.001,
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}
_BYTES = {"mb": 10**6, "gb": 10**9, "tb": 10**12, "mib": MIB, "gib": GIB, "tib": 2**40, "m": MIB, "g": GIB}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*"


def _total(value: object, units: Mapping[str, float], expected: str) -> float:
    text = str(value).strip().lower()
    parts = re.findall(_AMOUNT, text)
    if not re.fullmatch(f"(?:{_AMOUNT})+", text) or any(unit not in units for _, unit in parts):
        raise ValueError(expected)
    total = sum(float(number) * units[unit] for number, unit in parts)
    if total <= 0:
        raise ValueError(expected)
    return total


def parse_duration(value: object) -> float:
    """Seconds from `90 min`, `2h` or `1h30m`. A bare number is ambiguous and refused."""
    return _total(value, _SECONDS, "a duration with its unit, such as 90min or 2h")


def parse_size(value: object) -> int:
    """Bytes from `16GiB` or `16 GB`."""
    return round(_total(value, _BYTES, "a size with its unit, such as 16GiB or 800MB"))


def format_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def format_size(size: float) -> str:
    return f"{size / GIB:.2f}GiB" if size >= GIB else f"{size / MIB:.0f}MiB"


def format_megabytes(size: float) -> str:
    """A file's size, in the unit in which downloads are given."""
    return f"{size / 1e6:.0f}MB"


def format_latency(seconds: float) -> str:
    return f"{1000 * seconds:.{1 if seconds < 0.1 else 0}f}ms"
