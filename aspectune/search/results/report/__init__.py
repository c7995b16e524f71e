"""One HTML page about a sweep. It has no script and loads nothing, so it opens anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from aspectune.errors import InputError
from aspectune.files import write_text
from aspectune.search.results.report import charts
from aspectune.search.results.summary import Best, require_best
from aspectune.search.results.verdict import verdict
from aspectune.search.state import notes
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.search.state.ranking import standings
from aspectune.search.state.trial import Trial
from aspectune.search.strategy.sampler import ConfigSampler
from aspectune.tasks.opinions.scorer import SCORES_OF_PARTS
from aspectune.units import format_duration, format_size

_MARK = b'<meta name="generator" content="Aspectune">'


@dataclass(frozen=True)
class _ShapeCell:
    """The trials of one batch size and length."""

    score: float | None  # the best
    memory: int  # the highest peak
    trials: int
    too_big: bool


def write_report(folder: SweepFolder, out: Path | None = None) -> Path:
    """Write the page. It replaces an earlier report, and no other file."""
    best, out = require_best(folder), out or folder.path / "report.html"
    is_other_file = out.exists() and (out.is_dir() or _MARK not in out.read_bytes())
    if is_other_file or not out.parent.is_dir():
        raise InputError(f"--out {out}: name a new file, or an earlier report, in a folder that exists.")
    write_text(out, _page(folder, best))
    return out


def _page(folder: SweepFolder, best: Best) -> str:
    with open_study(folder) as study:
        everything = study.trials()
        mistakes = study.read(notes.mistakes(folder.models.of(standings(everything)[0].model_trial)))
    trials = [trial for trial in everything if not trial.is_rerun]
    scored = [trial for trial in trials if trial.score is not None and trial.ended]
    importances = ConfigSampler("random", folder.spaces, scored).importances()
    cells = _shape_cells(trials)
    pages = Environment(loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {"duration": format_duration, "size": format_size, "score": _score}
    return pages.get_template("page.html").render(
        name=folder.manifest.name,
        best=dict(best),
        objective=best.objective,
        parts={name: title for name, title in SCORES_OF_PARTS.items() if best.task == "opinions" and name in best.dev},
        verdict=verdict(best),
        trials=sorted(
            trials, key=lambda trial: (trial.number != best.trial, trial.state != "complete", -(trial.score or 0))
        ),
        varied=[name for name in best.params.to_json() if len({getattr(trial.config, name) for trial in trials}) > 1],
        charts={
            "Best score against time": charts.progress(scored, best.trial),
            "Learning curves": charts.curves(scored, best.trial),
            "Score against cost": charts.costs(scored, best.trial),
            "Parameter importance": charts.importance(importances) if importances else None,
        },
        shapes={
            "sizes": sorted({batch_size for batch_size, _ in cells}),
            "lengths": sorted({length for _, length in cells}),
            "cells": cells,
        },
        errors=mistakes,
    )


def _score(value: float | None) -> str:
    return "–" if value is None else f"{value:.4f}"


def _shape_cells(trials: Sequence[Trial]) -> dict[tuple[int, int], _ShapeCell]:
    by_shape: dict[tuple[int, int], list[Trial]] = {}
    for trial in trials:
        by_shape.setdefault((trial.config.batch_size, trial.config.max_length), []).append(trial)
    return {
        shape: _ShapeCell(
            score=max((trial.score for trial in own if trial.score is not None), default=None),
            memory=max(trial.peak_memory for trial in own),
            trials=len(own),
            too_big=all(trial.too_big for trial in own),
        )
        for shape, own in by_shape.items()
    }
