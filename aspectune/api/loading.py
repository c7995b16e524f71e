"""Loading a model for prediction."""

from pathlib import Path
from typing import TYPE_CHECKING

from aspectune.search.state import suite
from aspectune.search.state.layout import looks_like_sweep

if TYPE_CHECKING:
    from aspectune.inference.pipeline import Pipeline


def load(path: str | Path, *then: str | Path) -> "Pipeline":
    """Load a saved model, or the winner of the sweep in that folder. Further paths make a chain, as `--then` does.

    Example:
        >>> aspectune.load("sweeps/first").predict(["The soup was cold."])
    """
    folders = [_model_folder(Path(name).expanduser()) for name in (path, *then)]
    from aspectune.inference.pipeline import Pipeline  # torch
    from aspectune.inference.predictor import Predictor

    return Pipeline([Predictor(folder) for folder in folders])


def task_of(path: str | Path) -> str:
    """The task of a saved model, or of the winner of the sweep in that folder."""
    from aspectune.inference.saved_model import read_metadata  # torch

    return read_metadata(_model_folder(Path(path).expanduser())).task


def _model_folder(path: Path) -> Path:
    if not looks_like_sweep(path) and not suite.members(path):
        return path
    from aspectune.search.results.summary import winning_model  # Optuna, which a saved model does not need
    from aspectune.search.state.folder import SweepFolder

    return winning_model(SweepFolder(path))
