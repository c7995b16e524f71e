"""Reading labelled data whole, from a file or from memory."""

import logging
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from aspectune.data import limits
from aspectune.data.advice import obvious_options
from aspectune.data.document import Document
from aspectune.data.formats import csv_table, detect, plain_text
from aspectune.data.input_file import InputFile
from aspectune.data.origin import Origin, Purpose, SharedDecisions, Unclear, line_in
from aspectune.data.read_options import ReadOptions
from aspectune.data.spelling import names_in, respellings, respelt
from aspectune.errors import InputError, brief

log = logging.getLogger(__name__)

AnOrigin = TypeVar("AnOrigin", bound=Origin)


@dataclass(frozen=True)
class LabelledData:
    """The documents of one file, or of one table or list in memory."""

    documents: list[Document]
    origin: Origin
    format_name: str
    shared_task: str | None = None  # whose scoring rules go with the format
    used_by: str | None = None  # a model, for messages where there are several

    @property
    def name(self) -> str:
        return f"{self.used_by} on {self.origin.name}" if self.used_by else self.origin.name

    def spelt_as(self, settled: Iterable[str]) -> "LabelledData":
        """The same data, with its labels spelt as they are elsewhere."""
        changes = respellings(self.documents, settled)
        for name, spelling in changes.items():
            log.warning("%s: the label %s is read as %s", self.name, brief(name), brief(spelling))
        return replace(self, documents=respelt(self.documents, changes))


def read_labelled(
    path: Path,
    options: ReadOptions | None = None,
    purpose: Purpose = "gold",
    *,
    log_reading: bool = True,
    is_weak: bool = False,
    shared_decisions: SharedDecisions | None = None,
) -> LabelledData:
    """Read a file of labelled documents in any format."""

    def read(file: InputFile) -> LabelledData:
        format = detect(file)
        reader = csv_table.FORMAT if format is plain_text.FORMAT else format  # plain text holds no labels
        return LabelledData(collect(reader.read(file), file), file, format.name, format.shared_task)

    new_file = partial(InputFile, path, None, purpose=purpose)
    data = read_or_advise(new_file, read, options or ReadOptions(), shared_decisions, is_weak=is_weak)
    if log_reading:
        data.origin.log_reading()
    return data


def file_reader(options: ReadOptions) -> Callable[[Path], LabelledData]:
    """For the files of one run. Each is read once, and those with one header by the mapping of the first."""
    return cache(partial(read_labelled, options=options, shared_decisions={}))


def read_or_advise(
    new_origin: Callable[[ReadOptions], AnOrigin],
    read: Callable[[AnOrigin], LabelledData],
    options: ReadOptions,
    shared_decisions: SharedDecisions | None,
    *,
    is_weak: bool,
) -> LabelledData:
    """If the data is refused, other readings are tried. An obvious one is taken, and the others are offered."""
    shared = {} if shared_decisions is None else shared_decisions

    def opened(own_options: ReadOptions) -> AnOrigin:
        origin = new_origin(own_options)
        origin.is_weak, origin.shared_decisions = is_weak, deepcopy(shared)
        return origin

    while True:  # each obvious reading settles more roles
        origin = opened(options)
        try:
            data = read(origin)
        except InputError as error:
            if origin.table and frozenset(origin.table.header.cells) in shared and not isinstance(error, Unclear):
                raise InputError(f"{error} The file is read as an earlier one with this header was.") from None
            options = obvious_options(origin, error, lambda tried: read(opened(tried)).documents)
        else:
            shared |= data.origin.shared_decisions
            return data


def collect(stream: Iterable[Document], origin: Origin) -> list[Document]:
    """The documents, checked against the limits, and with one spelling for each label."""
    documents: list[Document] = []
    labels: set[str] = set()
    for document in stream:
        labels.update(names_in([document]))
        if len(labels) > limits.LABELS:
            raise Unclear(f"{document.location}: over {limits.LABELS:,} different labels. Are they targets or texts?")
        if len(document.text) > limits.TEXT_CHARACTERS:
            raise InputError(f"{document.location}: the text has over {limits.TEXT_CHARACTERS:,} characters. Split it.")
        documents.append(document)
    origin.settle_bad_rows(len(documents))
    marked = [document for document in documents if document.model_labelled_by]
    if marked and origin.purpose == "gold" and not origin.is_weak:
        by_whom = f"{len(marked)} texts are model-labelled, by {brief(marked[0].model_labelled_by)}"
        origin.warn(line_in(marked[0].location), f"{by_whom}. A score on them shows only how far the two agree.")
    changes = respellings(documents)
    if not changes:
        return documents
    for document in documents:
        for name in changes.keys() & set(names_in([document])):
            origin.repairs.add(line_in(document.location), f"label {brief(name)} read as {brief(changes[name])}")
    return respelt(documents, changes)


def spelt_alike(data_sets: Iterable[LabelledData]) -> list[LabelledData]:
    """Each data set with its labels spelt as in those before it."""
    settled: dict[str, None] = {}
    respelt_sets = []
    for data in data_sets:
        respelt_sets.append(data.spelt_as(settled))
        settled |= dict.fromkeys(names_in(respelt_sets[-1].documents))
    return respelt_sets
