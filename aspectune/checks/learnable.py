"""What `train` refuses in data that it could read. `check` refuses the same."""

from collections.abc import Collection

from aspectune.data.document import Document
from aspectune.data.split import DEV_SHARE, hold_out
from aspectune.errors import InputError
from aspectune.tasks.base import Task


def learnable_split(
    task: Task,
    train: list[Document],
    dev: list[Document],
    train_name: str,
    learnt: Collection[int] = (),
    share: float = DEV_SHARE,
) -> tuple[list[Document], list[Document]]:
    """Train and dev, of documents that the task has selected. Without a dev set, one is held out of train.

    `learnt` has the indices of the training texts that the model knows already, and so cannot be scored on.
    """
    _require_two_labels(task, train, train_name)
    if dev:
        return train, dev
    count = len(train)
    train, dev = hold_out(train, learnt, share)
    if learnt and not task.annotations.labels(dev):
        raise InputError(
            f"{train_name}: the model that it goes on from has learnt {len(learnt)} of these {count} texts, so too few "
            "are left to score on. Add new labelled texts, name a file of them with --dev, or use another --model."
        )
    if not task.annotations.labels(train) or not task.annotations.labels(dev):
        raise InputError(
            f"{train_name}: too few documents have {task.annotations.needs} to hold out a dev set. "
            "Add documents, or name a file with --dev."
        )
    _require_two_labels(task, train, train_name)
    return train, dev


def _require_two_labels(task: Task, train: list[Document], train_name: str) -> None:
    if task.examples.head_kind == "label" and len(labels := task.examples.schema(train, {}).labels) < 2:
        raise InputError(f"{train_name}: every training example is '{labels[0]}'. Add the other labels.")
