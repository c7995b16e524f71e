"""One label for a whole document: `relevance` and `polarity`."""

from collections.abc import Sequence

from aspectune.data.document import Document
from aspectune.tasks.base import Kind, Output, Role, Scheme, Task
from aspectune.tasks.metrics import Item, Metrics


class _DocumentLabel(Task):
    kind: Kind = "label"
    objectives = ("f1", "f1_macro", "accuracy")

    def takes_part(self, document: Document) -> bool:
        return bool(self.items(document))

    def target(self, document: Document, scheme: Scheme) -> list[int]:
        return [scheme.labels.index(item.label) for item in self.items(document)]

    def score(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        metrics = super().score(predicted, gold)
        return {**metrics, "accuracy": metrics["recall"]}  # each document has one gold label


class Relevance(_DocumentLabel):
    name = "relevance"
    role: Role = "relevance"
    needs = "a relevance label"

    def items(self, document: Document) -> set[Item]:
        return set() if document.relevant is None else {Item(str(document.relevant).lower())}

    def annotate(self, document: Document, output: Output, scheme: Scheme) -> Document:
        return Document(
            document.id, document.text, relevant=_likeliest(output, scheme) == "true", confidence=_top(output)
        )


class Polarity(_DocumentLabel):
    name = "polarity"
    role: Role = "polarity"
    needs = "a polarity for the whole document"

    def items(self, document: Document) -> set[Item]:
        return set() if document.polarity is None else {Item(document.polarity)}

    def annotate(self, document: Document, output: Output, scheme: Scheme) -> Document:
        return Document(document.id, document.text, polarity=_likeliest(output, scheme), confidence=_top(output))


def _likeliest(output: Output, scheme: Scheme) -> str:
    return scheme.labels[int(output.probabilities.argmax())]


def _top(output: Output) -> float:
    return round(float(output.probabilities.max()), 4)
