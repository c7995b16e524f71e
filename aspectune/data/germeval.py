"""GermEval 2017, in XML and in TSV."""

from collections.abc import Iterator

from aspectune.data.document import Document, Opinion
from aspectune.data.labels import is_truth, read_category, read_polarity, read_truth
from aspectune.data.source import Source
from aspectune.data.spans import read_span
from aspectune.data.xml_stream import records, required_text
from aspectune.errors import brief

_COLUMNS = "id, text, relevance, polarity and optionally category:polarity labels"


def _main_category(source: Source, line: int, value: str) -> str:
    """The shared task scores `Ticketkauf#Haupt` as `Ticketkauf`."""
    return read_category(source, line, value.partition("#")[0])


def read_xml(source: Source) -> Iterator[Document]:
    for number, record in enumerate(records(source, "Document"), 1):
        text = required_text(source, record)
        opinions = tuple(
            Opinion(
                _main_category(source, element.line, element.attributes.get("category", "")),
                read_polarity(source, element.line, element.attributes.get("polarity")),
                *read_span(source, element.line, text, element.attributes),
            )
            for element in record.all("Opinions", "Opinion")
        )
        yield Document(
            id=record.attributes.get("id", number),
            text=text,
            relevant=read_truth(source, record.line, "<relevance>", record.text_of("relevance")),
            polarity=read_polarity(source, record.line, record.text_of("sentiment")),
            opinions=opinions,
            place=source.place(record.line),
        )


def is_tsv_row(line: str) -> bool:
    columns = line.split("\t")
    return len(columns) >= 4 and is_truth(columns[2])


def read_tsv(source: Source) -> Iterator[Document]:
    """The format has no quoting: a quote at the start of a text is part of the text."""
    for number, line in source.lines():
        if not line.strip():
            continue
        columns = line.split("\t")
        if len(columns) < 4:
            raise source.error(
                number,
                f"{len(columns)} tab-separated column(s), but a row has {_COLUMNS}. "
                "Check for a line break inside a text.",
            )
        identifier, text, relevance, polarity, *labels = columns
        if not relevance.strip():
            raise source.error(number, f"no relevance in the third column. A row has {_COLUMNS}; remove any title.")
        yield Document(
            id=identifier,
            text=text,
            relevant=read_truth(source, number, "the third column (relevance)", relevance),
            polarity=read_polarity(source, number, polarity),
            opinions=tuple(_tsv_opinion(source, number, label) for label in " ".join(labels).split()),
            place=source.place(number),
        )


def _tsv_opinion(source: Source, line: int, label: str) -> Opinion:
    category, _, polarity = label.rpartition(":")
    if not category:
        raise source.error(line, f"the label {brief(label)} is not category:polarity. Write it so.")
    return Opinion(_main_category(source, line, category), read_polarity(source, line, polarity))
