"""The report's charts, each as a data URI."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from aspectune.models.config import Config
from aspectune.search.results.picking import best_trade_offs
from aspectune.search.results.report.importance import Share
from aspectune.search.state.ranking import RankedConfig
from aspectune.search.state.trial import Trial

_STYLES: dict[str, dict[str, Any]] = {
    "winner": {"color": "#0b7a43", "zorder": 5},
    "default": {"color": "#7b3fb0", "zorder": 4},
    "baseline": {"color": "#d9730d", "zorder": 3},
    "complete": {"color": "#4a7fc1", "zorder": 2},
    "pruned": {"color": "#b0b6bd", "zorder": 1},
}
_COLOURS_OF_RUNNERS_UP = ("#4a7fc1", "#c23b5a", "#1aa3a3", "#8a6d1f")


@dataclass(frozen=True)
class Charts:
    trials: Sequence[Trial]  # with a score, best first
    winner: RankedConfig
    default: Config

    def progress(self) -> str:
        ordered = sorted(self.trials, key=lambda trial: trial.finished or 0)
        unit, seconds = ("minutes", 60) if sum(trial.seconds for trial in ordered) > 300 else ("seconds", 1)
        spent = list(accumulate(trial.seconds / seconds for trial in ordered))
        axes = self._score_axes(f"{unit} of training, all workers together")
        axes.step(spent, list(accumulate((trial.score or 0 for trial in ordered), max)), where="post", color="#333")
        self._points(axes, spent, ordered)
        return _image(axes)

    def trade_off(self, title: str, costs: Mapping[int, float]) -> str:
        """Score against a cost, which is by trial."""
        trials = [trial for trial in self.trials if trial.number in costs]
        axes = self._score_axes(title)
        self._points(axes, [costs[trial.number] for trial in trials], trials)
        complete = {(costs[one.number], one.score or 0): one for one in reversed(trials) if one.state == "complete"}
        front = best_trade_offs(list(complete))
        rings: dict[str, Any] = {"markersize": 13, "fillstyle": "none", "color": "#333", "linewidth": 0.8}
        axes.plot(*zip(*front, strict=True), "o--", label="best trade-off", **rings)
        for point in front:
            axes.annotate(f"trial {complete[point].number}", point, (0, 10), textcoords="offset points", ha="center")
        axes.margins(0.15)
        axes.set_xlim(left=0)
        return _image(axes)

    def curves(self) -> str:
        """The leading trials have a colour each. The winner's curve is that of its saved model."""
        axes, saved = self._score_axes("epoch"), self.winner.model_trial
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        colours = list(_COLOURS_OF_RUNNERS_UP)
        for trial in (saved, *(trial for trial in self.trials if trial.number != self.winner.trial.number)):
            kind = "winner" if trial is saved else self._kind(trial)
            label, style = self._label(kind), _STYLES[kind]
            if kind == "complete" and colours:
                label, style = f"trial {trial.number}", style | {"color": colours.pop(0)}
            elif kind in ("complete", "pruned"):
                label, style = "others", _STYLES["pruned"]
            epochs = [epoch.number for epoch in trial.epochs if epoch.dev]
            axes.plot(epochs, trial.curve, ".-", label=label, linewidth=2 if kind == "winner" else 1, **style)
        axes.plot(
            saved.best_epoch or 0, saved.score or 0, "*", markersize=13, label="its epoch", color="#333", zorder=6
        )
        return _image(axes)

    def _kind(self, trial: Trial) -> str:
        if trial.number == self.winner.trial.number:
            return "winner"
        return "baseline" if trial.baseline else "default" if trial.config == self.default else trial.state

    def _label(self, kind: str) -> str:
        return "winner, the default" if kind == "winner" and self.winner.trial.config == self.default else kind

    def _score_axes(self, x: str) -> Axes:
        return _axes(x, f"dev {self.winner.trial.objective}")

    def _points(self, axes: Axes, xs: Sequence[float], trials: Sequence[Trial]) -> None:
        for kind, style in _STYLES.items():
            points = [(x, trial.score or 0) for x, trial in zip(xs, trials, strict=True) if self._kind(trial) == kind]
            if points:
                axes.plot(*zip(*points, strict=True), "o", label=self._label(kind), **style)


def _axes(x: str, y: str) -> Axes:
    axes = Figure(figsize=(5.4, 3.4), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _image(axes: Axes) -> str:
    handles, labels = axes.get_legend_handles_labels()
    if legend := dict(zip(labels, handles, strict=True)):
        axes.legend(
            legend.values(), legend, frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), fontsize=9
        )
    figure, stream = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    figure.savefig(stream, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()


def importance(shares: Mapping[str, Share]) -> str:
    axes = _axes(
        "share of importance (PED-ANOVA), and its range with one\ntrial left out; unstable shares are not shown", ""
    )
    values = list(shares.values())[::-1]
    ranges = [[share.of_all - share.least for share in values], [share.most - share.of_all for share in values]]
    axes.barh(list(shares)[::-1], [share.of_all for share in values], xerr=ranges, color=_STYLES["complete"]["color"])
    axes.set(xlim=(0, 1), ylim=(-0.6, max(len(shares), 4) - 0.4))
    return _image(axes)
