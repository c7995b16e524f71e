"""A task from another package: which categories does a review complain about?"""

from aspectune import Document, Opinion
from aspectune.plugins import Annotations, Item, LabelSetExamples, Scorer, Task, ThresholdDecoder


class Complaints(Annotations):
    needs = "a negative opinion"

    def takes_part(self, document: Document) -> bool:
        return document.opinions is not None

    def items(self, document: Document) -> set[Item]:
        return {Item(opinion.category) for opinion in document.opinions or () if opinion.polarity == "negative"}


class ComplaintDecoder(ThresholdDecoder):
    def opinion(self, label: str, confidence: float) -> Opinion:
        return Opinion(label, "negative", confidence=confidence)


_ANNOTATIONS = Complaints()
COMPLAINTS = Task(
    name="complaints",
    role="aspects",
    annotations=_ANNOTATIONS,
    examples=LabelSetExamples(_ANNOTATIONS),
    decoder=ComplaintDecoder(),
    scorer=Scorer(_ANNOTATIONS),
    extra_settings=("pooling", "threshold"),
)
