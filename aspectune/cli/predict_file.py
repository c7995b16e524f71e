"""Labelling input of any size, a part at a time."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.predictions import write_predictions
from aspectune.cli.predict_input import PredictInput, predict_input
from aspectune.data.document import Document
from aspectune.data.formats import csv_table, plain_text
from aspectune.data.formats.writers import Pairs
from aspectune.data.prepare import join_reviews
from aspectune.inference.pipeline import InputSummary
from aspectune.inference.progress import with_progress
from aspectune.spaces.categories import read_categories
from aspectune.spaces.read_settings import read_options_of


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
        summary, columns = _first_pass(source, args.level, output_format)
        question = pipeline.question(summary, aspects, args.level, all_scores=args.all_scores)
        bursts = (_at_level(burst, args.level) for burst in _flushing(source.bursts()))
        pairs: Pairs = (pair for burst in bursts for pair in pipeline.annotate(burst, question))
        if source.is_whole and (args.out or not sys.stdout.isatty()):
            pairs = with_progress(pairs, summary.count)
        layout = pipeline.layout(columns, per_opinion=args.per_opinion)
        write_predictions(pairs, output_format, args.out, _delimiter(source, summary, output_format), layout)


def _first_pass(source: PredictInput, level: str, output_format: str) -> tuple[InputSummary, Mapping[str, object]]:
    """What the input holds, and its columns."""
    documents, types = _at_level(source.format.read(source.file), level), dict[str, object]()
    if output_format == "parquet":
        from aspectune.data.formats.parquet_writer import noting_types  # slow to import

        documents = noting_types(documents, source.file, types)
    summary = InputSummary.of(documents, source.file)
    return summary, summary.columns | types


def _at_level(documents: Iterable[Document], level: str) -> Iterable[Document]:
    return join_reviews(documents) if level == "text" else documents


def _flushing(bursts: Iterable[Iterable[Document]]) -> Iterator[Iterable[Document]]:
    for burst in bursts:
        yield burst
        sys.stdout.flush()  # before it waits for more


def _delimiter(source: PredictInput, summary: InputSummary, output_format: str) -> str:
    if output_format == "tsv":
        return "\t"
    if source.format is csv_table.FORMAT and len(summary.columns) > 1:
        return csv_table.delimiter_of(source.file).replace("\t", ",")
    return ","
