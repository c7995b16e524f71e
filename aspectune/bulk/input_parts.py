"""Reading the input once, and cutting it into parts that wait on the driver's disk."""

import hashlib
import logging
import pickle
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from aspectune.bulk.job import BulkJob
from aspectune.data.document import Document
from aspectune.data.formats import detect, plain_text
from aspectune.data.formats.parquet_writer import noting_types
from aspectune.data.formats.table_writers import input_cells
from aspectune.data.input_file import InputFile
from aspectune.data.origin import Purpose
from aspectune.data.prepare import join_reviews
from aspectune.errors import InputError, listed
from aspectune.inference.pipeline import InputSummary
from aspectune.inference.predictor import DOCUMENTS_AT_ONCE
from aspectune.redaction import without_secrets
from aspectune.trainables.storage import Storage

log = logging.getLogger(__name__)

TEXTS_IN_A_PART = 4 * DOCUMENTS_AT_ONCE  # so that a model meets the texts in the same groups as in a local run
SOURCE_COLUMN = "source_file"
_NOTES = re.compile(r"(^|/)(readme|licen[sc]e)(\.txt)?$|\.md$", re.IGNORECASE)
_DATA_SUFFIXES = ("", ".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl", ".ndjson", ".txt", ".xml")


@dataclass
class InputParts:
    folder: Path  # with a file of pickled documents for each part
    summary: InputSummary
    sizes: dict[str, int] = field(default_factory=dict)  # how many texts each part has, by its name
    column_types: dict[str, Any] = field(default_factory=dict)
    digest: str = ""  # of all rows


def cut_into_parts(job: BulkJob, purpose: Purpose, scratch: Path) -> InputParts:
    parts = InputParts(scratch / "parts", InputSummary(without_secrets(job.source)))
    parts.folder.mkdir()
    documents, digest = _documents(job, purpose, scratch, parts.column_types), hashlib.sha256()
    while part := list(islice(documents, TEXTS_IN_A_PART)):
        name = f"part-{len(parts.sizes):06}.{job.output_format}"
        for document in part:
            parts.summary.add(document)
        digest.update(ascii([(one.id, one.text, one.opinions, one.cells) for one in part]).encode())
        (parts.folder / name).write_bytes(pickle.dumps(part))
        parts.sizes[name] = len(part)
    if not parts.sizes:
        raise InputError(f"{job.source} holds no texts. Name a data file, or a folder of them.")
    parts.digest = digest.hexdigest()
    return parts


def _documents(job: BulkJob, purpose: Purpose, scratch: Path, column_types: dict[str, Any]) -> Iterator[Document]:
    """Those of a folder say which file they are from, as each file counts its rows from 1."""
    storage = Storage(job.source)
    names = storage.files()
    if names is None:
        raise InputError(f"{job.source}: no such file or folder. Check the path.")
    told = set()
    for name in _data_files(names, job.source):
        shown = without_secrets(job.source).partition("?")[0].rstrip("/") + (f"/{name}" if name else "")
        with storage.local_copy(name, scratch) as path:
            file = InputFile(path, shown, job.read_options, purpose)
            documents: Iterable[Document] = (plain_text.FORMAT if job.is_plain_text else detect(file)).read(file)
            documents = join_reviews(documents) if job.level == "text" else documents
            yield from noting_types((_with_source(one, name) if name else one for one in documents), file, column_types)
        if file.column_roles in told:
            file.column_roles = ""
        told.add(file.column_roles)
        file.log_reading()


def _data_files(names: list[str], source: str) -> list[str]:
    """Any other file would be read as plain text."""
    notes = [name for name in names if _NOTES.search(name)]
    if notes:
        log.info("%s: passing over %s", source, listed(notes))
    others = [name for name in names if name not in notes]
    if unknown := [name for name in others if PurePosixPath(name).suffix.lower() not in _DATA_SUFFIXES]:
        raise InputError(f"{source}: {listed(unknown)} has no ending of a data file. Unpack it, rename it or move it.")
    return others


def _with_source(document: Document, name: str) -> Document:
    cells, column = input_cells(document), SOURCE_COLUMN
    while column in cells:
        column += "_"
    return replace(document, cells={**cells, column: name})
