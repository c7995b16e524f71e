"""GermEval 2017, in XML and in TSV."""

import re
from collections.abc import Iterator

from aspectune.data.document import Document, Opinion
from aspectune.data.formats.base import Format
from aspectune.data.formats.xml_stream import records, required_text, root_tag
from aspectune.data.input_file import InputFile
from aspectune.data.labels import is_truth, read_category, read_polarity, read_truth
from aspectune.data.spans import read_span
from aspectune.data.tables.table import USUAL_NAMES, plain_name
from aspectune.errors import brief

_COLUMNS = "id, text, relevance, polarity and optionally category:polarity labels"


def _main_category(file: InputFile, line: int, value: str) -> str:
    """The shared task scores `Ticketkauf#Haupt` as `Ticketkauf`."""
    return read_category(file, line, value.partition("#")[0])


def read_xml(file: InputFile) -> Iterator[Document]:
    for number, record in enumerate(records(file, "Document"), 1):
        text = required_text(file, record)
        opinions = tuple(
            Opinion(
                _main_category(file, element.line, element.attributes.get("category", "")),
                read_polarity(file, element.line, element.attributes.get("polarity")),
                *read_span(file, element.line, text, element.attributes),
            )
            for element in record.all("Opinions", "Opinion")
        )
        yield Document(
            id=record.attributes.get("id", number),
            text=text,
            relevant=read_truth(file, record.line, "<relevance>", record.text_of("relevance")),
            polarity=read_polarity(file, record.line, record.text_of("sentiment")),
            opinions=opinions,
            location=file.location(record.line),
        )


def is_tsv(file: InputFile) -> bool:
    """Whether the first row has a relevance in its third column, and no header says that this is a user's own table."""
    rows = [line.split("\t") for line in file.first_text.split("\n", 5)[:5]]
    has_header = any(plain_name(cell) in USUAL_NAMES["text"] for row in rows for cell in row)
    relevances = [row[2] for row in rows if len(row) >= 4 and row[2].strip()]
    return bool(relevances) and is_truth(relevances[0]) and not has_header and not file.options.columns


def read_tsv(file: InputFile) -> Iterator[Document]:
    """The format has no quoting: a quote at the start of a text is part of the text."""
    for number, line in file.lines():
        if not line.strip():
            continue
        columns = line.split("\t")
        if len(columns) < 4:
            raise file.error(
                number,
                f"{len(columns)} tab-separated column(s), but a row has {_COLUMNS}. "
                "Check for a line break inside a text.",
            )
        identifier, text, relevance, polarity, *labels = columns
        if not relevance.strip():
            raise file.error(number, f"no relevance in the third column. A row has {_COLUMNS}; remove any title.")
        yield Document(
            id=identifier,
            text=text,
            relevant=read_truth(file, number, "the third column (relevance)", relevance),
            polarity=read_polarity(file, number, polarity),
            opinions=tuple(_tsv_opinion(file, number, label) for label in _tsv_labels(file, number, labels)),
            location=file.location(number),
        )


def _tsv_labels(file: InputFile, line: int, columns: list[str]) -> list[str]:
    labels, mended = re.subn(r": +(?=[^\s:]+(\s|$))", ":", " ".join(columns))
    if mended:
        file.repairs.add(line, "space inside a label removed")
    return labels.split()


def _tsv_opinion(file: InputFile, line: int, label: str) -> Opinion:
    category, _, polarity = label.rpartition(":")
    if not category:
        raise file.error(line, f"the label {brief(label)} is not category:polarity. Write it so.")
    return Opinion(_main_category(file, line, category), read_polarity(file, line, polarity))


XML_FORMAT = Format("GermEval XML", lambda file: root_tag(file) == "Documents", read_xml, shared_task="germeval")
TSV_FORMAT = Format("GermEval TSV", is_tsv, read_tsv, shared_task="germeval")
