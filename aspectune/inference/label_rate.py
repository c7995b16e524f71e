"""The guard on a refit's threshold, which was chosen for another model or for none."""

from collections.abc import Sequence
from dataclasses import replace

from aspectune.data.document import Document
from aspectune.inference.metadata import write_metadata
from aspectune.inference.predictor import Predictor
from aspectune.tasks.calibration import threshold_within_rate


def keep_to_label_rate(model: Predictor, gold: Sequence[Document]) -> str | None:
    """Raise the stored threshold if the model gives many times the labels of its own training texts, and say so."""
    schema = model.metadata.schema
    if "threshold" not in model.task.extra_settings:
        return None
    threshold = threshold_within_rate(model.task, model.outputs(gold, schema), gold, schema)
    if threshold == schema.threshold:
        return None
    model.metadata = replace(model.metadata, schema=replace(schema, threshold=threshold))
    write_metadata(model.folder, model.metadata)
    return (
        f"At the threshold {schema.threshold:.2g} the model gave many times the labels that its training texts have, "
        f"so the threshold is {threshold:.2g}. The held-out score was measured at the lower one."
    )
