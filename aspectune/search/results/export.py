"""Copying the final model or the winner out of its sweep, with a model card."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from aspectune.files import new_folder, require_unused
from aspectune.inference.integrity import CHECKSUMS
from aspectune.result import Result
from aspectune.search.results.model_card import model_card
from aspectune.search.results.summary import require_best, winning_model
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.models import CONFIG_FILE

_STAY_BEHIND = (CONFIG_FILE, CHECKSUMS)  # the config holds the paths of the user's data


@dataclass(frozen=True, eq=False, kw_only=True)
class Exported(Result):
    model: Path
    trial: int
    epoch: int | None
    is_final: bool  # if so, `trial` and `epoch` only name the search's winner


def export_winner(folder: SweepFolder, out: Path) -> Exported:
    """Export the winner. It is loaded and run once first, so that none is published that its users could not run."""
    best = require_best(folder)
    require_unused(out)
    model = winning_model(folder)
    from aspectune.inference.predictor import Predictor  # torch

    Predictor(model, allow_gpu=False).try_out()
    with new_folder(out.resolve()) as scratch:
        for file in model.iterdir():
            if file.name not in _STAY_BEHIND:
                shutil.copyfile(file, scratch / file.name)
        (scratch / "README.md").write_text(model_card(folder, best), encoding="utf-8")
    return Exported(model=out.resolve(), trial=best.trial, epoch=best.epoch, is_final=best.final is not None)
