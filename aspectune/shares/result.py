"""What `summarize` finds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from aspectune.data.document import Label
from aspectune.result import Result


@dataclass(frozen=True, eq=False, kw_only=True)
class Share(Result):
    group: dict[str, str]  # from column to value; empty for all texts
    category: str | None  # None for the polarity of the whole text
    polarity: str | None  # None for any
    share: float
    low: float | None  # of the 95% interval, where there is one
    high: float | None
    counted: float  # the share that the model's predictions alone give
    is_corrected: bool
    texts: int  # in the group
    labelled: int  # how many labelled texts are known to be of the group

    @property
    def label(self) -> Label:
        return Label(self.category, self.polarity)


@dataclass(frozen=True, eq=False, kw_only=True)
class Summary(Result):
    texts: int
    is_corrected: bool
    method: str  # in words, with what the shares rest on
    warnings: list[str]
    periods: dict[str, str]  # day, week or month, for each column of dates
    shares: list[Share]
    out: Path | None = None

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for share in self.shares for column in share.group))

    def by(self, *columns: str) -> list[Share]:
        """The shares of the groups of exactly these columns."""
        return [share for share in self.shares if tuple(share.group) == columns]

    def commonest(self, count: int) -> list[Label]:
        """With a polarity, where the model gives one."""
        overall = [share for share in self.by() if share.polarity] or self.by()
        return [share.label for share in sorted(overall, key=lambda share: -share.share)[:count]]

    def rows(self) -> Iterator[list[object]]:
        """As a table with a header. A column that a group is not parted by holds "(all)"."""
        names, columns = [name for name in self.shares[0] if name != "group"], self.columns
        yield [*(f"by_{column}" if column in names else column for column in columns), *names]
        for share in self.shares:
            yield [*(share.group.get(column, "(all)") for column in columns), *(share[name] for name in names)]


def label_name(label: Label) -> str:
    return ", ".join(filter(None, (label.category or "whole text", label.polarity)))


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"


def with_interval(share: Share) -> str:
    if share.low is None or share.high is None:
        return percent(share.share)
    return f"{percent(share.share)} ({percent(share.low)[:-1]} to {percent(share.high)[:-1]})"
