"""The command `predict`."""

import io
import logging
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from aspectune.api import load
from aspectune.cli import data_flags
from aspectune.cli.terminal import escape_data, escape_json, tell
from aspectune.data.document import Document, categories_in
from aspectune.data.prepare import join_reviews
from aspectune.data.read import DELIMITED, PLAIN_TEXT, detect
from aspectune.data.source import Source
from aspectune.data.tables import delimited, write
from aspectune.data.write import WRITERS, Pairs
from aspectune.errors import InputError
from aspectune.files import replacing

log = logging.getLogger(__name__)

_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx", ".jsonl": "jsonl", ".json": "jsonl"}


def predict(args: Namespace) -> None:
    kind, reading = _format(args), data_flags.parse(args)[0]
    with _readable_twice(args.file) as path:
        source = Source(path, "stdin" if args.file == "-" else args.file, reading, "texts")
        found = PLAIN_TEXT if args.text else detect(source)
        pipeline = load(args.model, *args.then)
        from aspectune.models.evaluation import announce  # torch

        if not args.aspect and any(stage.task.is_paired for stage in pipeline.stages):
            source.use = "texts with aspects"
        categories, has_opinions, has_columns = set(), False, False
        for document in found.read(source):  # also, a fault on the last line must not leave half an output
            categories |= categories_in([document])
            has_columns |= len(document.cells or ()) > 1
            has_opinions |= bool(document.opinions)
        source.report_repairs()
        if pipeline.needs_aspects and not has_opinions and not args.aspect:
            raise InputError(
                f"{source.name} names no aspects for the pair-polarity model to judge. "
                "Pass --aspect, or chain it after an aspect model with --then."
            )
        if not args.level and any(stage.description.preparation.level == "text" for stage in pipeline.stages):
            log.info("The model has trained on whole reviews. If the input holds sentences, pass --level text.")
        question = pipeline.question(categories, data_flags.aspects(args))
        announce(pipeline, question, source.name)
        documents: Iterable[Document] = found.read(source)
        if args.aspect or not has_opinions:
            documents = (replace(document, opinions=None) for document in documents)
        pairs = pipeline.annotate(join_reviews(documents) if args.level == "text" else documents, question)
        delimiter = delimited.delimiter_of(source).replace("\t", ",") if found is DELIMITED and has_columns else ","
        _write(pairs, kind, args.out, "\t" if kind == "tsv" else delimiter, "spans" in pipeline.roles)
        pipeline.warn_of_cut_texts(source.name)


def _format(args: Namespace) -> str:
    out: Path | None = args.out
    if out and (out.exists() or not out.parent.is_dir()):
        raise InputError(f"--out {out}: name a new file in a folder that exists. No file is overwritten.")
    kind = args.format or (_BY_SUFFIX.get(out.suffix.lower()) if out else "jsonl")
    if kind is None:
        raise InputError(
            f"--out {out}: its ending does not tell the format. Pass --format, or end it in .csv or .xlsx."
        )
    if kind == "xlsx" and not out:
        raise InputError("--format xlsx needs a file. Pass --out predictions.xlsx.")
    return str(kind)


@contextmanager
def _readable_twice(name: str) -> Iterator[Path]:
    """Which stdin and other pipes are not."""
    path = Path(name)
    if name != "-" and not path.is_fifo():
        yield path
        return
    with TemporaryDirectory() as folder:
        if name == "-" and sys.stdin.isatty():
            tell("Type one text a line, then press Ctrl-D.")
        with (copy := Path(folder, "input")).open("wb") as stream:
            shutil.copyfileobj(sys.stdin.buffer if name == "-" else path.open("rb"), stream)
        yield copy


class _Terminal(io.StringIO):
    """Stdout where a person reads it. A pipe or a file gets the texts unchanged."""

    def __init__(self, escape: Callable[[str], str]) -> None:
        super().__init__()
        self._escape = escape

    def write(self, text: str) -> int:
        return sys.stdout.write(self._escape(text))


def _write(pairs: Pairs, kind: str, out: Path | None, delimiter: str, has_spans: bool) -> None:
    def to(stream: TextIO) -> None:
        if kind in WRITERS:
            stream.writelines(f"{line}\n" for line in WRITERS[kind](pairs))
        else:
            write.write_delimited(write.rows_of(pairs, has_spans), stream, delimiter)

    if out is None:
        to(_Terminal(escape_json if kind == "jsonl" else escape_data) if sys.stdout.isatty() else sys.stdout)
        return
    with replacing(out) as partial:
        if kind == "xlsx":
            write.write_xlsx(write.rows_of(pairs, has_spans), partial)
        else:  # Excel needs the byte order mark to read UTF-8
            with partial.open("w", encoding="utf-8" if kind in WRITERS else "utf-8-sig", newline="") as stream:
                to(stream)
    log.info("Wrote %s", out)
