"""What takes the room in a sweep's folder."""

from dataclasses import dataclass
from pathlib import Path

from aspectune.files import size_of
from aspectune.result import Result
from aspectune.search.results.summary import Best
from aspectune.search.state.folder import SweepFolder


@dataclass(frozen=True, eq=False, kw_only=True)
class DiskUse(Result):
    """In bytes."""

    model: int  # that the folder stands for
    other_models: int  # which `clean` deletes
    records: int  # the texts, the trials and the held-out predictions


def disk_use(folder: SweepFolder, best: Best) -> DiskUse:
    model = size_of(best.delivered_model) if best.delivered_model else 0
    other_models = sum(map(size_of, spare_models(folder, best)))
    return DiskUse(model=model, other_models=other_models, records=size_of(folder.path) - model - other_models)


def spare_models(folder: SweepFolder, best: Best) -> list[Path]:
    """All but the one that the folder stands for, and a winner that the search has found since."""
    needed = [best.delivered_model, best.model if best.final and best.final.winner != best.trial else None]
    return [model for model in folder.models.with_weights() if model not in needed]
