"""What a run learns from and is chosen on, with its labels resolved."""

import logging
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_low

from aspectune.data.copies import copy_key
from aspectune.data.document import Document, categories_in
from aspectune.data.prepare import Preparation
from aspectune.data.split import FOLDS
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks import get_task
from aspectune.tasks.base import Task
from aspectune.tasks.unseen import categories_to_hold_out, only_about
from aspectune.tasks.values import LabelSchema

log = logging.getLogger(__name__)

_CHECKED_FOR_COLLAPSE = 100


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """It has no room for test data. A sweep stores these fields, and those of the documents, so their keys stay."""

    task_name: str
    train: list[Document]
    dev: list[Document]
    schema: LabelSchema  # the labels of train
    whole_schema: LabelSchema  # those of `labelled`
    folds: list[int]  # of each training document. The search chooses by dev, so a score on dev would be biased
    with_all_categories: list[Document] | None  # train and dev, if some categories are held out of train
    preparation: Preparation  # already applied; it is saved with the model
    unlabelled: list[Document] = field(default_factory=list)  # for students

    @classmethod
    def of(cls, spec: SweepSpec, train: list[Document], dev: list[Document], folds: list[int]) -> "TrainingData":
        """With `unseen_aspects`, some categories are kept for dev alone."""
        task, labelled = get_task(spec.task), [*train, *dev]
        if spec.data.unseen_aspects:
            held_out = categories_to_hold_out(train, dev)
            log.info("The trials do not learn these categories, and are scored on them alone: %s", ", ".join(held_out))
            train = task.select(only_about(train, categories_in(train) - set(held_out)), "train")
            dev = task.select(only_about(dev, held_out), "dev")
        return cls(
            task_name=spec.task,
            train=train,
            dev=dev,
            schema=task.examples.schema(train, spec.data.phrases),
            whole_schema=task.examples.schema(labelled, spec.data.phrases),
            folds=folds,
            with_all_categories=labelled if spec.data.unseen_aspects else None,
            preparation=spec.data.preparation,
        )

    @property
    def task(self) -> Task:
        return get_task(self.task_name)

    @cached_property
    def labelled(self) -> list[Document]:
        """All that the final model learns from: train, and then dev."""
        return self.with_all_categories or [*self.train, *self.dev]

    @cached_property
    def usual_characters(self) -> int:
        return median_low(len(document.text) for document in self.train)

    @property
    def has_folds(self) -> bool:
        return self.with_all_categories is None and len(set(self.folds)) == FOLDS

    def learnt_in(self, fold: int | None) -> list[int]:
        """The indices among `labelled` that a run on this fold trains on. Without a fold, it takes all.

        A dev file may hold copies of the fold's texts, and those are left out too.
        """
        held_out = set() if fold is None else {copy_key(document.text) for document in self.checked_on(fold)}
        return [index for index, key in enumerate(self._copy_keys) if key not in held_out]

    @cached_property
    def _copy_keys(self) -> list[str]:
        return [copy_key(document.text) for document in self.labelled]

    def checked_on(self, fold: int | None) -> list[Document]:
        """A fold's documents. A run without a fold is checked on some that it has learnt, only to notice a collapse."""
        if fold is None:
            return self.labelled[:: max(1, len(self.labelled) // _CHECKED_FOR_COLLAPSE)]
        return [document for document, its_fold in zip(self.train, self.folds, strict=True) if its_fold == fold]
