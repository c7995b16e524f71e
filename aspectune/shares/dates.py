"""A column of dates, as days, weeks or months."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, timedelta

from dateutil import parser

from aspectune.errors import InputError, brief

PERIODS = ("day", "week", "month")

_MOST_DAYS = {"day": 31, "week": 26 * 7}  # that the dates may span, for this to be the default
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)(?!\d)")
_MONTH_ALONE = re.compile(r"(\d{4})-(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?![\d.])")
_VERSION = re.compile(r"(\d\.\d\d?|\d\d\.\d)\.\d\d(?!\d)")
_MONTH_NAME = re.compile(r"(?=.*\b\d{4}\b).*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE)
_LONGEST = 50  # characters
_MOSTLY = 0.9


def read_dates(values: Collection[str], column: str) -> dict[str, date]:
    """The date of each value that is one, as it is written, in whatever time zone. Nothing unless most are."""
    if any(map(_VERSION.match, values)):
        return {}
    is_day_first = _is_day_first(values, column)
    dates = {value: day for value in values if (day := _date(value, is_day_first=is_day_first))}
    return dates if len(dates) >= _MOSTLY * len(values) else {}


def _is_day_first(values: Collection[str], column: str) -> bool:
    matches = [match for value in values if (match := _YEAR_LAST.match(value))]
    if any(int(match[1]) > 12 or match[2] == "." for match in matches):
        return True
    unclear = [match[0] for match in matches if int(match[1]) != int(match[3])]
    if unclear and len(matches) >= _MOSTLY * len(values) and all(int(match[3]) <= 12 for match in matches):
        raise InputError(
            f"--by {column}: in dates such as {brief(min(unclear))}, the day or the month may come first. "
            "Write them with the year first, as in 2026-03-04."
        )
    return False


def _date(value: str, *, is_day_first: bool) -> date | None:
    with suppress(ValueError, OverflowError):
        if match := _YEAR_FIRST.match(value):
            return date(int(match[1]), int(match[3]), int(match[4]))
        if match := _YEAR_LAST.match(value):
            day, month = (match[1], match[3]) if is_day_first else (match[3], match[1])
            year = datetime.strptime(match[4], "%y" if len(match[4]) == 2 else "%Y").year
            return date(year, int(month), int(day))
        if match := _MONTH_ALONE.fullmatch(value):
            return date(int(match[1]), int(match[2]), 1)
        if len(value) <= _LONGEST and _MONTH_NAME.match(value):
            parsed: datetime = parser.parse(value, default=datetime(2000, 1, 1), ignoretz=True)
            return parsed.date()
    return None


def usual_period(dates: Collection[date]) -> str:
    if all(day.day == 1 for day in dates):  # as in "March 2026"
        return "month"
    days = (max(dates) - min(dates)).days + 1
    return next((period for period, most in _MOST_DAYS.items() if days <= most), "month")


def name_of_period(day: date, period: str) -> str:
    """A week is named by its Monday."""
    if period == "month":
        return day.isoformat()[:7]
    return (day - timedelta(day.weekday() if period == "week" else 0)).isoformat()


def first_day(name: str) -> date:
    return date.fromisoformat(f"{name}-01"[:10])
