"""How formats 1 to 3 selected and split their documents."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aspectune.data.document import Document, Opinion
from aspectune.data.read import LabelledData
from aspectune.data.split import fold_numbers, shuffled_numbers, split_by_groups
from aspectune.planning.splits import Splits
from aspectune.planning.training_data import TrainingData
from aspectune.search.state.migrate.unseen_aspects import with_categories_held_out
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks import get_task
from aspectune.tasks.opinions.annotations import without_lost_terms
from aspectune.tasks.opinions.kinds import kinds_in

_DEV_SHARE = 0.15


def split_as_then(spec: SweepSpec, files: dict[Path, LabelledData]) -> Splits:
    def selected(paths: Sequence[Path]) -> list[Document]:
        return [document for path in paths for document in _select(spec, files[path])]

    train, dev = selected(spec.data.train), selected(spec.data.dev)
    if not dev:
        groups = _groups(train)
        shuffled = shuffled_numbers(len(set(groups)))
        train, dev = split_by_groups(train, groups, shuffled[: math.ceil(_DEV_SHARE * len(shuffled))])
    tests = {name: selected([path]) for name, path in spec.data.test.items()}
    data = TrainingData.of(spec, train, dev, fold_numbers(_groups(train)))
    data = with_categories_held_out(data) if spec.data.unseen_aspects else data
    schema, whole_schema = (replace(own, tags_characters=False) for own in (data.schema, data.whole_schema))
    return Splits(replace(data, schema=schema, whole_schema=whole_schema), tests)


def _groups(documents: Sequence[Document]) -> list[int]:
    """Only exact copies stayed together, and only those without a group."""
    numbers: dict[tuple[bool, str], int] = {}
    keys = ((document.group is None, document.group or document.text) for document in documents)
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def _select(spec: SweepSpec, file: LabelledData) -> list[Document]:
    documents = spec.data.preparation.apply(file.documents)
    if spec.task != "opinions":
        return get_task(spec.task).select(documents, file.name)
    documents = _without_copied_labels(list(map(without_lost_terms, documents)))
    kinds = kinds_in(documents)
    return [replace(document, kinds_in_file=kinds) for document in documents]


def _without_copied_labels(documents: list[Document]) -> list[Document]:
    """The texts' polarities were dropped even where some texts had nothing else."""
    with_both = [document for document in documents if document.polarity and document.opinions]
    if not with_both:
        return documents
    is_lone_column = all(document.opinions == (Opinion(document.polarity or ""),) for document in with_both)
    if is_lone_column and all(re.fullmatch(r"[+-]?\d+([.,]\d+)?", document.polarity or "") for document in with_both):
        return [replace(document, opinions=None) for document in documents]
    is_shared = all(
        {opinion.polarity for opinion in document.opinions or ()} == {document.polarity} for document in with_both
    )
    return [replace(document, polarity=None) for document in documents] if is_lone_column or is_shared else documents
