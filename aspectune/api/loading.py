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
    return Pipeline([Predictor(folder) for folder in model_folders(path, *then)])


def task_of(path: str | Path) -> str:
    """The task of the model that `load` would open; of a chain, that of its last model."""
    return read_metadata(model_folders(path)[-1]).task


def model_of_sweep(path: Path) -> Path | None:
    """The model that a sweep's folder stands for. None for any other folder."""
    if not looks_like_sweep(path) and not suite.members(path):
        return None
    from aspectune.search.results.summary import winning_model  # Optuna, which a saved model does not need
    from aspectune.search.state.folder import SweepFolder

    return winning_model(SweepFolder(path))


def model_folders(*names: str | Path) -> list[Path]:
    """Of each stage of these models, sweeps and chains."""
    paths = (Path(name).expanduser() for name in names)
    return [folder for path in paths for folder in stages_in(model_of_sweep(path) or path)]
