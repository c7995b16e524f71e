"""The report of `check` as text."""

from typing import TYPE_CHECKING

from aspectune.errors import visible
from aspectune.terminal import show

if TYPE_CHECKING:
    from aspectune.checks.files import CheckReport, DataSummary

_LABELS_SHOWN = 25


def print_check_report(report: "CheckReport") -> None:
    """Print all but the errors, which go to stderr."""
    for summary in report.files:
        _print_summary(summary)
    for finding in report.findings:
        if finding.level != "error":
            show(f"{finding.level}: {visible(finding.message)}")
    if not report.findings:
        show("Nothing is wrong.")


def _print_summary(summary: "DataSummary") -> None:
    rows = {"counts": f"{summary.documents} documents, {summary.opinions} opinions, {summary.spans} with a span"}
    if summary.columns:
        rows["columns"] = summary.columns.removeprefix("columns for ")
    rows["words"] = "median {p50}, 90% up to {p90}, 99% up to {p99}, longest {p100}".format(**summary.words)
    for kind, counts in summary.labels.items():
        shown = [f"{label} {count}" for label, count in list(counts.items())[:_LABELS_SHOWN]]
        if len(counts) > _LABELS_SHOWN:
            shown.append(f"and {len(counts) - _LABELS_SHOWN} more")
        rows[kind.replace("_", " ")] = ", ".join(shown)
    rows["tasks"] = ", ".join(summary.tasks) or "none"
    show(f"{summary.path}: {summary.format}, taken for {summary.split}")
    for name, value in rows.items():
        show(f"  {name:20}{visible(value)}")
    show()
