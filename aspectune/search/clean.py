"""Deleting the models that a sweep's folder does not stand for."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from aspectune.errors import InputError
from aspectune.files import size_of
from aspectune.result import Result
from aspectune.search.finishing.plan import unfinished_plan
from aspectune.search.locking import driving, require_ended_search
from aspectune.search.results.disk import spare_models
from aspectune.search.results.summary import require_best, winning_model
from aspectune.search.state import attributes
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study


@dataclass(frozen=True, eq=False, kw_only=True)
class Cleaned(Result):
    model: Path  # that stays
    deleted: list[Path]
    freed: int  # bytes
    size: int  # of the folder afterwards


def require_cleanable(folder: SweepFolder) -> None:
    """The sweep must have ended, and its model must be whole."""
    with open_study(folder) as study:
        require_ended_search(folder, study.trials())
        if unfinished_plan(study):
            raise InputError(f"{folder.path}: its final model is not made yet. Run `aspectune resume` first.")
    winning_model(folder)


def clean_sweep(path: Path) -> Cleaned:
    folder = SweepFolder(path)
    with driving(folder) as study:
        require_cleanable(folder)
        best, size_before = require_best(folder), size_of(folder.path)
        model = best.delivered_model
        assert model is not None  # as it is whole
        spare = spare_models(folder, best)
        if best.model in spare:
            study.write(attributes.IS_CLEANED, True)
        for other in spare:
            shutil.rmtree(other)
    size = size_of(folder.path)
    return Cleaned(model=model, deleted=spare, freed=max(size_before - size, 0), size=size)
