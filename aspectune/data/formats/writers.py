"""Predictions as JSON Lines, or in the shared tasks' submission formats."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from xml.sax.saxutils import escape, quoteattr

from aspectune.data.document import Document, Opinion
from aspectune.data.formats.jsonl import to_line
from aspectune.data.formats.xml_stream import NOT_XML
from aspectune.errors import InputError, brief

Pairs = Iterable[tuple[Document, Document]]  # each input with its prediction

_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>'
_NOT_TSV = re.compile("[\t\n\r\x00\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")


def _json_lines(pairs: Pairs) -> Iterator[str]:
    return (to_line(predicted, given.cells) for given, predicted in pairs)


def _element(tag: str, text: str) -> str:
    """A character that XML cannot hold becomes a space, so that offsets stay right."""
    content = escape(NOT_XML.sub(" ", text), {"\r": "&#13;"})
    return f"<{tag}>{content}</{tag}>"


def _attributes(values: dict[str, object]) -> str:
    given = {name: NOT_XML.sub(" ", str(value)) for name, value in values.items() if value is not None}
    return "".join(f" {name}={quoteattr(value)}" for name, value in given.items())


def _opinions(document: Document, indent: str, targets: bool = True) -> Iterator[str]:
    yield f"{indent}<Opinions>"
    for opinion in document.opinions or ():
        values: dict[str, object] = {"category": opinion.category, "polarity": opinion.polarity}
        if targets:
            target = document.text[opinion.start : opinion.end] if opinion.end else "NULL"
            values |= {"target": target, "from": opinion.start or 0, "to": opinion.end or 0}
        yield f"{indent}  <Opinion{_attributes(values)}/>"
    yield f"{indent}</Opinions>"


def _germeval_xml(pairs: Pairs) -> Iterator[str]:
    yield from (_DECLARATION, "<Documents>")
    for _, document in pairs:
        yield f"  <Document{_attributes({'id': document.id})}>"
        yield from _opinions(document, "    ")
        if document.relevant is not None:
            yield "    " + _element("relevance", str(document.relevant).lower())
        if document.polarity:
            yield "    " + _element("sentiment", document.polarity)
        yield from ("    " + _element("text", document.text), "  </Document>")
    yield "</Documents>"


def _germeval_tsv(pairs: Pairs) -> Iterator[str]:
    """The format needs a relevance, so a document counts as relevant unless a model says otherwise."""
    for _, document in pairs:
        labels = " ".join(dict.fromkeys(map(_tsv_label, document.opinions or ())))
        relevance = str(document.relevant is not False).lower()
        columns = (str(document.id), document.text, relevance, document.polarity or "", labels)
        yield "\t".join(_NOT_TSV.sub(" ", column) for column in columns)


def _tsv_label(opinion: Opinion) -> str:
    label = f"{opinion.category}:{opinion.polarity or ''}"
    if len(label.split()) > 1:
        raise InputError(f"GermEval's TSV cannot hold the space in {brief(label)}. Use --format germeval-xml.")
    return label


def _semeval_xml(pairs: Pairs) -> Iterator[str]:
    """A document that is a whole review has its opinions on the review, as at text level."""
    yield from (_DECLARATION, "<Reviews>")
    for review, members in groupby(pairs, lambda pair: pair[0].id if pair[0].group is None else pair[0].group):
        yield from (f"  <Review{_attributes({'rid': review})}>", "    <sentences>")
        sentences = list(members)
        first = sentences[0][0]
        is_whole = len(sentences) == 1 and first.id == first.group and first.cells is None  # a row is a sentence
        for given, document in sentences:
            relevant = given.relevant if document.relevant is None else document.relevant
            values: dict[str, object] = {"id": document.id, "OutOfScope": "TRUE" if relevant is False else None}
            yield from (f"      <sentence{_attributes(values)}>", "        " + _element("text", document.text))
            yield from () if is_whole or relevant is False else _opinions(document, "        ")
            yield "      </sentence>"
        yield "    </sentences>"
        yield from _opinions(sentences[0][1], "    ", targets=False) if is_whole else ()
        yield "  </Review>"
    yield "</Reviews>"


WRITERS: dict[str, Callable[[Pairs], Iterator[str]]] = {
    "jsonl": _json_lines,
    "germeval-xml": _germeval_xml,
    "germeval-tsv": _germeval_tsv,
    "semeval-xml": _semeval_xml,
}
