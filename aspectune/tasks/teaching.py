"""Turning what a teacher says of texts into what a student learns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from aspectune.data.document import Document
from aspectune.tasks.base import CLASSIFIES_GIVEN_ASPECTS, Task
from aspectune.tasks.values import DEFAULT_THRESHOLD, LabelSchema, Output

_THRESHOLD = 0.35  # about half of a usual F1


@dataclass(frozen=True, slots=True)
class Lesson:
    """A teacher's output for one training document."""

    output: Output
    share: float  # of what is learnt from the document; its own labels give the rest


def can_be_taught(task: Task) -> bool:
    """A classifier of given aspects has nothing to say of a bare text."""
    return task.role != CLASSIFIES_GIVEN_ASPECTS


def labelled_by_teacher(task: Task, document: Document, output: Output, schema: LabelSchema) -> Document:
    threshold = DEFAULT_THRESHOLD if task.examples.is_paired else _THRESHOLD
    labelled = task.decoder.decode(document, output, replace(schema, threshold=threshold))
    return replace(labelled, kinds_in_file=frozenset(schema.kinds), location=document.location)


def mean_output(outputs: Sequence[Output]) -> Output:
    """What several teachers with one tokenizer say of a text together. Its tags are those that most of them give."""
    auxiliary = {name: np.mean([output.auxiliary[name] for output in outputs], 0) for name in outputs[0].auxiliary}
    ((tags, _),) = Counter(tuple(output.tags) for output in outputs).most_common(1)
    agreeing = [output.probabilities for output in outputs if tuple(output.tags) == tags]
    return Output(np.mean(agreeing, 0), tags, auxiliary)
