"""Scoring any system's predictions against gold labels."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from aspectune.data.document import Document
from aspectune.data.prepare import Preparation
from aspectune.data.read import LabelledData, spelt_alike
from aspectune.errors import InputError, brief
from aspectune.scoring.official import RULES
from aspectune.tasks.base import Task
from aspectune.tasks.metrics import Metrics
from aspectune.tasks.objective import Objective

log = logging.getLogger(__name__)


def score_predictions(
    task: Task,
    predicted: LabelledData,
    gold: LabelledData,
    preparation: Preparation,
    objective: Objective | None = None,
) -> Metrics:
    """The task's scores, and the official ones of the gold's shared task. Gold in another format gets those of both."""
    gold, predicted = spelt_alike([gold, predicted])
    preparation.require_known([*gold.documents, *predicted.documents])
    all_truths = preparation.at_level(gold.documents)
    predicted = _with_rows_joined(predicted, gold)
    all_guesses = _aligned(preparation.at_level(_with_gold_groups(predicted, gold)), all_truths, predicted.name)
    pairs = zip(
        map(preparation.without_dropped, all_guesses), map(preparation.without_dropped, all_truths), strict=True
    )
    kept = [(guess, truth) for guess, truth in pairs if preparation.keeps(truth)]
    truths = task.select([truth for _, truth in kept], gold.name)
    guesses = [guess for guess, truth in kept if task.annotations.takes_part(truth)]
    if not task.annotations.labels(guesses):
        log.warning(
            "%s: no document has %s, so all of the gold counts as missed", predicted.name, task.annotations.needs
        )
    metrics = task.scorer.score(guesses, truths)
    for shared_task in [gold.shared_task] if gold.shared_task else RULES:
        metrics |= RULES[shared_task](task, guesses, truths)
    if objective:
        objective.require_usable(task, truths)
        metrics |= objective.custom_scores(guesses, truths)
    return metrics


def _with_rows_joined(predicted: LabelledData, gold: LabelledData) -> LabelledData:
    """Make one document of the rows that `predict` has written for each opinion of one gold text."""
    if not predicted.origin.column_roles:
        return predicted
    copies_in_gold = Counter(truth.text for truth in gold.documents)
    rows_by_text = defaultdict[object, list[Document]](list)
    for number, row in enumerate(predicted.documents):
        rows_by_text[row.text if copies_in_gold[row.text] == 1 else number].append(row)
    documents = []
    for first, *others in rows_by_text.values():
        distinct = dict.fromkeys(row.opinions or () for row in (first, *others))
        documents.append(replace(first, opinions=tuple(chain(*distinct))) if len(distinct) > 1 else first)
    return replace(predicted, documents=documents)


def _with_gold_groups(predicted: LabelledData, gold: LabelledData) -> list[Document]:
    """The predictions with their reviews, which predictions for sentences may not state."""
    if len(predicted.documents) != len(gold.documents):
        return predicted.documents
    groups = {str(truth.id): truth.group for truth in gold.documents}
    return [replace(guess, group=guess.group or groups.get(str(guess.id))) for guess in predicted.documents]


def _aligned(predicted: Sequence[Document], gold: Sequence[Document], origin: str) -> list[Document]:
    """A prediction for each gold document: in order where the texts agree, else by id."""
    if [document.text for document in predicted] == [document.text for document in gold]:
        return list(predicted)
    unused: dict[str, deque[Document]] = defaultdict(deque)
    for document in predicted:
        unused[str(document.id)].append(document)
    aligned, missing, changed = [], [], []
    for truth in gold:
        if same_id := unused[str(truth.id)]:
            aligned.append(same_id.popleft())
            if aligned[-1].text != truth.text:
                changed.append(aligned[-1])
        else:
            aligned.append(replace(truth, relevant=None, polarity=None, opinions=None))
            missing.append(truth)
    if gold and len(missing) == len(gold):
        raise InputError(
            f"{origin}: no document has an id of the gold, such as {brief(gold[0].id)}. "
            "Predict on the gold file itself, and at the same --level."
        )
    if missing:
        log.warning("%s: %d documents, such as %r, are absent and count as missed", origin, len(missing), missing[0].id)
    if extra := sum(map(len, unused.values())):
        log.warning("%s: %d documents are not in the gold and are left out", origin, extra)
    if changed:
        log.warning("%s: %d texts differ from the gold's with the same id", changed[0].location, len(changed))
    return aligned
