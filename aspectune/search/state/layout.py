"""The files that make a folder a sweep's. It imports nothing slow, so that `load` can ask cheaply."""

from pathlib import Path

from aspectune.errors import InputError

MANIFEST_FILE = "sweep.json"
SWEEP_FILE = "sweep.yaml"
STUDY_FILE = "study.db"
DOCUMENTS_FILE = "documents.json"


def is_sweep(path: Path) -> bool:
    return (path / MANIFEST_FILE).is_file()


def looks_like_sweep(path: Path) -> bool:
    """Whether it holds a file that only a sweep's folder has, for one task or several, even if others are lost."""
    return is_sweep(path) or (path / STUDY_FILE).is_file() or any(path.glob(f"*/{MANIFEST_FILE}"))


def lost_file(file: Path, problem: str) -> InputError:
    """The error for a file of a sweep's folder that cannot be rebuilt. It says what is left."""
    folder = file.parent
    left = [name for name in (SWEEP_FILE, MANIFEST_FILE, STUDY_FILE) if name != file.name and (folder / name).is_file()]
    models = [f"models/{path.name}" for path in sorted(folder.glob("models/trial-*"))]
    advice = "Restore it from a copy."
    if file.name in (SWEEP_FILE, MANIFEST_FILE):
        advice = "Restore it from a copy, or from the artifacts of the sweep's MLflow run."
    if models:
        advice += " Without it, `predict` and `evaluate` still take a model's own folder."
    return InputError(
        f"{file} {problem}, and cannot be rebuilt. Nothing was changed. "
        f"What is left: {', '.join([*left, *models]) or 'nothing'}. {advice}"
    )


def is_report(path: Path) -> bool:
    """Whether it is a page that `report` has written, and so may replace."""
    return path.is_file() and b'<meta name="generator" content="Aspectune">' in path.read_bytes()
