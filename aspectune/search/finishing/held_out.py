"""The held-out predictions: what a candidate's runs have said of the texts that each has not learnt."""

from collections.abc import Sequence
from dataclasses import dataclass

from aspectune.data.document import Document
from aspectune.inference.stored_outputs import unpack_outputs
from aspectune.planning.inputs import Inputs
from aspectune.search.state import attributes
from aspectune.search.state.final import Candidate
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial
from aspectune.tasks.calibration import calibrate
from aspectune.tasks.metrics import Metrics
from aspectune.tasks.values import LabelSchema, Output
from aspectune.trainables.job import CHECKED_OUTPUTS_FILE


@dataclass(frozen=True)
class Evaluated:
    """A model's answers on some gold documents, and their scores."""

    gold: Sequence[Document]
    outputs: Sequence[Output]
    predicted: Sequence[Document]
    schema: LabelSchema  # with the threshold
    metrics: Metrics
    teacher_bias: float = 0.0

    def fair_score(self, objective_name: str) -> float:
        return less_bias(self.metrics[objective_name], self.teacher_bias)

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
        predicted = inputs.task.decoder.decode_all(gold, outputs, schema)
        return cls(gold, outputs, predicted, schema, metrics, candidate.teacher_bias)


def less_bias(score: float, bias: float) -> float:
    return max(score - bias, 0.0) if bias else score


def checked_outputs(folder: SweepFolder, trial: Trial) -> list[Output]:
    return unpack_outputs((folder.models.left_by(trial) / CHECKED_OUTPUTS_FILE).read_bytes())


def checked_texts(inputs: Inputs, trial: Trial) -> list[Document]:
    assert trial.run.finishing is not None
    return inputs.data.checked_on(trial.run.finishing.fold)


def held_out(folder: SweepFolder, inputs: Inputs, candidate: Candidate, on_folds: Sequence[Trial]) -> Evaluated:
    """The answers of these runs together, under one threshold."""
    gold = [document for trial in on_folds for document in checked_texts(inputs, trial)]
    outputs = [output for trial in on_folds for output in checked_outputs(folder, trial)]
    return Evaluated.of(inputs, outputs, gold, inputs.data.whole_schema, candidate)


def store_fold_scores(folder: SweepFolder, study: Study, inputs: Inputs) -> None:
    """Give each run on a later fold the score of its own answers, as a run on the first fold has."""
    scores = study.read(attributes.FOLD_SCORES) or {}
    for trial in study.finishing_runs():
        has_outputs = (folder.models.left_by(trial) / CHECKED_OUTPUTS_FILE).is_file()
        if trial.kind == "fold" and trial.state == "complete" and has_outputs and str(trial.number) not in scores:
            answers = held_out(folder, inputs, Candidate.of(trial.config), [trial])
            scores[str(trial.number)] = answers.metrics[inputs.objective.name]
    study.write(attributes.FOLD_SCORES, scores)
