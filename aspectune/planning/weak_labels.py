"""Weak labels: those that a model has made. They are learnt before the user's own, and never score anything."""

import json
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from aspectune.data.document import NO_CATEGORY, Document
from aspectune.data.prepare import Preparation
from aspectune.data.read import LabelledData
from aspectune.data.spelling import names_in
from aspectune.errors import InputError, listed
from aspectune.inference.fingerprints import fingerprints, is_among
from aspectune.tasks.base import Task

log = logging.getLogger(__name__)


def usable_weak_labels(
    files: Iterable[LabelledData],
    task: Task,
    preparation: Preparation,
    *,
    categories: Collection[str] | None,
    labelled: Sequence[Document],
) -> list[Document]:
    """The documents that a first stage learns.

    Args:
        categories: Those of the user's labels and of `--categories`. None allows any.
        labelled: The user's own documents of train, dev and test, whose texts are left out.
    """
    usable = []
    for file in files:
        file = file.spelt_as([*names_in(labelled), *(categories or ())])
        selected = task.select(preparation.apply(file.documents), file.name)
        new = without_texts_of(labelled, [document for document in selected if not document.is_blank])
        if not new:
            raise InputError(
                f"{file.name}: all of its texts are in train, dev or a test file, where your own labels count. "
                "Pass weak labels for other texts, or leave out --weak."
            )
        if categories is not None and task.role not in ("relevance", "polarity"):
            new = task.select(_only_on(categories, new, file.name), file.name)
        task.examples.schema(new, {})  # which refuses what cannot be learnt
        log.info("%s: %d weak texts are learnt first, and never scored on", file.name, len(new))
        if left_out := len(selected) - len(new):
            log.info("%s: %d more are left out, as you have labelled them or they teach nothing", file.name, left_out)
        usable += [
            replace(document, model_labelled_by=document.model_labelled_by or Path(file.name).name) for document in new
        ]
    return usable


def without_texts_of(labelled: Iterable[Document], documents: Iterable[Document]) -> list[Document]:
    """Those of the `documents` that neither are one of the `labelled` texts, nor share a longer sentence with one."""
    known = fingerprints(labelled)
    return [one for one in documents if known.isdisjoint(fingerprints([one])) and not is_among(one, known)]


def _only_on(categories: Collection[str], documents: Sequence[Document], name: str) -> list[Document]:
    """Without the opinions on other categories. Where the user has no categories at all, targets stay without one."""
    counts = Counter(one.category for document in documents for one in document.opinions or ())
    del counts[NO_CATEGORY]
    unknown = Counter({category: count for category, count in counts.items() if category not in categories})
    names = listed([category for category, _ in unknown.most_common()])
    if categories and counts and unknown == counts:
        raise InputError(
            f"{name}: none of its categories, such as {names}, is one of yours, such as {listed(sorted(categories))}. "
            "Spell them alike, or list them with --categories."
        )
    if unknown:
        log.warning("%s: %d labels are dropped, whose categories you do not use: %s", name, unknown.total(), names)

    def restricted(document: Document) -> Document:
        opinions = []
        for opinion in document.opinions or ():
            if opinion.category not in unknown:
                opinions.append(opinion)
            elif opinion.end and not categories:
                opinions.append(replace(opinion, category=NO_CATEGORY))
        return replace(document, opinions=tuple(opinions)) if document.opinions else document

    return list(map(restricted, documents))


def pack_documents(documents: list[Document]) -> bytes:
    stored = TypeAdapter(list[Document]).dump_python(documents, exclude_defaults=True)
    return json.dumps(stored, default=sorted).encode()  # `sorted` turns a set into a list


def unpack_documents(packed: bytes) -> list[Document]:
    return TypeAdapter(list[Document]).validate_python(json.loads(packed))
