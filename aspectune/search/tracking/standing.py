"""All that MLflow is told when a command ends."""

from dataclasses import dataclass

from aspectune.search.results.status import as_interrupted
from aspectune.search.results.summary import Best, summarise
from aspectune.search.state import attributes
from aspectune.search.state.costs import Costs
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial


@dataclass(frozen=True, kw_only=True)
class Standing:
    status: attributes.RunStatus
    trials: list[Trial]  # of every kind
    best: Best | None
    costs: Costs
    fold_scores: dict[str, float]

    @classmethod
    def read(cls, folder: SweepFolder, study: Study, status: attributes.RunStatus) -> "Standing":
        return cls(
            status=status,
            trials=as_interrupted(study.all_trials()),
            best=summarise(folder, study),
            costs=study.read(attributes.COSTS) or {},
            fold_scores=study.read(attributes.FOLD_SCORES) or {},
        )
