"""What the runs on folds say: which approach is best, its threshold, and the score to expect."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aspectune.data.document import Document
from aspectune.data.split import fold_numbers, group_numbers
from aspectune.inference.stored_outputs import unpack_outputs
from aspectune.models.config import Config
from aspectune.planning.inputs import Inputs
from aspectune.search.finishing.runs import PlannedRuns
from aspectune.search.state.final import Estimate
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.trial import Trial
from aspectune.search.strategy.noise import SEED_NOISE
from aspectune.tasks.calibration import calibrate
from aspectune.tasks.metrics import Metrics
from aspectune.tasks.values import LabelSchema, Output
from aspectune.trainables.job import CHECKED_OUTPUTS_FILE

_BLOCKS = 10
_STUDENTS_T = 2.262  # for 95% with that many blocks


@dataclass(frozen=True)
class Judged:
    """A model's answers on some gold documents."""

    outputs: Sequence[Output]
    predicted: Sequence[Document]
    schema: LabelSchema  # with the threshold
    metrics: Metrics

    @classmethod
    def of(
        cls, inputs: Inputs, outputs: Sequence[Output], gold: Sequence[Document], schema: LabelSchema, config: Config
    ) -> "Judged":
        schema, metrics = calibrate(
            inputs.task, outputs, gold, schema, threshold=config.threshold, objective=inputs.objective
        )
        return cls(outputs, inputs.task.decoder.decode_all(gold, outputs, schema), schema, metrics)


@dataclass(frozen=True)
class Evidence:
    gold: list[Document]  # of the folds that all these approaches have been run on
    fold_count: int
    by_place: dict[int, Judged]
    best: int  # the place of the best approach within the limits


def checked_outputs(folder: SweepFolder, trial: Trial) -> list[Output]:
    return unpack_outputs((folder.models.of(trial).path / CHECKED_OUTPUTS_FILE).read_bytes())


def weigh_evidence(folder: SweepFolder, inputs: Inputs, runs: PlannedRuns) -> Evidence | None:
    """Compare the approaches on the same folds. None if no allowed one has ended on any."""
    approaches = runs.plan.approaches
    by_place = {place: trials for place in range(len(approaches)) if (trials := runs.finished_folds(place))}
    allowed = [place for place in by_place if approaches[place].is_allowed]
    if not allowed:
        return None
    folds = list(by_place[allowed[0]])
    for place in allowed[1:]:  # time may have run out before each had all
        folds = [fold for fold in folds if fold in by_place[place]] or folds
    gold = [document for fold in folds for document in inputs.data.checked_on(fold)]
    judged = {}
    for place, trials in by_place.items():
        if trials.keys() >= set(folds):
            outputs = [output for fold in folds for output in checked_outputs(folder, trials[fold])]
            judged[place] = Judged.of(inputs, outputs, gold, inputs.data.whole_schema, approaches[place].config)
    best = max(
        (place for place in allowed if place in judged), key=lambda at: judged[at].metrics[inputs.objective.name]
    )
    return Evidence(gold, len(folds), judged, best)


def estimate_of_best(inputs: Inputs, gold: Sequence[Document], rivals: Sequence[Judged], method: str) -> Estimate:
    """The score of whichever rival is best, free of the luck of choosing it.

    The documents are cut into blocks, by group. Each block is answered by the rival that is best on the other blocks.
    The interval is a jackknife over the same blocks, widened by the noise of a seed and by the luck taken off.
    """
    blocks = np.array(fold_numbers(group_numbers(gold), _BLOCKS))
    block_count = int(blocks.max()) + 1

    def score(judges: Sequence[Judged], indices: Sequence[int]) -> float:
        """`judges` has the rival that answers each document."""
        predicted, truth = [judges[i].predicted[i] for i in indices], [gold[i] for i in indices]
        scores = inputs.objective.own_scores(predicted, truth) or inputs.task.scorer.score(predicted, truth)
        if inputs.objective.name not in scores:
            outputs = [judges[i].outputs[i] for i in indices]
            scores = inputs.task.scorer.score_raw_outputs(outputs, truth, judges[0].schema)
        return float(scores.get(inputs.objective.name, 0.0))

    others = [np.flatnonzero(blocks != block).tolist() or list(range(len(gold))) for block in range(block_count)]
    chosen = [rivals[0]] * block_count
    if len(rivals) > 1:
        chosen = [max(rivals, key=lambda rival: score([rival] * len(gold), indices)) for indices in others]
    judges = [chosen[block] for block in blocks]
    whole = score(judges, range(len(gold)))
    variance = (block_count - 1) * float(np.var([score(judges, indices) for indices in others]))
    luck = max(score([rival] * len(gold), range(len(gold))) for rival in rivals) - whole
    margin = _STUDENTS_T * math.sqrt(variance + SEED_NOISE**2 + luck**2)
    low, high = whole - margin, whole + margin
    if not inputs.objective.function:
        low, high = max(low, 0.0), min(high, 1.0)
    return Estimate(score=whole, low=low, high=high, method=method)
