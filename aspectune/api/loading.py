"""Loading a model for prediction."""

from pathlib import Path

from aspectune.inference.chain import stages_in
from aspectune.inference.metadata import read_metadata
from aspectune.inference.pipeline import Pipeline
from aspectune.inference.predictor import Predictor
from aspectune.search.state import suite
from aspectune.search.state.layout import looks_like_sweep


def load(path: str | Path, *then: str | Path) -> Pipeline:
    """Load a saved model, an export, or the model of a sweep. Further paths make a chain, as `--then` does.

    Example:
        >>> aspectune.load("sweeps/first").predict(["The soup was cold."])
    """
    folders = [folder for name in (path, *then) for folder in _model_folders(Path(name).expanduser())]
    return Pipeline([Predictor(folder) for folder in folders])


def task_of(path: str | Path) -> str:
    """The task of the model that `load` would open; of a chain, that of its last model."""
    return read_metadata(_model_folders(Path(path).expanduser())[-1]).task


def model_of_sweep(path: Path) -> Path | None:
    """The model that a sweep's folder stands for. None for any other folder."""
    if not looks_like_sweep(path) and not suite.members(path):
        return None
    from aspectune.search.results.summary import winning_model  # Optuna, which a saved model does not need
    from aspectune.search.state.folder import SweepFolder

    return winning_model(SweepFolder(path))


def _model_folders(path: Path) -> list[Path]:
    return stages_in(model_of_sweep(path) or path)
