"""Scoring a file of predictions against a file of gold labels."""

import logging
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace

from aspectune.data.document import Document
from aspectune.data.prepare import Preparation
from aspectune.data.read import DataFile, spelt_alike
from aspectune.errors import InputError, brief
from aspectune.tasks.base import Task
from aspectune.tasks.metrics import Metrics
from aspectune.tasks.official import RULES

log = logging.getLogger(__name__)


def score_files(task: Task, predicted: DataFile, gold: DataFile, preparation: Preparation) -> Metrics:
    """With the official scores of the gold's shared task; for gold in another format, with those of both."""
    gold, predicted = spelt_alike([gold, predicted])
    preparation.require_known([*gold.documents, *predicted.documents])
    truths = preparation.at_level(gold.documents)
    guesses = predicted.documents
    if len(guesses) == len(gold.documents):  # predictions for sentences may not say which review they are in
        groups = {str(truth.id): truth.group for truth in gold.documents}
        guesses = [replace(guess, group=guess.group or groups.get(str(guess.id))) for guess in guesses]
    guesses = _aligned(preparation.at_level(guesses), truths, str(predicted.path))
    guesses, truths = ([preparation.without_dropped(d) for d in documents] for documents in (guesses, truths))
    task.select([truth for truth in truths if preparation.keeps(truth)], str(gold.path))
    kept = [n for n, truth in enumerate(truths) if preparation.keeps(truth) and task.takes_part(truth)]
    guesses, truths = [guesses[n] for n in kept], [truths[n] for n in kept]
    if not task.labels(guesses):
        log.warning("%s: no document has %s, so all of the gold counts as missed", predicted.path, task.needs)
    metrics = task.score(guesses, truths)
    for rules in [gold.format.shared_task] if gold.format.shared_task else RULES:
        metrics |= RULES[rules](task, guesses, truths)
    return metrics


def _aligned(predicted: Sequence[Document], gold: Sequence[Document], origin: str) -> list[Document]:
    """A prediction for each gold document: in order where the texts agree, else by id."""
    if [document.text for document in predicted] == [document.text for document in gold]:
        return list(predicted)
    by_id: dict[str, deque[Document]] = defaultdict(deque)
    for document in predicted:
        by_id[str(document.id)].append(document)
    found = [by_id[str(truth.id)].popleft() if by_id[str(truth.id)] else None for truth in gold]
    pairs = list(zip(found, gold, strict=True))
    missing = [truth for guess, truth in pairs if guess is None]
    if gold and len(missing) == len(gold):
        raise InputError(
            f"{origin}: no document has an id of the gold, such as {brief(gold[0].id)}. "
            "Predict on the gold file itself, and at the same --level."
        )
    if missing:
        log.warning("%s: %d documents, such as %r, are absent and count as missed", origin, len(missing), missing[0].id)
    if extra := sum(map(len, by_id.values())):
        log.warning("%s: %d documents are not in the gold and are left out", origin, extra)
    if changed := [guess for guess, truth in pairs if guess and guess.text != truth.text]:
        log.warning("%s: %d texts differ from the gold's with the same id", changed[0].place, len(changed))
    return [guess or replace(truth, relevant=None, polarity=None, opinions=None) for guess, truth in pairs]
