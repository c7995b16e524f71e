from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aspectune import Document, InputError
from aspectune.shares.dates import read_dates
from aspectune.shares.groups import groupings


def groups(values, by="x"):
    texts = [Document(number, "", cells={"x": value}) for number, value in enumerate(values)]
    return [value for (value,) in groupings([by], texts, [])[1].numbers]


@given(
    st.lists(st.dates(date(1990, 1, 1), date(2060, 1, 1)), max_size=4),
    st.sampled_from(
        [
            *("%Y-%m-%d", "%Y-%m-%dT23:59:00Z", "%Y-%m-%d 00:10:52 -0800", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y"),
            *("%d/%m/%Y 8:05", "%m/%d/%y", "%d-%m-%Y", "%B %d, %Y", "%d %b %Y", "%a %b %d 11:35:52 +0000 %Y"),
        ]
    ),
)
def test_dates_are_read_as_people_and_programs_write_them(days, form):
    written = {day.strftime(form): day for day in (*days, date(2026, 3, 25))}
    assert read_dates(written, "x") == written


def test_dates_that_may_have_the_day_or_the_month_first_are_refused():
    with pytest.raises(InputError, match="'03/04/2026', the day or the month may come first"):
        groups(["03/04/2026", "05/04/2026"])


@pytest.mark.parametrize(
    ("values", "by", "expected"),
    [
        (["2026-03-31", datetime(2026, 3, 1, 9), None], "x", ["", "2026-03-01", "2026-03-31"]),
        (["2026-03-01", "2026-03-02", "2026-04-08"], "x", ["2026-02-23", "2026-03-02", "2026-04-06"]),
        (["2026-03-01", "2025-03-02"], "x", ["2025-03", "2026-03"]),
        (["2026-03-01", "2026-03-02"], "X:month", ["2026-03"]),
        (["b", " a", "a ", 5.0, "5", "5", None], "x", ["5", "a", "", "b"]),
        (["1.2.10", "10.1.3", "8.0.21", "2.0"], "x", ["1.2.10", "10.1.3", "2.0", "8.0.21"]),
        (["4.1.10", "4.2.11", "5.1.12"], "x", ["4.1.10", "4.2.11", "5.1.12"]),
        (["March 2024", "April 2024", "2024-05"], "x", ["2024-03", "2024-04", "2024-05"]),
        (["Market 2024", "Marriott 2025"], "x", ["Market 2024", "Marriott 2025"]),
    ],
)
def test_the_groups_of_a_column(values, by, expected):
    assert groups(values, by) == expected


@pytest.mark.parametrize(
    ("values", "by", "message"),
    [(["a"], "y", "no column 'y'"), (["a"], "x:week", "'a' are no dates"), (range(1001), "x", "1,001 groups")],
)
def test_what_cannot_be_grouped_by_is_refused(values, by, message):
    with pytest.raises(InputError, match=message):
        groups(values, by)
