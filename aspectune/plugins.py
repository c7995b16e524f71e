"""The public names for adding a task from another package. CONTRIBUTING.md has an example."""

from aspectune.tasks.base import Annotations, Decoder, ExampleBuilder, Scorer, Task
from aspectune.tasks.document_label import AccuracyScorer, DocumentLabel, OneLabelExamples, PolarityDecoder
from aspectune.tasks.label_sets import LabelSetExamples, ThresholdDecoder
from aspectune.tasks.metrics import Item
from aspectune.tasks.spans import SpanDecoder, TagExamples
from aspectune.tasks.values import Example, LabelSchema, Output

__all__ = [
    "AccuracyScorer",
    "Annotations",
    "Decoder",
    "DocumentLabel",
    "Example",
    "ExampleBuilder",
    "Item",
    "LabelSchema",
    "LabelSetExamples",
    "OneLabelExamples",
    "Output",
    "PolarityDecoder",
    "Scorer",
    "SpanDecoder",
    "TagExamples",
    "Task",
    "ThresholdDecoder",
]
