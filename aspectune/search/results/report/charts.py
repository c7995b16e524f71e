"""The report's charts, each as a data URI."""

import base64
import io
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from aspectune.search.results.report.importance import Share
from aspectune.search.state.ranking import RankedConfig
from aspectune.search.state.trial import Trial

_STYLES: dict[str, dict[str, Any]] = {
    "winner": {"color": "#0b7a43", "zorder": 4},
    "saved model": {"color": "#0b7a43", "zorder": 5},
    "baseline": {"color": "#d9730d", "zorder": 3},
    "complete": {"color": "#4a7fc1", "zorder": 2},
    "pruned": {"color": "#b0b6bd", "zorder": 1},
}


def _kind(trial: Trial, winner: int) -> str:
    if trial.number == winner:
        return "winner"
    return "baseline" if trial.baseline else trial.state


def _axes(x: str, y: str) -> Axes:
    axes = Figure(figsize=(5.4, 3.3), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _image(axes: Axes) -> str:
    handles, labels = axes.get_legend_handles_labels()
    if legend := {kind: handles[labels.index(kind)] for kind in _STYLES if kind in labels}:
        axes.legend(
            legend.values(), legend, frameon=False, ncols=4, loc="lower left", bbox_to_anchor=(0, 1), fontsize=9
        )
    figure, stream = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    figure.savefig(stream, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()


def _points(axes: Axes, xs: Sequence[float], trials: Sequence[Trial], winner: int) -> str:
    for x, trial in zip(xs, trials, strict=True):
        kind = _kind(trial, winner)
        axes.plot(x, trial.score or 0, "o", label=kind, **_STYLES[kind])
    axes.set_xlim(left=0)
    return _image(axes)


def progress(trials: Sequence[Trial], winner: int) -> str:
    ordered = sorted(trials, key=lambda trial: trial.finished or 0)
    unit, seconds = ("minutes", 60) if sum(trial.seconds for trial in trials) > 300 else ("seconds", 1)
    spent = list(accumulate(trial.seconds / seconds for trial in ordered))
    axes = _axes(f"{unit} of training, all workers together", f"dev {trials[0].objective}")
    axes.step(spent, list(accumulate((trial.score or 0 for trial in ordered), max)), where="post", color="#333")
    return _points(axes, spent, ordered, winner)


def costs(trials: Sequence[Trial], winner: int) -> str:
    axes = _axes("seconds of training", f"dev {trials[0].objective}")
    return _points(axes, [trial.seconds for trial in trials], trials, winner)


def curves(trials: Sequence[Trial], winner: RankedConfig) -> str:
    """The winner's curve is that of its saved model, which after `confirm` is a rerun."""
    axes = _axes("epoch", f"dev {trials[0].objective}")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    saved = winner.model_trial
    for trial in (*trials, saved) if winner.is_confirmed else trials:
        epochs, kind = [epoch.number for epoch in trial.epochs], _kind(trial, saved.number)
        axes.plot(epochs, trial.curve, ".-", label=kind, linewidth=2 if kind == "winner" else 1, **_STYLES[kind])
    axes.plot(
        saved.best_epoch or 0, saved.score or 0, "*", markersize=13, label="saved model", **_STYLES["saved model"]
    )
    return _image(axes)


def importance(shares: Mapping[str, Share]) -> str:
    axes = _axes(
        "share of importance (PED-ANOVA), and its range with one\ntrial left out; unstable shares are not shown", ""
    )
    values = list(shares.values())[::-1]
    ranges = [[share.of_all - share.least for share in values], [share.most - share.of_all for share in values]]
    axes.barh(list(shares)[::-1], [share.of_all for share in values], xerr=ranges, color=_STYLES["complete"]["color"])
    axes.set(xlim=(0, 1), ylim=(-0.6, max(len(shares), 4) - 0.4))
    return _image(axes)
