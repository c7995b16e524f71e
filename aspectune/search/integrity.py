"""Opening a sweep's study only if it is whole. A new one in its place would disown every model in the folder."""

import sqlite3
from contextlib import closing
from pathlib import Path

from aspectune.errors import InputError, cause
from aspectune.models.integrity import require_whole
from aspectune.search.folder import SweepFolder, lost_file
from aspectune.search.selection import standings
from aspectune.search.study import Study

_BUSY_SECONDS = 60  # a running driver locks the file for a moment at each write


def open_study(folder: SweepFolder) -> Study:
    """The folder's study. One is made only for a sweep that has not begun."""
    saved = folder.saved_trials()  # before the study is read, as a running driver adds to both
    has_begun = bool(saved) or folder.runs_file.exists() or folder.log_file.exists()
    if not has_begun:
        return Study(folder.study_file)
    if problem := _database_problem(folder.study_file):
        raise lost_file(folder.study_file, problem)
    study = Study(folder.study_file)
    if problem := _record_problem(study, saved):
        study.close()
        raise lost_file(folder.study_file, problem)
    return study


def _database_problem(path: Path) -> str | None:
    if not path.is_file():
        return "is missing"
    if not path.stat().st_size:
        return "is empty"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=_BUSY_SECONDS)) as database:
            (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
            has_study = database.execute("SELECT 1 FROM studies WHERE study_name = ?", [Study.NAME]).fetchone()
    except sqlite3.Error as error:
        return f"cannot be read ({error})"
    if verdict != "ok":
        return "is damaged"
    return None if has_study else "holds no study"


def _record_problem(study: Study, saved: list[int]) -> str | None:
    try:
        recorded = {trial.number for trial in study.trials()}
    except (ValueError, TypeError) as error:
        return f"is damaged ({cause(error)})"
    unknown = [number for number in saved if number not in recorded]
    return f"lacks trial {unknown[0]}, whose model is in the folder, so it is an older copy" if unknown else None


def require_resumable(folder: SweepFolder) -> None:
    """Refuse to train on in a folder that has lost its study or its winner, or holds a damaged model."""
    with closing(open_study(folder)) as study:
        candidates = standings(study.trials())
    for candidate in candidates:
        if (model := folder.model(candidate.run.number)).is_dir():
            require_whole(model)
    if candidates and not (model := folder.model(candidates[0].run.number)).is_dir():
        raise missing_winner(model)


def missing_winner(model: Path) -> InputError:
    return InputError(
        f"{model}: the winner's model is missing. Nothing was changed. Restore it from a copy or from the sweep's "
        f"MLflow run; or pass the config that `aspectune best` names to `aspectune train CONFIG --out {model}`."
    )
