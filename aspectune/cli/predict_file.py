"""Labelling a file of any size, a part at a time."""

import logging
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.predictions import write_predictions
from aspectune.data.document import Document, categories_in
from aspectune.data.formats import csv_table, detect, plain_text
from aspectune.data.input_file import InputFile
from aspectune.data.prepare import join_reviews
from aspectune.errors import InputError
from aspectune.spaces.data_settings import data_settings_of
from aspectune.terminal import tell

log = logging.getLogger(__name__)


@dataclass
class _Contents:
    """What a first pass over the input finds. It also keeps a fault on the last line from leaving half an output."""

    categories: set[str] = field(default_factory=set)
    has_opinions: bool = False
    has_columns: bool = False

    def add(self, document: Document) -> None:
        self.categories |= categories_in([document])
        self.has_opinions |= bool(document.opinions)
        self.has_columns |= len(document.cells or ()) > 1


def predict_file(args: Namespace, output_format: str) -> None:
    options, aspects = data_settings_of(flags.data_overrides(args)).read_options, flags.aspects(args)
    with _seekable_file(args.file) as path:
        file = InputFile(path, "stdin" if args.file == "-" else args.file, options, "texts")
        input_format = plain_text.FORMAT if args.text else detect(file)
        pipeline = aspectune.load(args.model, *args.then).for_question(aspects, given_aspects=args.given_aspects)
        from aspectune.inference.evaluation import log_new_categories  # torch
        from aspectune.inference.questions import question_for

        file.purpose = pipeline.purpose(aspects)
        contents = _Contents()
        for document in input_format.read(file):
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
        log_new_categories(pipeline, question, file.name)

        documents: Iterable[Document] = input_format.read(file)
        if aspects or not contents.has_opinions:
            documents = (replace(document, opinions=None) for document in documents)
        if args.level == "text":
            documents = join_reviews(documents)
        delimiter = ","
        if output_format == "tsv":
            delimiter = "\t"
        elif input_format is csv_table.FORMAT and contents.has_columns:
            delimiter = csv_table.delimiter_of(file).replace("\t", ",")
        pairs = pipeline.annotate(documents, question)
        write_predictions(pairs, output_format, args.out, delimiter=delimiter, has_spans=pipeline.gives_spans)
        pipeline.warn_of_cut_texts(file.name)


@contextmanager
def _seekable_file(name: str) -> Iterator[Path]:
    """Yield a file that can be read twice. For stdin and other pipes, that is a copy."""
    path = Path(name)
    if name != "-" and not path.is_fifo():
        yield path
        return
    if name == "-" and sys.stdin.isatty():
        tell("Type one text a line, then press Ctrl-D.")
    with TemporaryDirectory() as folder:
        copy = Path(folder, "input")
        with copy.open("wb") as stream:
            shutil.copyfileobj(sys.stdin.buffer if name == "-" else path.open("rb"), stream)
        yield copy
