"""The shares of `summarize`."""

from aspectune.cli.output.table import print_table
from aspectune.data.document import Label
from aspectune.shares.result import Share, Summary, label_name, with_interval
from aspectune.terminal import show

_LABELS_BY_GROUP = 3


def print_summary(summary: Summary) -> None:
    overall = {share.label: share for share in sorted(summary.by(), key=lambda share: -share.share)}
    categories, polarities = (list(dict.fromkeys(part)) for part in zip(*overall, strict=True))
    title = f"{summary.texts:,} texts" + ("" if summary.is_corrected else ", uncorrected")
    rows = [
        [category or "whole text", *(_cell(summary, overall.get(Label(category, one))) for one in polarities)]
        for category in categories
    ]
    print_table([title, *(polarity or "any polarity" for polarity in polarities)], rows)
    for column in summary.columns:
        show()
        _print_groups(summary, column)
    show()
    show(summary.method)
    if summary.out:
        show(f"Wrote {summary.out}")
    elif summary.columns:
        show("For all labels of each group, pass --out shares.csv, or for a page --out shares.html.")


def _print_groups(summary: Summary, column: str) -> None:
    labels, shares = summary.commonest(_LABELS_BY_GROUP), summary.by(column)
    by_value = {(share.group[column], share.label): share for share in shares}
    sizes = {share.group[column]: (f"{share.texts:,}", f"{share.labelled:,}") for share in shares}
    rows = [
        [value or "(blank)", *size, *(_cell(summary, by_value[value, label]) for label in labels)]
        for value, size in sizes.items()
    ]
    title = f"{column}, by {summary.periods[column]}" if column in summary.periods else column
    print_table([title, "texts", "labelled", *map(label_name, labels)], rows)


def _cell(summary: Summary, share: Share | None) -> str:
    if share is None:
        return ""
    return with_interval(share) + (" uncorrected" if summary.is_corrected and not share.is_corrected else "")
