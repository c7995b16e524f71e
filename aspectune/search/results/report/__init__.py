"""One HTML page about a sweep. It has no script and loads nothing, so it opens anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from aspectune.errors import InputError
from aspectune.files import write_text
from aspectune.models.config import MAIN_SETTINGS
from aspectune.search.results.report import charts
from aspectune.search.results.report.importance import stable_importances
from aspectune.search.results.report.marking import gold_and_predicted
from aspectune.search.results.summary import require_best
from aspectune.search.results.verdict import default_name, has_failed_to_learn, is_of_one_race, verdict
from aspectune.search.state import attributes
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.search.state.ranking import RankedConfig, leaderboard, ranking_of
from aspectune.search.state.trial import Trial
from aspectune.tasks.opinions.scorer import SCORES_OF_PARTS
from aspectune.units import format_duration, format_size

REPORT_FILE = "report.html"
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
    page, out = _page(folder, with_quotes=True), out or folder.path / REPORT_FILE
    is_other_file = out.exists() and (out.is_dir() or _MARK not in out.read_bytes())
    if is_other_file or not out.parent.is_dir():
        raise InputError(f"--out {out}: name a new file, or an earlier report, in a folder that exists.")
    write_text(out, page)
    return out


def report_without_quotes(folder: SweepFolder) -> str:
    """The page that may leave the user's own folders."""
    return _page(folder, with_quotes=False)


def _page(folder: SweepFolder, *, with_quotes: bool) -> str:
    best = require_best(folder)
    with open_study(folder) as study:
        everything = study.trials()
        winner = ranking_of(everything)[0]
        final = study.read(attributes.FINAL)
        of_final = study.read(attributes.mistakes(folder.models.final(final.number))) if final else None
        of_winner = study.read(attributes.mistakes(folder.models.of(winner.model_trial)))
    is_held_out = of_final is not None  # format 3 has kept only the winner's mistakes
    mistakes, shown = (of_final, best.final.held_out) if best.final and is_held_out else (of_winner, best.dev)
    ranked = leaderboard(everything)
    scored = [entry.trial for entry in ranked]
    unscored = [trial for trial in everything if trial.kind == "search" and trial not in scored]
    searched = [trial for trial in (*scored, *unscored) if not trial.baseline]
    failures = [trial for trial in scored if trial.state == "complete" and has_failed_to_learn(trial.score or 0, best)]
    charted = [trial for trial in scored if trial not in failures]
    importances = stable_importances(folder.spaces, [trial for trial in scored if not trial.baseline])
    cells = _shape_cells(searched)
    pages = Environment(loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {"duration": format_duration, "size": format_size, "score": _score, "setting": _setting}
    pages.filters["short_name"] = lambda name: Path(name).name
    return pages.get_template("page.html").render(
        name=folder.manifest.name,
        best=dict(best),
        objective=best.objective,
        parts={name: title for name, title in SCORES_OF_PARTS.items() if best.task == "opinions" and name in shown},
        shown=shown,
        is_held_out=is_held_out,
        is_race=is_of_one_race(best),
        default_name=default_name(best).removeprefix("the "),
        verdict=verdict(best),
        rows=[*ranked, *map(RankedConfig, unscored)],
        failures=failures,
        has_baseline_failed=any(trial.baseline for trial in failures),
        varied=[
            name
            for name in best.params.to_json()
            if name in MAIN_SETTINGS or len({getattr(trial.config, name) for trial in searched}) > 1
        ],
        charts={
            "Best score against time": charts.progress(charted, best.trial),
            "Learning curves": charts.curves(charted, winner),
            "Score against cost": charts.costs(charted, best.trial),
            "Parameter importance": charts.importance(importances) if importances else None,
        },
        shapes={
            "sizes": sorted({batch_size for batch_size, _ in cells}),
            "lengths": sorted({length for _, length in cells}),
            "cells": cells,
        },
        with_quotes=with_quotes,
        errors=mistakes and [(mistake, gold_and_predicted(mistake)) for mistake in mistakes],
    )


def _setting(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "–" if value is None else str(value)


def _score(value: float | None) -> str:
    return "–" if value is None else f"{value:.4f}"


def _shape_cells(trials: Sequence[Trial]) -> dict[tuple[int, int], _ShapeCell]:
    by_shape: dict[tuple[int, int], list[Trial]] = {}
    for trial in trials:
        by_shape.setdefault((trial.config.batch_size, trial.config.max_length), []).append(trial)
    return {
        shape: _ShapeCell(
            score=max((trial.score for trial in of_shape if trial.score is not None), default=None),
            memory=max(trial.peak_memory for trial in of_shape),
            trials=len(of_shape),
            too_big=all(trial.too_big for trial in of_shape),
        )
        for shape, of_shape in by_shape.items()
    }
