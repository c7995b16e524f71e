"""The held-out predictions behind the model that a sweep's folder stands for, read back after it has ended."""

from dataclasses import dataclass, replace

from aspectune.data.document import Document
from aspectune.errors import InputError
from aspectune.inference.metadata import read_metadata
from aspectune.inference.predictor import Predictor
from aspectune.planning.training_data import TrainingData
from aspectune.search.finishing.held_out import checked_outputs
from aspectune.search.results.summary import winning_model
from aspectune.search.state import attributes
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.search.state.migrate import splits_of


@dataclass(frozen=True)
class HeldOut:
    data: TrainingData
    gold: list[Document]
    predicted: list[Document]  # with probabilities
    is_of_folds: bool  # or else the model itself has answered dev


def read_held_out(folder: SweepFolder) -> HeldOut:
    """It has no texts for a refit of format 3, which has kept no predictions."""
    model, data = winning_model(folder), splits_of(folder).data
    with open_study(folder) as study:
        final, trials = study.read(attributes.FINAL), {trial.number: trial for trial in study.all_trials()}
    if final is None or final.candidate is None:
        predictor = Predictor(model)
        learnt = set(map(id, predictor.learnt_among(data.dev)))
        gold = [document for document in data.dev if id(document) not in learnt]
        predicted = predictor.annotate(gold, predictor.metadata.schema, with_probabilities=True)
        return HeldOut(data, gold, predicted, is_of_folds=False)

    gold, outputs, decoder = [], [], data.task.decoder
    for number in final.held_out_runs or ():
        finishing = trials[number].run.finishing
        assert finishing is not None
        gold += data.checked_on(finishing.fold)
        try:
            outputs += checked_outputs(folder, trials[number])
        except FileNotFoundError as error:
            raise InputError(f"{error.filename} is missing. Restore it from a copy of the sweep.") from None
    schema = replace(data.whole_schema, threshold=read_metadata(model).schema.threshold)
    answers = zip(decoder.decode_all(gold, outputs, schema), outputs, strict=True)
    return HeldOut(data, gold, [decoder.with_probabilities(*answer, schema) for answer in answers], is_of_folds=True)
