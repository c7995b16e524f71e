"""Tell a file's format from its content, and read it."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from aspectune.data import conll, germeval, jsonl, limits, semeval
from aspectune.data.document import Document
from aspectune.data.reading import Reading
from aspectune.data.source import Source, Use
from aspectune.data.spelling import names_in, respellings, respelt
from aspectune.data.tables import binary, delimited, records, rows
from aspectune.data.tables.table import USUAL, Table, simple
from aspectune.errors import InputError, brief
from aspectune.files import sha256

log = logging.getLogger(__name__)


class Format(NamedTuple):
    name: str
    read: Callable[[Source], Iterator[Document]]
    shared_task: str | None = None  # whose scoring rules go with it


def _tabular(name: str, read: Callable[[Source], Table]) -> Format:
    return Format(name, lambda source: rows.documents(source, read(source)))


def _lines(source: Source) -> Iterator[Document]:
    """One document a line, blank lines too, so that output lines match input lines."""
    for number, line in source.lines():
        yield Document(number, line, place=source.place(number))


PLAIN_TEXT = Format("plain text", _lines)
DELIMITED = _tabular("CSV or TSV", delimited.read)
_MAGIC = {b"PK\x03\x04": _tabular("XLSX", binary.read_xlsx), b"PAR1": _tabular("Parquet", binary.read_parquet)}
_XML_ROOTS = {
    "Documents": Format("GermEval XML", germeval.read_xml, "germeval"),
    "Reviews": Format("SemEval XML", semeval.read_xml, "semeval"),
    "sentences": Format("SemEval-2014 XML", semeval.read_2014),
}
_OTHERS_KEYS = {name for role in ("labels", "category", "polarity") for name in USUAL[role]} - {"opinions", "polarity"}


@dataclass(frozen=True)
class DataFile:
    path: Path
    sha256: str
    documents: list[Document]
    format: Format
    source: Source  # with its repairs, and what its columns were taken for

    def spelt_as(self, settled: Iterable[str]) -> "DataFile":
        """With the spelling that its labels have elsewhere."""
        for name, other in (changes := respellings(self.documents, settled)).items():
            log.warning("%s: the label %s is read as %s", self.path, brief(name), brief(other))
        return replace(self, documents=respelt(self.documents, changes))


def detect(source: Source) -> Format:
    if source.head[:4] in _MAGIC:
        return _MAGIC[source.head[:4]]
    if source.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise source.error(1, "this is an old or password-protected Excel file. Save it as XLSX or CSV, without one.")
    head = next(source.chunks(), "").lstrip()
    tag = re.search(r"<([A-Za-z][\w.-]*)", re.sub(r"<!--.*?(?:-->|\Z)", "", head, flags=re.DOTALL))
    root = tag[1] if tag else ""
    if head.startswith("<") and root in _XML_ROOTS:
        return _XML_ROOTS[root]
    if head.startswith("<?xml"):
        raise source.error(1, f"XML with the root <{root}> is not a known format. docs/data.md lists them.")
    if re.match(r"\[\s*\{|\{\s*[\"'}]", head):
        return Format("JSON Lines", jsonl.read) if _is_ours(source, head) else _tabular("JSON", records.read)
    if conll.is_conll(head + "\n" * (source.size <= len(source.head))):
        return Format("CoNLL", conll.read)
    first = head.split("\n", 5)[:5]
    has_header = any(simple(cell) in USUAL["text"] for line in first for cell in line.split("\t"))
    if any(map(germeval.is_tsv_row, first)) and not has_header and not source.reading.columns:
        return Format("GermEval TSV", germeval.read_tsv, "germeval")
    return DELIMITED if source.use == "gold" or delimited.is_table(source) else PLAIN_TEXT


def _is_ours(source: Source, head: str) -> bool:
    """Whether the first lines are objects with a text and our keys for labels. Others are rows of a table."""
    keys: set[str] = set()
    for line in head.split("\n", 20)[:20]:
        try:
            keys |= set(json.loads(line))
        except (ValueError, TypeError, RecursionError):
            break
    if not keys:  # the first line is no whole object, or longer than the head
        return bool(re.match(r'\{[^\n]*"text"', head)) and not re.search(r'"(labels?|entities|annotations)":', head)
    others = keys - set(jsonl.KEYS)
    has_labels = (
        source.use == "gold" and keys & {"polarity", "relevant"} and _OTHERS_KEYS.isdisjoint(map(simple, others))
    )
    return "text" in keys and ("opinions" in keys or not (source.reading.columns or (others and not has_labels)))


def read_labelled(path: Path, reading: Reading | None = None, use: Use = "gold", report: bool = True) -> DataFile:
    """Read a whole file of labelled documents, and `report` what was chosen and repaired."""
    source = Source(path, reading=reading, use=use)
    found, documents, labels = detect(source), [], set[str]()
    for document in (DELIMITED if found is PLAIN_TEXT else found).read(source):
        labels.update(names_in([document]))
        if len(labels) > limits.LABELS:
            raise InputError(
                f"{document.place}: over {limits.LABELS:,} different labels. "
                "If these are targets or texts, name their column, as in --column target=NAME."
            )
        if len(document.text) > limits.TEXT_CHARACTERS:
            raise InputError(f"{document.place}: the text has over {limits.TEXT_CHARACTERS:,} characters. Split it.")
        documents.append(document)
    if changes := respellings(documents):
        for document in documents:
            for name in changes.keys() & set(names_in([document])):
                line = int(document.place.rpartition(":")[2])
                source.repair(line, f"label {brief(name)} read as {brief(changes[name])}")
    if report:
        source.report_repairs()
    return DataFile(path, sha256(path), respelt(documents, changes), found, source)


def spelt_alike(files: Iterable[DataFile]) -> list[DataFile]:
    """Each with the spelling of those before it."""
    settled: dict[str, None] = {}
    found = []
    for file in files:
        found.append(file.spelt_as(settled))
        settled |= dict.fromkeys(names_in(found[-1].documents))
    return found
