"""The XML of SemEval-2015 and 2016, and that of SemEval-2014, which MAMS uses too."""

import re
from collections.abc import Iterator

from aspectune.data.document import NO_CATEGORY, Document, Opinion
from aspectune.data.formats.base import Format
from aspectune.data.formats.xml_stream import Element, records, required_text, root_tag
from aspectune.data.input_file import InputFile
from aspectune.data.labels import read_category, read_polarity, read_truth
from aspectune.data.spans import read_span
from aspectune.data.tables.paths import has_path_into_a_list

_OF_LABELS = re.compile("aspect|opinion|polar|sentiment|categor|label|target", re.IGNORECASE)
_TAG = re.compile(r"<!--.*?(?:-->|\Z)|<text>.*?(?:</text>|\Z)|<([A-Za-z][\w.-]*)[\s/>]", re.DOTALL)


def read_xml(file: InputFile) -> Iterator[Document]:
    """One document a sentence; or one a review, where the opinions stand on the review (text level)."""
    for number, review in enumerate(records(file, "Review", "sentences"), 1):
        is_review = review.tag == "Review"  # some files leave that level out
        group = review.attributes.get("rid", str(number))
        sentences = review.all("sentences", "sentence") if is_review else review.all("sentence")
        if review.all("Opinions"):
            text = " ".join(required_text(file, sentence) for sentence in sentences)
            opinions = _opinions(file, review, text)
            yield Document(
                group, text, relevant=True, opinions=opinions, group=group, location=file.location(review.line)
            )
            continue
        for index, sentence in enumerate(sentences):
            text = required_text(file, sentence)
            out_of_scope = sentence.attributes.get("OutOfScope")
            yield Document(
                id=sentence.attributes.get("id", f"{group}:{index}"),
                text=text,
                relevant=not read_truth(file, sentence.line, "OutOfScope", out_of_scope),
                opinions=_opinions(file, sentence, text),
                group=group if is_review else None,
                location=file.location(sentence.line),
            )


def _opinions(file: InputFile, parent: Element, text: str) -> tuple[Opinion, ...]:
    return tuple(
        Opinion(
            read_category(file, element.line, element.attributes.get("category")),
            read_polarity(file, element.line, element.attributes.get("polarity")),
            *read_span(file, element.line, text, element.attributes),
        )
        for element in parent.all("Opinions", "Opinion")
    )


def read_2014(file: InputFile) -> Iterator[Document]:
    """Categories have no spans here, and terms no categories."""
    for number, sentence in enumerate(records(file, "sentence"), 1):
        text, opinions = required_text(file, sentence), []
        for element in sentence.all("aspectCategories", "aspectCategory"):
            category = read_category(file, element.line, element.attributes.get("category"))
            opinions.append(Opinion(category, read_polarity(file, element.line, element.attributes.get("polarity"))))
        for element in sentence.all("aspectTerms", "aspectTerm"):
            line, attributes = element.line, element.attributes
            span = read_span(file, line, text, {**attributes, "target": attributes.get("term", "")})
            opinions.append(Opinion(NO_CATEGORY, read_polarity(file, line, attributes.get("polarity")), *span))
        identifier = sentence.attributes.get("id", number)
        yield Document(identifier, text, opinions=tuple(opinions), location=file.location(sentence.line))


def _has_tags(file: InputFile, root: str, of_labels: set[str], others: set[str]) -> bool:
    """Other people's XML may have the same root. Without our labels, it must have none of theirs."""
    if root_tag(file) != root:
        return False
    tags = set(_TAG.findall(file.first_text)) - {""}
    has_paths = has_path_into_a_list(file.options.columns)
    has_other_labels = any(_OF_LABELS.search(tag) for tag in tags - others)
    is_ours = tags <= {root, *others} or ("sentence" in tags and (of_labels <= tags or not has_other_labels))
    return is_ours and not has_paths


def _is_of_2015(file: InputFile) -> bool:
    return _has_tags(file, "Reviews", {"Opinion"}, {"Review", "sentences", "sentence", "text", "Opinions"})


def _is_of_2014(file: InputFile) -> bool:
    others = {"sentence", "text", "aspectTerms", "aspectCategories"}
    return any(_has_tags(file, "sentences", {tag}, others) for tag in ("aspectTerm", "aspectCategory"))


FORMAT = Format("SemEval XML", _is_of_2015, read_xml, shared_task="semeval")
FORMAT_OF_2014 = Format("SemEval-2014 XML", _is_of_2014, read_2014)
