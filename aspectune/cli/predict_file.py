"""Labelling input of any size, a part at a time."""

import logging
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.predictions import write_predictions
from aspectune.cli.predict_input import PredictInput, predict_input
from aspectune.data.document import Document
from aspectune.data.formats import csv_table, plain_text
from aspectune.data.formats.table_writers import RowLayout
from aspectune.data.formats.writers import Pairs
from aspectune.inference.pipeline import InputSummary
from aspectune.inference.predictor import DOCUMENTS_AT_ONCE
from aspectune.spaces.categories import read_categories
from aspectune.spaces.read_settings import read_options_of
from aspectune.units import format_duration

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_REPORTS = 5.0


def predict_file(args: Namespace, output_format: str) -> None:
    options, aspects = read_options_of(flags.data_overrides(args)), flags.aspects(args)
    categories = read_categories(args.categories)
    with predict_input(args.file, options, is_plain_text=args.text) as source:
        pipeline = aspectune.load(args.model, *args.then).with_categories(categories)
        pipeline = pipeline.for_question(aspects, given_aspects=args.given_aspects)
        purpose = pipeline.purpose(aspects)
        can_name_aspects = purpose == "texts with aspects" and source.format is not plain_text.FORMAT
        if args.out or args.level == "text" or can_name_aspects or not source.has_a_document_on_each_line:
            source.wait_for_the_end()
        source.file.purpose = purpose
        summary = InputSummary.of(source.format.read(source.file), source.file)
        pairs = pipeline.stream(_flushing(source.bursts()), summary, aspects, args.level)
        if source.is_whole and (args.out or not sys.stdout.isatty()):
            pairs = _with_progress(pairs, None if args.level == "text" else summary.count)
        layout = RowLayout(
            has_spans=pipeline.gives_spans,
            has_relevance=pipeline.gives_relevance,
            has_polarity=pipeline.gives_polarity,
            per_opinion=args.per_opinion,
        )
        write_predictions(pairs, output_format, args.out, _delimiter(source, summary, output_format), layout)


def _flushing(bursts: Iterable[Iterable[Document]]) -> Iterator[Iterable[Document]]:
    for burst in bursts:
        yield burst
        sys.stdout.flush()  # before it waits for more


def _with_progress(pairs: Pairs, total: int | None) -> Iterator[tuple[Document, Document]]:
    started = reported = time.monotonic()
    for done, pair in enumerate(pairs, 1):
        yield pair
        now = time.monotonic()
        if now - reported > _SECONDS_BETWEEN_REPORTS and done % DOCUMENTS_AT_ONCE == 0:
            reported, left = now, format_duration((now - started) * ((total or done) - done) / done)
            log.info("Labelled %s texts%s", f"{done:,}", f" of {total:,}; about {left} to go" if total else "")


def _delimiter(source: PredictInput, summary: InputSummary, output_format: str) -> str:
    if output_format == "tsv":
        return "\t"
    if source.format is csv_table.FORMAT and summary.has_columns:
        return csv_table.delimiter_of(source.file).replace("\t", ",")
    return ","
