"""What is to be labelled, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aspectune.data.read_options import ReadOptions
from aspectune.inference.pipeline import Pipeline
from aspectune.inference.predictor import Predictor
from aspectune.inference.questions import AskedAspects
from aspectune.tasks.phrases import Descriptions


@dataclass(frozen=True, kw_only=True)
class BulkJob:
    models: Sequence[Path]  # the stages, on the driver's machine
    source: str  # a file or a folder, as a path or a URI
    read_options: ReadOptions
    is_plain_text: bool
    level: str
    descriptions: Descriptions
    aspects: AskedAspects
    given_aspects: bool
    all_scores: bool
    out: str  # a folder, as a path or a URI
    output_format: str
    per_opinion: bool

    def pipeline(self, folders: Sequence[Path], *, allow_gpu: bool) -> Pipeline:
        """From the models' folders, or from a node's copies of them. It takes one core."""
        pipeline = Pipeline([Predictor(folder, allow_gpu, cores=1) for folder in folders])
        return pipeline.with_categories(self.descriptions).for_question(self.aspects, given_aspects=self.given_aspects)
