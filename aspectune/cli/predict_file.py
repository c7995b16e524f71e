"""Labelling input of any size, a part at a time."""

import logging
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.predictions import write_predictions
from aspectune.cli.predict_input import PredictInput, predict_input
from aspectune.data.document import Document, categories_in
from aspectune.data.formats import csv_table, plain_text
from aspectune.data.formats.table_writers import RowLayout
from aspectune.data.formats.writers import Pairs
from aspectune.data.prepare import join_reviews
from aspectune.errors import InputError
from aspectune.inference.pipeline import Pipeline
from aspectune.inference.predictor import DOCUMENTS_AT_ONCE
from aspectune.inference.questions import Question, log_new_categories, question_for
from aspectune.spaces.read_settings import read_options_of
from aspectune.units import format_duration

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_REPORTS = 5.0


@dataclass
class _Contents:
    """What a first pass over the input finds. It also keeps a fault on the last line from leaving half an output."""

    count: int = 0
    categories: set[str] = field(default_factory=set)
    has_opinions: bool = False
    has_columns: bool = False

    def add(self, document: Document) -> None:
        self.count += 1
        self.categories |= categories_in([document])
        self.has_opinions |= bool(document.opinions)
        self.has_columns |= len(document.cells or ()) > 1


def predict_file(args: Namespace, output_format: str) -> None:
    options, aspects = read_options_of(flags.data_overrides(args)), flags.aspects(args)
    with predict_input(args.file, options, is_plain_text=args.text) as source:
        pipeline = aspectune.load(args.model, *args.then).for_question(aspects, given_aspects=args.given_aspects)
        purpose = pipeline.purpose(aspects)
        can_name_aspects = purpose == "texts with aspects" and source.format is not plain_text.FORMAT
        if args.out or args.level == "text" or can_name_aspects or not source.has_a_document_on_each_line:
            source.wait_for_the_end()
        file, contents = source.file, _Contents()
        file.purpose = purpose
        for document in source.format.read(file):
            contents.add(document)
        file.log_reading()
        if pipeline.needs_aspects and not contents.has_opinions and not aspects:
            raise InputError(
                f"{file.name} names no aspects for the model to judge. "
                "Pass --aspect, or a file with categories or targets; or chain a pair-polarity model with --then."
            )
        if not args.level and any(stage.metadata.preparation.level == "text" for stage in pipeline.stages):
            log.info("The model has trained on whole reviews. If the input holds sentences, pass --level text.")
        question = question_for(pipeline.stages, contents.categories, aspects)
        log_new_categories(pipeline.stages, question, file.name)

        keeps_opinions = contents.has_opinions and not aspects
        pairs = _answers(source, pipeline, question, keeps_opinions=keeps_opinions, joins_reviews=args.level == "text")
        if source.is_whole and (args.out or not sys.stdout.isatty()):
            pairs = _with_progress(pairs, None if args.level == "text" else contents.count)
        layout = RowLayout(
            has_spans=pipeline.gives_spans,
            has_relevance=pipeline.gives_relevance,
            has_polarity=pipeline.gives_polarity,
            per_opinion=args.per_opinion,
        )
        write_predictions(pairs, output_format, args.out, _delimiter(source, contents, output_format), layout)


def _answers(
    source: PredictInput, pipeline: Pipeline, question: Question, *, keeps_opinions: bool, joins_reviews: bool
) -> Pairs:
    for burst in source.bursts():
        documents: Iterable[Document] = burst
        if not keeps_opinions:
            documents = (replace(document, opinions=None) for document in documents)
        yield from pipeline.annotate(join_reviews(documents) if joins_reviews else documents, question)
        sys.stdout.flush()  # before it waits for more


def _with_progress(pairs: Pairs, total: int | None) -> Iterator[tuple[Document, Document]]:
    started = reported = time.monotonic()
    for done, pair in enumerate(pairs, 1):
        yield pair
        now = time.monotonic()
        if now - reported > _SECONDS_BETWEEN_REPORTS and done % DOCUMENTS_AT_ONCE == 0:
            reported, left = now, format_duration((now - started) * ((total or done) - done) / done)
            log.info("Labelled %s texts%s", f"{done:,}", f" of {total:,}; about {left} to go" if total else "")


def _delimiter(source: PredictInput, contents: _Contents, output_format: str) -> str:
    if output_format == "tsv":
        return "\t"
    if source.format is csv_table.FORMAT and contents.has_columns:
        return csv_table.delimiter_of(source.file).replace("\t", ",")
    return ","
