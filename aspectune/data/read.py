"""Reading labelled data whole, from a file or from memory."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from aspectune.data import limits
from aspectune.data.document import Document
from aspectune.data.formats import csv_table, detect, plain_text
from aspectune.data.input_file import InputFile
from aspectune.data.origin import Origin, Purpose
from aspectune.data.read_options import ReadOptions
from aspectune.data.spelling import names_in, respellings, respelt
from aspectune.errors import InputError, brief

log = logging.getLogger(__name__)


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
) -> LabelledData:
    """Read a file of labelled documents in any format."""
    file = InputFile(path, options=options, purpose=purpose)
    file.is_weak = is_weak
    format = detect(file)
    reader = csv_table.FORMAT if format is plain_text.FORMAT else format  # plain text holds no labels
    documents = collect(reader.read(file), file)
    if log_reading:
        file.log_reading()
    return LabelledData(documents, file, format.name, format.shared_task)


def collect(stream: Iterable[Document], origin: Origin) -> list[Document]:
    """The documents, checked against the limits, and with one spelling for each label."""
    documents: list[Document] = []
    labels: set[str] = set()
    for document in stream:
        labels.update(names_in([document]))
        if len(labels) > limits.LABELS:
            raise InputError(
                f"{document.location}: over {limits.LABELS:,} different labels. "
                "If these are targets or texts, name their column, as in --column target=NAME."
            )
        if len(document.text) > limits.TEXT_CHARACTERS:
            raise InputError(f"{document.location}: the text has over {limits.TEXT_CHARACTERS:,} characters. Split it.")
        documents.append(document)
    marked = [document for document in documents if document.model_labelled_by]
    if marked and origin.purpose == "gold" and not origin.is_weak:
        by_whom = f"{len(marked)} texts are model-labelled, by {brief(marked[0].model_labelled_by)}"
        origin.warn(_line_of(marked[0]), f"{by_whom}. A score on them shows only how far the two agree.")
    changes = respellings(documents)
    if not changes:
        return documents
    for document in documents:
        for name in changes.keys() & set(names_in([document])):
            origin.repairs.add(_line_of(document), f"label {brief(name)} read as {brief(changes[name])}")
    return respelt(documents, changes)


def _line_of(document: Document) -> int:
    return int(document.location.rpartition(":")[2])


def spelt_alike(data_sets: Iterable[LabelledData]) -> list[LabelledData]:
    """Each data set with its labels spelt as in those before it."""
    settled: dict[str, None] = {}
    respelt_sets = []
    for data in data_sets:
        respelt_sets.append(data.spelt_as(settled))
        settled |= dict.fromkeys(names_in(respelt_sets[-1].documents))
    return respelt_sets
