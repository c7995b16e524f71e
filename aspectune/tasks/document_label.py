"""One label for a whole document: the tasks `relevance` and `polarity`."""

from abc import abstractmethod
from collections.abc import Sequence

from aspectune.data.document import Document, Label
from aspectune.tasks.base import Annotations, Decoder, ExampleBuilder, Role, Scorer, Task
from aspectune.tasks.metrics import Item, Metrics
from aspectune.tasks.values import HeadKind, LabelSchema, Output, Probabilities


class DocumentLabel(Annotations):
    """A label of which a document has one, or none."""

    @abstractmethod
    def label(self, document: Document) -> str | None:
        """The label of a gold or predicted document."""

    def takes_part(self, document: Document) -> bool:
        return self.label(document) is not None

    def items(self, document: Document) -> set[Item]:
        label = self.label(document)
        return set() if label is None else {Item(label)}


class OneLabelExamples(ExampleBuilder):
    """A softmax over the labels."""

    head_kind: HeadKind = "label"

    def target(self, document: Document, schema: LabelSchema) -> list[int]:
        return [schema.labels.index(item.label) for item in self.annotations.items(document)]


class AccuracyScorer(Scorer):
    """Adds `accuracy`, for tasks with exactly one answer to each question."""

    objectives: tuple[str, ...] = ("f1", "f1_macro", "accuracy")

    def score(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        metrics = super().score(predicted, gold)
        return {**metrics, "accuracy": metrics["recall"]}


def _likeliest(output: Output, schema: LabelSchema) -> tuple[str, float]:
    """The likeliest label, and its probability."""
    return schema.labels[int(output.probabilities.argmax())], round(float(output.probabilities.max()), 4)


class _Relevance(DocumentLabel):
    needs = "a relevance label"

    def label(self, document: Document) -> str | None:
        return None if document.relevant is None else str(document.relevant).lower()


class _RelevanceExamples(OneLabelExamples):
    def join_windows(self, windows: Probabilities, schema: LabelSchema) -> Probabilities:
        """One window is enough to make a text relevant."""
        most_relevant: Probabilities = windows[windows[:, schema.labels.index("true")].argmax()]
        return most_relevant


class _RelevanceDecoder(Decoder):
    def decode(self, document: Document, output: Output, schema: LabelSchema) -> Document:
        label, confidence = _likeliest(output, schema)
        return Document(document.id, document.text, relevant=label == "true", confidence=confidence)


class _Polarity(DocumentLabel):
    needs = "a polarity for the whole document"

    def label(self, document: Document) -> str | None:
        return document.polarity


class PolarityDecoder(Decoder):
    """Gives the document its likeliest label as its polarity."""

    def decode(self, document: Document, output: Output, schema: LabelSchema) -> Document:
        label, confidence = _likeliest(output, schema)
        return Document(document.id, document.text, polarity=label, confidence=confidence)

    def probabilities(self, output: Output, schema: LabelSchema) -> dict[Label, float]:
        labels = (Label(None, polarity) for polarity in schema.labels)
        return dict(zip(labels, output.probabilities.ravel().tolist(), strict=True))


def _task(name: Role, examples: OneLabelExamples, decoder: Decoder) -> Task:
    return Task(
        name=name,
        role=name,
        annotations=examples.annotations,
        examples=examples,
        decoder=decoder,
        scorer=AccuracyScorer(examples.annotations),
    )


RELEVANCE = _task("relevance", _RelevanceExamples(_Relevance()), _RelevanceDecoder())
POLARITY = _task("polarity", OneLabelExamples(_Polarity()), PolarityDecoder())
