"""Tell a file's format from its content, and read it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from aspectune.data import germeval, jsonl, semeval
from aspectune.data.document import Document
from aspectune.data.source import Source
from aspectune.errors import brief
from aspectune.files import sha256

Reader = Callable[[Source], Iterator[Document]]

_KNOWN = "Aspectune reads JSON Lines, GermEval XML and TSV, and SemEval XML (see docs/data.md)."
_XML_ROOTS: dict[str, Reader] = {
    "Documents": germeval.read_xml,
    "Reviews": semeval.read_xml,
    "sentences": semeval.read_2014,
}
_SHARED_TASKS: dict[Reader, str] = {
    germeval.read_xml: "germeval",
    germeval.read_tsv: "germeval",
    semeval.read_xml: "semeval",
}


@dataclass(frozen=True)
class DataFile:
    path: Path
    sha256: str
    documents: list[Document]
    repairs: dict[str, int]
    shared_task: str | None = None  # whose format it is in


def read_text(source: Source) -> Iterator[Document]:
    """One document a line, blank lines too, so that output lines match input lines."""
    for number, line in source.lines():
        yield Document(number, line, place=source.place(number))


def detect(source: Source) -> Reader:
    head = next(source.chunks(), "").lstrip()
    tag = re.search(r"<([A-Za-z][\w.-]*)", re.sub(r"<!--.*?(?:-->|\Z)", "", head, flags=re.DOTALL))
    root = tag[1] if tag else ""
    if head.startswith("<") and root in _XML_ROOTS:
        return _XML_ROOTS[root]
    if head.startswith("<?xml"):
        raise source.error(1, f"XML with the root <{root}> is not a known format. {_KNOWN}")
    if re.match(r"\[\s*\{", head):
        raise source.error(1, "this is one JSON array. Write one object on each line, without the brackets.")
    if re.match(r"\{\s*[\"'}]", head):
        return jsonl.read
    if any(germeval.is_tsv_row(line) for line in head.split("\n", 5)[:5]):
        return germeval.read_tsv
    return read_text


def read_labelled(path: Path) -> DataFile:
    """Read a whole file of labelled documents, and report what had to be repaired."""
    source = Source(path)
    reader = detect(source)
    if reader is read_text:
        number, line = next(((n, line) for n, line in source.lines() if line.strip()), (1, ""))
        found = f"no known format starts with {brief(line)}" if line else "the file is empty"
        raise source.error(number, f"{found}. {_KNOWN}")
    documents = list(reader(source))
    source.report_repairs()
    return DataFile(path, sha256(path), documents, dict(source.repairs), _SHARED_TASKS.get(reader))
