"""The contract that every task keeps, as tests that another package can run on its own task."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aspectune.data.document import Document, categories_in
from aspectune.data.read import read_labelled
from aspectune.errors import InputError
from aspectune.tasks import bio, get_task
from aspectune.tasks.base import CLASSIFIES_GIVEN_ASPECTS, Task
from aspectune.tasks.metrics import PER_LABEL
from aspectune.tasks.objective import Objective, score_outputs
from aspectune.tasks.values import LabelSchema, Output, SigmoidTarget

__all__ = ["TaskContract"]

_SAMPLE = Path(__file__).parent / "data" / "sample" / "train.jsonl"


def perfect_output(task: Task, document: Document, schema: LabelSchema) -> Output:
    """The output of a model that has learnt this document's target by heart."""
    target = task.examples.target(document, schema)
    if task.examples.head_kind == "tags":
        auxiliary = task.examples.auxiliary_targets(document, schema, [len(target)])
        tags = [max(tag, bio.OUTSIDE) for tag in target]
        return Output(
            np.ones(len(tags), dtype=np.float32),
            tags,
            {name: _as_lines(*by_window) for name, by_window in auxiliary.items()},
        )
    if task.examples.head_kind == "labels":
        return Output(np.isin(np.arange(len(schema.labels)), target).astype(np.float32)[np.newaxis])
    return Output(np.eye(len(schema.labels), dtype=np.float32)[target])


def _as_lines(target: SigmoidTarget) -> NDArray[np.float32]:
    lines = np.zeros((target.line_count, target.truth.shape[1]), dtype=np.float32)
    lines[list(target.lines)] = target.truth
    return lines


class TaskContract:
    """Tests for pytest to collect from a subclass.

    Example:
        class TestComplaints(aspectune.testing.TaskContract):
            task_name = "complaints"
    """

    task_name: str

    def documents(self) -> Sequence[Document]:
        """Gold documents that the task can express in full. Override it if the bundled sample lacks its labels."""
        return [document for document in read_labelled(_SAMPLE).documents if not _has_clash(document)]

    def _prepare(self) -> tuple[Task, list[Document], LabelSchema]:
        task = get_task(self.task_name)
        gold = task.select(self.documents(), "the contract's documents")
        return task, gold, task.examples.schema(gold, {})

    def test_targets_are_classes_of_the_head(self) -> None:
        task, gold, schema = self._prepare()
        for part in task.parts(schema) or [task]:
            part_schema = part.examples.schema(gold, {})
            classes = {number for document in gold for number in part.examples.target(document, part_schema)}
            assert classes - {bio.UNKNOWN} <= set(range(task.examples.class_count(schema))), (
                "a target is no class of the head"
            )

    def test_perfect_outputs_decode_to_the_gold(self) -> None:
        task, gold, schema = self._prepare()
        outputs = [perfect_output(task, document, schema) for document in gold]
        metrics = score_outputs(task, outputs, gold, schema, Objective())
        assert metrics["f1"] == 1, f"outputs that equal the targets score an F1 of {metrics['f1']}"
        assert tuple(metrics[PER_LABEL]) == task.annotations.labels(gold), "the scores lack a label"
        assert set(task.scorer.objectives) <= set(metrics), "the scorer names an objective that it does not give"

    def test_a_prediction_carries_nothing_over_from_the_gold(self) -> None:
        task, gold, schema = self._prepare()
        for document in gold:
            bare = Document(document.id, document.text)
            if task.role == CLASSIFIES_GIVEN_ASPECTS:
                bare = replace(bare, opinions=tuple(replace(given, polarity=None) for given in document.opinions or ()))
            output = perfect_output(task, document, schema)
            examples = [task.examples.example(given, schema) for given in (document, bare)]
            assert examples[0] == examples[1], "the example depends on the gold labels"
            predictions = [task.decoder.decode(given, output, schema) for given in (document, bare)]
            assert predictions[0] == predictions[1], "the prediction depends on the gold labels"

    def test_data_without_its_labels_is_refused(self) -> None:
        try:
            get_task(self.task_name).select([Document(1, "text")], "reviews.jsonl")
        except InputError:
            return
        raise AssertionError("an unlabelled document was taken for labelled")


def _has_clash(document: Document) -> bool:
    labels = {(opinion.category, opinion.polarity) for opinion in document.opinions or ()}
    return len(labels) > len(categories_in([document]))
