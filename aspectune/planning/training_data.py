"""What a run learns from and is chosen on, with its labels resolved."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean, median_low

from aspectune.data.copies import copy_key
from aspectune.data.document import Document
from aspectune.data.prepare import Preparation
from aspectune.data.split import DEV_FOLD, FOLDS, NO_FOLD
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks import get_task
from aspectune.tasks.base import Task
from aspectune.tasks.phrases import Descriptions
from aspectune.tasks.sampling import EpochSampler
from aspectune.tasks.values import LabelSchema

_CHECKED_FOR_COLLAPSE = 100
_WATCHED_TEXTS = 8  # after each epoch, only to notice NaN


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """It has no room for test data. A sweep stores these fields, and those of the documents, so their keys stay."""

    task_name: str
    train: list[Document]
    dev: list[Document]
    schema: LabelSchema  # the labels of train
    whole_schema: LabelSchema  # those of `labelled`
    folds: list[int]  # of each training document
    with_all_categories: list[Document] | None = None  # train and dev, where a stored sweep holds categories out
    preparation: Preparation  # already applied; it is saved with the model
    unlabelled: list[Document] = field(default_factory=list)  # for a teacher to label

    @classmethod
    def of(
        cls,
        spec: SweepSpec,
        train: list[Document],
        dev: list[Document],
        folds: list[int],
        descriptions: Descriptions | None = None,
    ) -> "TrainingData":
        """The categories among the `descriptions` need no example."""
        examples, descriptions = get_task(spec.task).examples, descriptions or {}
        phrases = {category: phrase for category, phrase in descriptions.items() if phrase} | spec.data.phrases

        def schema_of(documents: list[Document]) -> LabelSchema:
            schema = examples.schema(documents, phrases)
            return schema.with_categories(descriptions) if examples.reads_category_names else schema

        return cls(
            task_name=spec.task,
            train=train,
            dev=dev,
            schema=schema_of(train),
            whole_schema=schema_of([*train, *dev]),
            folds=folds,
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
        return self.with_all_categories is None and len(set(self.folds) - {NO_FOLD}) == FOLDS

    def passes_per_epoch(self, undersample: float | None, oversample: float) -> float:
        """How often an epoch takes a network through the training rows; with a network per label, on average."""
        if not (undersample or oversample):
            return 1.0
        passes = []
        for task in self.task.parts(self.schema) or [self.task]:
            schema = task.examples.schema(self.train, {})
            targets = [task.examples.target(document, schema) for document in self.train]
            if task.examples.is_paired:
                targets = [[label] for target in targets for label in target]
            sampler = EpochSampler(targets, task.examples.unrelated_target, undersample, oversample)
            passes.append(len(sampler) / len(targets))
        return fmean(passes)

    def learning_all_of(self, documents: list[Document]) -> "TrainingData":
        """The data of a run that holds nothing out."""
        return replace(self, train=documents, dev=documents[:_WATCHED_TEXTS])

    def with_only(self, weak: list[Document]) -> "TrainingData":
        """The data of a first stage, whose labels are those that the weak documents have."""
        schema = self.task.examples.schema(weak, self.schema.phrases)
        return replace(self.learning_all_of(weak), schema=schema, whole_schema=schema, with_all_categories=None)

    def learnt_in(self, fold: int | None) -> list[Document]:
        """The documents that a run on this fold trains on. Without a fold, it takes all.

        A dev file may share texts with train. Copies of the fold's texts are left out too.
        """
        held_out = set() if fold is None else {copy_key(document.text) for document in self.checked_on(fold)}
        learnt = [one for one, key in zip(self.labelled, self._copy_keys, strict=True) if key not in held_out]
        return learnt or self.train  # where dev repeats all of train, which has its warning

    @cached_property
    def _copy_keys(self) -> list[str]:
        return [copy_key(document.text) for document in self.labelled]

    def checked_on(self, fold: int | None) -> list[Document]:
        """A fold's documents. A run without a fold is checked on some that it has learnt, only to notice a collapse."""
        if fold is None:
            return self.labelled[:: max(1, len(self.labelled) // _CHECKED_FOR_COLLAPSE)]
        if fold == DEV_FOLD:
            return self.dev
        return [document for document, its_fold in zip(self.train, self.folds, strict=True) if its_fold == fold]
