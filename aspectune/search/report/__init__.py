"""One HTML page about a sweep. It has no script and loads nothing, so it opens anywhere."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from aspectune.errors import InputError, cause
from aspectune.files import write_text
from aspectune.search import results
from aspectune.search.folder import SweepFolder
from aspectune.search.integrity import open_study
from aspectune.search.report import charts
from aspectune.search.sampler import Sampler
from aspectune.search.selection import standings
from aspectune.search.trial import Trial
from aspectune.search.verdict import in_words
from aspectune.units import format_duration, format_size

log = logging.getLogger(__name__)

_MARK = '<meta name="generator" content="Aspectune">'


def write_report(path: Path, out: Path | None = None) -> Path:
    folder, best = SweepFolder(path), results.best(path)
    out = out or folder.path / "report.html"
    if not out.parent.is_dir() or (out.exists() and (out.is_dir() or _MARK.encode() not in out.read_bytes())):
        raise InputError(f"--out {out}: name a new file, or an earlier report, in a folder that exists.")
    write_text(out, _page(folder, best))
    try:
        results.status(path)  # completes its record
        from aspectune.search.tracking import Record

        Record(SweepFolder(path)).attach(out)
    except Exception as error:  # the page is there, whatever is wrong with the store
        log.warning("the report could not be attached to the MLflow run (%.200s)", cause(error))
    return out


def _page(folder: SweepFolder, best: dict[str, Any]) -> str:
    with closing(open_study(folder)) as study:
        everything = study.trials()
        errors = study.note(results.errors_note(standings(everything)[0].run))
    trials = [trial for trial in everything if trial.confirms is None]
    scored = [trial for trial in trials if trial.score is not None and trial.ended]
    importances = Sampler("random", folder.spaces, scored).importances()
    pages = Environment(loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined)
    pages.filters |= {"duration": format_duration, "size": format_size, "score": _score}
    winner = best["trial"]
    return pages.get_template("page.html").render(
        name=folder.manifest.name,
        best=best,
        objective=best["objective"],
        verdict=in_words(best),
        trials=sorted(
            trials, key=lambda trial: (trial.number != winner, trial.state != "complete", -(trial.score or 0))
        ),
        varied=[name for name in best["params"] if len({trial.params[name] for trial in trials}) > 1],
        charts={
            "Best score against time": charts.progress(scored, winner),
            "Learning curves": charts.curves(scored, winner),
            "Score against cost": charts.costs(scored, winner),
            "Parameter importance": charts.importance(importances) if importances else None,
        },
        shapes=_shapes(trials),
        errors=errors,
    )


def _score(value: float | None) -> str:
    return "–" if value is None else f"{value:.4f}"


def _shapes(trials: Sequence[Trial]) -> dict[str, Any]:
    """The best score and the highest peak for each batch size and length."""
    groups: dict[tuple[int, int], list[Trial]] = {}
    for trial in trials:
        groups.setdefault((trial.params["batch_size"], trial.params["max_length"]), []).append(trial)
    cells = {
        shape: {
            "score": max((trial.score for trial in found if trial.score is not None), default=None),
            "memory": max(trial.peak_memory for trial in found),
            "trials": len(found),
            "too_big": all(trial.too_big for trial in found),
        }
        for shape, found in groups.items()
    }
    sizes, lengths = (sorted({shape[axis] for shape in groups}) for axis in (0, 1))
    return {"sizes": sizes, "lengths": lengths, "cells": cells}
