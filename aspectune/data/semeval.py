"""The XML of SemEval-2015 and 2016, and that of SemEval-2014, which MAMS uses too."""

from collections.abc import Iterator

from aspectune.data.document import NO_CATEGORY, Document, Opinion
from aspectune.data.labels import read_category, read_polarity, read_truth
from aspectune.data.source import Source
from aspectune.data.spans import read_span
from aspectune.data.xml_stream import Element, records, required_text


def read_xml(source: Source) -> Iterator[Document]:
    """One document a sentence; or one a review, where the opinions stand on the review (text level)."""
    for number, review in enumerate(records(source, "Review"), 1):
        group = review.attributes.get("rid", str(number))
        sentences = review.all("sentences", "sentence")
        if review.all("Opinions"):
            text = " ".join(required_text(source, sentence) for sentence in sentences)
            opinions = _opinions(source, review, text)
            yield Document(group, text, True, None, opinions, group, source.place(review.line))
            continue
        for index, sentence in enumerate(sentences):
            text = required_text(source, sentence)
            out_of_scope = sentence.attributes.get("OutOfScope")
            yield Document(
                id=sentence.attributes.get("id", f"{group}:{index}"),
                text=text,
                relevant=not read_truth(source, sentence.line, "OutOfScope", out_of_scope),
                opinions=_opinions(source, sentence, text),
                group=group,
                place=source.place(sentence.line),
            )


def _opinions(source: Source, parent: Element, text: str) -> tuple[Opinion, ...]:
    return tuple(
        Opinion(
            read_category(source, element.line, element.attributes.get("category")),
            read_polarity(source, element.line, element.attributes.get("polarity")),
            *read_span(source, element.line, text, element.attributes),
        )
        for element in parent.all("Opinions", "Opinion")
    )


def read_2014(source: Source) -> Iterator[Document]:
    """Categories have no spans here, and terms no categories."""
    for number, sentence in enumerate(records(source, "sentence"), 1):
        text, opinions = required_text(source, sentence), []
        for element in sentence.all("aspectCategories", "aspectCategory"):
            category = read_category(source, element.line, element.attributes.get("category"))
            opinions.append(Opinion(category, read_polarity(source, element.line, element.attributes.get("polarity"))))
        for element in sentence.all("aspectTerms", "aspectTerm"):
            line, attributes = element.line, element.attributes
            span = read_span(source, line, text, {**attributes, "target": attributes.get("term", "")})
            opinions.append(Opinion(NO_CATEGORY, read_polarity(source, line, attributes.get("polarity")), *span))
        identifier = sentence.attributes.get("id", number)
        yield Document(identifier, text, opinions=tuple(opinions), place=source.place(sentence.line))
