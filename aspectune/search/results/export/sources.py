"""What can be exported: a sweep's model, one of its trials', or a saved model."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from aspectune.data.document import Document
from aspectune.errors import InputError
from aspectune.inference.chain import stages_in
from aspectune.inference.integrity import require_whole
from aspectune.inference.metadata import read_metadata
from aspectune.inference.onnx.layout import is_onnx
from aspectune.search.results.export.model_card import CARD_FILE, saved_model_card, sweep_model_card
from aspectune.search.results.summary import Best, require_best, summarise, winning_model
from aspectune.search.state import suite
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.search.state.layout import looks_like_sweep
from aspectune.search.state.migrate import splits_of
from aspectune.spaces.spec import ModelFormat

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    model: Path
    sweep: SweepFolder | None = None
    best: Best | None = None  # what its sweep knows of it
    trained_by: int | None = None  # the trial; for a mean of several runs, the first

    @property
    def usual_format(self) -> ModelFormat:
        if self.sweep:
            return self.sweep.spec.finish.format
        return "onnx" if is_onnx(self.model) else "torch"

    @property
    def has_learnt_dev(self) -> bool:
        """A final model has, unless it is a copy of one of the search's."""
        if not (self.sweep and self.best and self.best.final):
            return False
        with open_study(self.sweep) as study:
            return any(run.number == self.trained_by for run in study.finishing_runs())

    def card(self) -> str:
        if self.sweep and self.best:
            return sweep_model_card(self.sweep, self.best, read_metadata(self.model))
        if (self.model / CARD_FILE).is_file():
            return (self.model / CARD_FILE).read_text(encoding="utf-8")
        return saved_model_card(self.model.resolve().name, read_metadata(self.model))

    def dev(self) -> list[Document] | None:
        """Its sweep's dev set, if it has a sweep whose data is still there."""
        if self.sweep is None:
            return None
        try:
            return splits_of(self.sweep).data.dev
        except InputError:
            log.warning("the sweep's data is gone or has changed, so there is no dev set. Name one with --dev")
            return None


def sources_at(path: Path, trial: int | None = None) -> list[Source]:
    """The model that a folder stands for, or each of a chain's."""
    if looks_like_sweep(path) or suite.members(path):
        folder = SweepFolder(path)
        return [_winner(folder) if trial is None else _trial(folder, trial)]
    if trial is not None:
        raise InputError(f"--trial needs a sweep's folder, and {path} is none. Leave it out.")
    return [Source(stage) for stage in stages_in(path)]


def _winner(folder: SweepFolder) -> Source:
    best, model = require_best(folder), winning_model(folder)
    return Source(model, folder, best, best.final.runs[0] if best.final else folder.models.trial_number(model))


def _trial(folder: SweepFolder, number: int) -> Source:
    """After `confirm`, a config's best rerun stands for it, as it does for the winner."""
    with open_study(folder) as study:
        chosen = next((trial for trial in study.trials() if trial.number == number and trial.dev), None)
        best = summarise(folder, study, chosen) if chosen else None
    if best is None or best.model is None:
        kept = ", ".join(map(str, folder.models.saved_trials())) or "none"
        raise InputError(
            f"--trial {number}: the sweep has no model of that trial. It has kept those of: {kept}. "
            "To keep more in a sweep, pass --set keep=N."
        )
    require_whole(best.model)
    return Source(best.model, folder, replace(best, final=None), folder.models.trial_number(best.model))
