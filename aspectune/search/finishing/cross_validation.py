"""What the runs on folds say: which candidate is best, its threshold, and the score to expect."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from aspectune.data.document import Document
from aspectune.data.split import fold_numbers, group_numbers
from aspectune.inference.stored_outputs import unpack_outputs
from aspectune.planning.inputs import Inputs
from aspectune.planning.teacher_bias import RELATIVE_ERROR
from aspectune.search.finishing.runs import PlannedRuns
from aspectune.search.state.final import Candidate, Estimate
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
class Evaluated:
    """A model's answers on some gold documents, and their scores."""

    outputs: Sequence[Output]
    predicted: Sequence[Document]
    schema: LabelSchema  # with the threshold
    metrics: Metrics
    teacher_bias: float = 0.0

    def fair_score(self, objective_name: str) -> float:
        return _less(self.metrics[objective_name], self.teacher_bias)

    @classmethod
    def of(
        cls,
        inputs: Inputs,
        outputs: Sequence[Output],
        gold: Sequence[Document],
        schema: LabelSchema,
        candidate: Candidate,
    ) -> "Evaluated":
        schema, metrics = calibrate(
            inputs.task, outputs, gold, schema, threshold=candidate.config.threshold, objective=inputs.objective
        )
        return cls(
            outputs, inputs.task.decoder.decode_all(gold, outputs, schema), schema, metrics, candidate.teacher_bias
        )


def _less(score: float, bias: float) -> float:
    return max(score - bias, 0.0) if bias else score


@dataclass(frozen=True)
class CrossValidation:
    gold: list[Document]  # of the folds that all these candidates have been run on
    fold_count: int
    results: dict[int, Evaluated]  # by the candidate's index in the plan
    best: int  # the index of the best candidate within the limits


def checked_outputs(folder: SweepFolder, trial: Trial) -> list[Output]:
    return unpack_outputs((folder.models.of(trial).path / CHECKED_OUTPUTS_FILE).read_bytes())


def cross_validate(folder: SweepFolder, inputs: Inputs, runs: PlannedRuns) -> CrossValidation | None:
    """Compare the candidates on the same folds. None if no allowed one has ended on any."""
    candidates = runs.plan.candidates
    finished = [runs.finished_folds(index) for index in range(len(candidates))]
    allowed = [index for index, candidate in enumerate(candidates) if candidate.is_allowed and finished[index]]
    if not allowed:
        return None
    folds = list(finished[allowed[0]])
    for index in allowed[1:]:  # time may have run out before each had all
        folds = [fold for fold in folds if fold in finished[index]] or folds
    gold = [document for fold in folds for document in inputs.data.checked_on(fold)]
    results = {}
    for index, trials in enumerate(finished):
        if trials.keys() >= set(folds):
            outputs = [output for fold in folds for output in checked_outputs(folder, trials[fold])]
            results[index] = Evaluated.of(inputs, outputs, gold, inputs.data.whole_schema, candidates[index])
    scores = {index: results[index].fair_score(inputs.objective.name) for index in allowed if index in results}
    return CrossValidation(gold, len(folds), results, best=max(scores, key=scores.__getitem__))


def estimate_of_best(inputs: Inputs, gold: Sequence[Document], rivals: Sequence[Evaluated], method: str) -> Estimate:
    """The score of whichever rival is best, free of selection bias.

    The documents are cut into blocks, by group. Each block is answered by the rival that is best on the other blocks.
    The interval is a jackknife over the same blocks, widened by the noise of a seed and by the biases taken off.
    """
    blocks = np.array(fold_numbers(group_numbers(gold), _BLOCKS))
    block_count = int(blocks.max()) + 1

    def score(answering: Sequence[Evaluated], indices: Sequence[int]) -> float:
        """`answering` has the rival that answers each document."""
        predicted, truth = [answering[i].predicted[i] for i in indices], [gold[i] for i in indices]
        scores = inputs.objective.custom_scores(predicted, truth) or inputs.task.scorer.score(predicted, truth)
        if inputs.objective.name not in scores:
            outputs = [answering[i].outputs[i] for i in indices]
            scores = inputs.task.scorer.score_raw_outputs(outputs, truth, answering[0].schema)
        return _less(float(scores.get(inputs.objective.name, 0.0)), fmean(answering[i].teacher_bias for i in indices))

    others = [np.flatnonzero(blocks != block).tolist() or list(range(len(gold))) for block in range(block_count)]
    chosen = [rivals[0]] * block_count
    if len(rivals) > 1:
        chosen = [max(rivals, key=lambda rival: score([rival] * len(gold), indices)) for indices in others]
    answering = [chosen[block] for block in blocks]
    whole = score(answering, range(len(gold)))
    variance = (block_count - 1) * float(np.var([score(answering, indices) for indices in others]))
    selection_bias = max(score([rival] * len(gold), range(len(gold))) for rival in rivals) - whole
    teacher_bias = fmean(rival.teacher_bias for rival in answering)
    margin = _STUDENTS_T * math.sqrt(
        variance + SEED_NOISE**2 + selection_bias**2 + (RELATIVE_ERROR * teacher_bias) ** 2
    )
    if round(teacher_bias, 2):
        method += f". For texts that the teacher may have been shown, {teacher_bias:.2f} is taken off"
    low, high = whole - margin, whole + margin
    if not inputs.objective.function:
        low, high = max(low, 0.0), min(high, 1.0)
    return Estimate(score=whole, low=low, high=high, method=method)
