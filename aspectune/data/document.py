"""The one shape that every format is read into and every prediction takes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

NO_CATEGORY = "(term)"  # stands in where a format has spans without categories

LabelKind = Literal[
    "relevance",
    "text polarity",
    "categories",
    "polarities",
    "spans",
    "categories of spans",
    "polarities of categories",
    "polarities of spans",
]


class Label(NamedTuple):
    """What a text has or lacks, wherever it says so."""

    category: str | None  # None for the polarity of the whole text
    polarity: str | None = None  # None for any


@dataclass(frozen=True, slots=True)
class Opinion:
    """A category, what is felt about it, and the words that name it.

    `start` and `end` count code points, as in `text[start:end]`. They are None for an opinion without a span.
    """

    category: str
    polarity: str | None = None
    start: int | None = None
    end: int | None = None
    confidence: float | None = None


@dataclass(frozen=True, slots=True)
class Document:
    """A text and its labels. A label that was not given or not predicted is None.

    Documents that share a `group`, such as the sentences of one review, stay on one side of a split.

    Example:
        Document(1, "Great tacos.", opinions=[Opinion("food", "positive", start=6, end=11)])
    """

    id: str | int
    text: str
    relevant: bool | None = None
    polarity: str | None = None
    opinions: tuple[Opinion, ...] | None = None  # a list is taken too
    group: str | None = None
    confidence: float | None = field(default=None, compare=False, kw_only=True)  # in `relevant` or `polarity`
    probabilities: Mapping[Label, float] | None = field(default=None, compare=False, kw_only=True, repr=False)
    cells: Mapping[str, object] | None = field(default=None, compare=False, kw_only=True)  # its row in a table
    # Set by the task `opinions`, which learns nothing about a kind of label that a file lacks.
    kinds_in_file: frozenset[LabelKind] | None = field(default=None, compare=False, kw_only=True, repr=False)
    # Set by `pretrain`, which learns nothing from a document about the categories of another domain.
    domain: str | None = field(default=None, compare=False, kw_only=True, repr=False)
    model_labelled_by: str | None = field(default=None, compare=False, kw_only=True, repr=False)  # a model, if one did
    location: str = field(default="", compare=False)  # file and line, for messages

    def __post_init__(self) -> None:
        if isinstance(self.opinions, list):
            object.__setattr__(self, "opinions", tuple(self.opinions))

    @property
    def is_blank(self) -> bool:
        """Whether the text has nothing to see."""
        return not any(character.isprintable() and not character.isspace() for character in self.text)


def categories_in(documents: Iterable[Document]) -> set[str]:
    return {opinion.category for document in documents for opinion in document.opinions or ()} - {NO_CATEGORY}


def labels_of(document: Document) -> set[Label]:
    opinions = document.opinions or ()
    labels = {Label(opinion.category, polarity) for opinion in opinions for polarity in (None, opinion.polarity)}
    return labels | ({Label(None, document.polarity)} if document.polarity else set())


def category_scores(predicted: Document) -> dict[str, float]:
    """The probability of each category, if the model was asked for them."""
    probabilities = (predicted.probabilities or {}).items()
    return {label.category: round(value, 4) for label, value in probabilities if label.category and not label.polarity}
