"""Opening a sweep's study only if it is whole. A new one in its place would disown every model in the folder."""

import sqlite3
from contextlib import closing
from pathlib import Path

from aspectune.errors import InputError, cause
from aspectune.inference.integrity import require_whole
from aspectune.search.state import attributes
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.layout import lost_file
from aspectune.search.state.ranking import ranking_of
from aspectune.search.state.study import STUDY_NAME, Study

_BUSY_SECONDS = 60  # a running driver locks the file for a moment at each write


def open_study(folder: SweepFolder, *, for_writing: bool = False) -> closing[Study]:
    """The folder's study, for a `with` block. A sweep that has not begun gets its file only `for_writing`."""
    saved = folder.models.saved_trials()  # before the study is read, as a running driver adds to both
    has_begun = bool(saved) or folder.run_ids_file.exists() or folder.log_file.exists()
    if not has_begun:
        return closing(Study(folder.study_file if for_writing or _is_whole(folder.study_file) else None))
    if problem := _database_problem(folder.study_file):
        raise lost_file(folder.study_file, problem)
    study = Study(folder.study_file)
    if problem := _record_problem(study, saved):
        study.close()
        raise lost_file(folder.study_file, problem)
    return closing(study)


def require_resumable(folder: SweepFolder) -> None:
    """Refuse to train on in a folder that has lost its study or its winner, or holds a damaged model."""
    with open_study(folder) as study:
        models = [folder.models.of(entry.model_trial) for entry in ranking_of(study.trials())]
        if study.read(attributes.IS_CLEANED):
            raise InputError(
                f"{folder.path}: `aspectune clean` has deleted the models that the sweep would go on from. "
                "Start a new sweep. With --model and this folder, it goes on from the final model."
            )
    for model in models:
        if model.exists:
            require_whole(model.path)
    if models and not models[0].exists:
        raise missing_winner(models[0].path)


def missing_winner(model: Path) -> InputError:
    return InputError(
        f"{model}: the winner's model is missing. Nothing was changed. Restore it from a copy or from the sweep's "
        f"MLflow run; or pass the config that `aspectune best` names to `aspectune train CONFIG --out {model}`."
    )


def _is_whole(path: Path) -> bool:
    return _database_problem(path) is None


def _database_problem(path: Path) -> str | None:
    if not path.is_file():
        return "is missing"
    if not path.stat().st_size:
        return "is empty"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=_BUSY_SECONDS)) as database:
            (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
            has_study = database.execute("SELECT 1 FROM studies WHERE study_name = ?", [STUDY_NAME]).fetchone()
    except sqlite3.Error as error:
        return f"cannot be read ({error})"
    if verdict != "ok":
        return "is damaged"
    return None if has_study else "holds no study"


def _record_problem(study: Study, saved: list[int]) -> str | None:
    try:
        recorded = {trial.number for trial in study.trials()}
    except (ValueError, TypeError, KeyError) as error:
        return f"is damaged ({cause(error)})"
    unknown = [number for number in saved if number not in recorded]
    return f"lacks trial {unknown[0]}, whose model is in the folder, so it is an older copy" if unknown else None
