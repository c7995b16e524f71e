"""What is done to labelled documents before a task sees them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from aspectune.data.document import Document, Opinion
from aspectune.errors import InputError, brief, suggest


@dataclass(frozen=True)
class Preparation:
    level: str = "sentence"  # which leaves documents as they are
    drop: tuple[str, ...] = ()  # categories, polarities, or labels written category:polarity
    only_with_spans: bool = False

    def __str__(self) -> str:
        dropped = f", without {', '.join(self.drop)}" if self.drop else ""
        return f"at {self.level} level{dropped}" + (", documents with a span only" if self.only_with_spans else "")

    def apply(self, documents: Sequence[Document]) -> list[Document]:
        return list(filter(self.keeps, map(self.without_dropped, self.at_level(documents))))

    def at_level(self, documents: Sequence[Document]) -> Sequence[Document]:
        return join_reviews(documents) if self.level == "text" else documents

    def without_dropped(self, document: Document) -> Document:
        """The document without the dropped labels. An emptied one stays, as an example of having no opinion."""
        if not self.drop:
            return document
        opinions = document.opinions and tuple(o for o in document.opinions if _names(o).isdisjoint(self.drop))
        return replace(
            document, polarity=None if document.polarity in self.drop else document.polarity, opinions=opinions
        )

    def keeps(self, document: Document) -> bool:
        return not self.only_with_spans or any(opinion.end for opinion in document.opinions or ())

    def require_known(self, documents: Sequence[Document]) -> None:
        """Refuse to drop what is not there, which is most likely a misspelling."""
        documents = self.at_level(documents) if self.drop else ()
        known = {name for document in documents for opinion in document.opinions or () for name in _names(opinion)}
        known |= {document.polarity for document in documents if document.polarity}
        for name in self.drop:
            if name not in known:
                advice = suggest(name, sorted(known))
                raise InputError(f"drop: the data has no category, polarity or label {brief(name)}. {advice}")


def _names(opinion: Opinion) -> set[str]:
    category, polarity = opinion.category, opinion.polarity
    return {category, polarity, f"{category}:{polarity}"} if polarity else {category}


def join_reviews(documents: Iterable[Document]) -> list[Document]:
    """A document per review, with one opinion per category and no spans."""
    reviews = defaultdict[object, list[Document]](list)
    for number, document in enumerate(documents):
        reviews[number if document.group is None else document.group].append(document)
    return [_joined(sentences) for sentences in reviews.values()]


def _joined(sentences: list[Document]) -> Document:
    first, polarities = sentences[0], defaultdict(list)
    for opinion in (opinion for sentence in sentences for opinion in sentence.opinions or ()):
        polarities[opinion.category].append(opinion.polarity)
    opinions = tuple(Opinion(category, _merged_polarity(given)) for category, given in polarities.items())
    return replace(
        first,
        id=first.id if first.group is None else first.group,
        cells=None,
        text=" ".join(sentence.text for sentence in sentences),
        relevant=_merged_relevance([sentence.relevant for sentence in sentences]),
        polarity=_merged_polarity(sentence.polarity for sentence in sentences),
        opinions=None if all(sentence.opinions is None for sentence in sentences) else opinions,
    )


def _merged_relevance(relevances: list[bool | None]) -> bool | None:
    if True in relevances:
        return True
    return None if None in relevances else False


def _merged_polarity(polarities: Iterable[str | None]) -> str | None:
    """One polarity for several: neutral yields to any other, and two others make a conflict."""
    given = set(polarities) - {None}
    deciding = (given - {"neutral"}) or given
    return "conflict" if len(deciding) > 1 else next(iter(deciding), None)
