"""The shares as one HTML page. It has no script and loads nothing, so it opens anywhere."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from aspectune.data.document import Label
from aspectune.data.labels import whole_characters
from aspectune.shares.dates import first_day
from aspectune.shares.quotes import Examples
from aspectune.shares.result import Share, Summary, label_name, percent, with_interval

_LABELS_BY_GROUP, _LABELS_QUOTED = 6, 12
_LEAST_SHOWN = 0.01  # of a polarity beside its category


class Point(NamedTuple):
    x: float  # from 0 to 1
    share: Share


def page(name: str, summary: Summary, examples: Examples) -> str:
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"label_name": label_name, "percent": percent, "with_interval": with_interval}
    templates.filters |= {"hue": _hue, "scale": _scale, "points": _points}
    html = templates.get_template("page.html").render(
        name=name,
        summary=summary,
        categories=_by_category(summary.by()),
        overall=summary.by(),
        by_column={column: _by_label(summary, column) for column in summary.columns},
        quoted=[label for label in summary.commonest(_LABELS_QUOTED) if examples.quotes(label)],
        examples=examples,
    )
    return whole_characters(html)


def _by_category(shares: Sequence[Share]) -> list[list[Share]]:
    """The whole text's polarities, and then each category from the commonest, with its polarities."""
    by_category = defaultdict(list)
    for share in sorted(shares, key=lambda share: (share.polarity is not None, -share.share)):
        if share.category not in by_category or share.share >= _LEAST_SHOWN:
            by_category[share.category].append(share)
    return sorted(by_category.values(), key=lambda own: (own[0].category is not None, -own[0].share))


def _by_label(summary: Summary, column: str) -> list[list[Share]]:
    """For each of the commonest labels, its share in each group. A trend leaves out the texts without a date."""
    shares = [share for share in summary.by(column) if share.group[column] or column not in summary.periods]
    return [[share for share in shares if share.label == label] for label in summary.commonest(_LABELS_BY_GROUP)]


def _scale(shares: Sequence[Share]) -> float:
    """The share at the end of an axis. The wide interval of a small group may run off it."""
    largest = max(share.share for share in shares)
    end = min(max(share.high or share.share for share in shares), 3 * largest)
    return max(math.ceil(10 * end) / 10, 0.1)


def _points(shares: Sequence[Share]) -> list[Point]:
    days = [first_day(*share.group.values()).toordinal() for share in shares]
    span = days[-1] - days[0]
    return [Point((day - days[0]) / span if span else 0.5, share) for day, share in zip(days, shares, strict=True)]


def _hue(label: Share | Label) -> str:
    polarity = (label.polarity or "any").lower()
    return next((hue for hue in ("any", "pos", "neg") if polarity.startswith(hue)), "other")
