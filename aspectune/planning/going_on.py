"""Going on from a saved model: the texts that it has learnt, and the labels that are carried over."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from aspectune.data.document import Document
from aspectune.data.spelling import folded
from aspectune.errors import InputError, listed
from aspectune.inference.chain import stages_in
from aspectune.inference.fingerprints import FINGERPRINTS_FILE, is_among, load_fingerprints
from aspectune.inference.metadata import ModelMetadata, is_saved_model, read_metadata
from aspectune.inference.onnx.layout import is_onnx
from aspectune.tasks.base import Task
from aspectune.tasks.values import LabelSchema

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EarlierModel:
    """A saved model that a run takes for its encoder."""

    folder: Path
    metadata: ModelMetadata


def earlier_models(encoder_names: Iterable[str]) -> list[EarlierModel]:
    folders = [Path(name) for name in encoder_names if Path(name).is_absolute()]
    for folder in folders:
        if is_onnx(folder) or stages_in(folder) != [folder]:
            raise InputError(f"model '{folder}': an ONNX export or a chain cannot be trained. Name an original model.")
    return [EarlierModel(folder, read_metadata(folder)) for folder in folders if is_saved_model(folder)]


def learnt_among(documents: Sequence[Document], models: Iterable[EarlierModel]) -> set[int]:
    """The indices of the documents that any of the models has learnt."""
    hashes = {checksum for model in models for checksum in load_fingerprints(model.folder)}
    return {index for index, document in enumerate(documents) if hashes and is_among(document, hashes)}


def kept_categories(models: Iterable[EarlierModel], task: Task, in_data: set[str]) -> dict[str, str | None]:
    """The categories that the new model keeps, with their descriptions.

    They are those of each model of the same domain, which is one that knows at least half of the data's categories.
    """
    kept: dict[str, str | None] = {}
    for model in models:
        schema = model.metadata.schema
        known = set(map(folded, in_data)) & set(map(folded, schema.categories))
        if model.metadata.task == task.name and known and 2 * len(known) >= len(in_data) and not schema.is_of_start:
            kept |= {category: schema.phrases.get(category) for category in schema.categories}
    return kept


def warn_of_unknown_texts(model: EarlierModel) -> None:
    if not (model.folder / FINGERPRINTS_FILE).is_file():
        log.warning("%s has no %s, so texts that it has learnt may flatter the scores", model.folder, FINGERPRINTS_FILE)


def announce(model: EarlierModel, task: Task, schema: LabelSchema) -> None:
    """Say what a model with this schema takes over, and warn of what it does not."""
    earlier, name = model.metadata, model.folder
    warn_of_unknown_texts(model)
    if earlier.task != task.name:
        log.info("Going on from the encoder of %s. Its heads are for the task %s, and stay behind", name, earlier.task)
        return
    if earlier.schema.is_of_start:
        log.info("Going on from the start %s: its encoder, and what its heads know of targets, polarities, names", name)
        return
    before, after = ({folded(label): label for label in _labels(task, one)} for one in (earlier.schema, schema))
    carried = [after[key] for key in after if key in before]
    log.info("Going on from %s: its encoder, and its heads for %d labels (%s)", name, len(carried), listed(carried))
    if added := [after[key] for key in after if key not in before]:
        log.info("New labels: %s", listed(added))
    lost = [before[key] for key in before if key not in after] + sorted(set(earlier.schema.kinds) - set(schema.kinds))
    if lost:
        log.warning(
            "the new model will not predict %s, which %s has learnt and this data lacks. "
            "To keep them, add that model's training file with another --train",
            listed(lost, most=len(lost)),
            name,
        )


def _labels(task: Task, schema: LabelSchema) -> list[str]:
    return [*task.examples.known_labels(schema), *schema.categories]
