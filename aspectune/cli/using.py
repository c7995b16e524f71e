"""The commands that use and judge a model: `evaluate`, `predict` and `score`."""

import logging
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from aspectune.api import load
from aspectune.cli import display, scores
from aspectune.data.document import Document, categories_in
from aspectune.data.prepare import Preparation, join_reviews
from aspectune.data.read import detect, read_labelled, read_text
from aspectune.data.source import Source
from aspectune.data.write import WRITERS
from aspectune.errors import InputError
from aspectune.tasks import get_task
from aspectune.tasks.scoring import score_files

log = logging.getLogger(__name__)


def _aspects(flags: list[str]) -> dict[str, str | None]:
    return {name.strip(): phrase.strip() or None for name, _, phrase in (flag.partition("=") for flag in flags)}


def evaluate(args: Namespace) -> None:
    models = [args.model, *(name for name in args.files if Path(name).is_dir())]
    files = {name: read_labelled(Path(name)) for name in args.files if name not in models}
    if not files:
        raise InputError("every argument is a folder, and so a model. Add a labelled file.")
    pipelines = {model: load(model, *args.then) for model in models}
    from aspectune.models import evaluation  # torch

    preparation = _preparation(args, [s.description.preparation for p in pipelines.values() for s in p.stages])
    Preparation(drop=tuple(args.drop), level=preparation.level).require_known(
        [d for file in files.values() for d in file.documents]
    )
    results = {
        model: {
            name: evaluation.evaluate(pipeline, file, preparation, _aspects(args.aspect))
            for name, file in files.items()
        }
        for model, pipeline in pipelines.items()
    }
    if args.json:
        display.print_json(results if len(results) > 1 else results[args.model])
    elif len(results) > 1:
        tasks = {model: pipeline.stages[0].task.name for model, pipeline in pipelines.items()}
        scores.print_cross_tables(results, tasks, args.per_label)
    else:
        scores.print_metrics(list(results[args.model].items()), args.per_label)


def _preparation(args: Namespace, trained: Sequence[Preparation] = (Preparation(),)) -> Preparation:
    """All models meet the same gold: prepared as the flags say, and otherwise as they all were in training."""
    levels = {own.level for own in trained}
    shared = [name for name in trained[0].drop if all(name in own.drop for own in trained)]
    found = Preparation(
        args.level or (levels.pop() if len(levels) == 1 else Preparation.level),
        tuple(dict.fromkeys([*shared, *args.drop])),
        args.only_with_spans or all(own.only_with_spans for own in trained),
    )
    if {found, *trained} != {Preparation()}:
        log.info("The gold is read %s", found)
    return found


def score(args: Namespace) -> None:
    metrics = score_files(
        get_task(args.task), read_labelled(args.predicted), read_labelled(args.gold), _preparation(args)
    )
    if args.json:
        display.print_json(metrics)
    else:
        scores.print_metrics([(args.task, metrics)], args.per_label)


@contextmanager
def _input(name: str) -> Iterator[Source]:
    """A file that can be read more than once, which stdin and other pipes cannot."""
    path = Path(name)
    if name != "-" and not path.is_fifo():
        yield Source(path)
        return
    with TemporaryDirectory() as folder:
        if name == "-" and sys.stdin.isatty():
            print("Type one text a line, then press Ctrl-D.", file=sys.stderr)
        with (copy := Path(folder, "input")).open("wb") as stream:
            shutil.copyfileobj(sys.stdin.buffer if name == "-" else path.open("rb"), stream)
        yield Source(copy, "stdin" if name == "-" else name)


def predict(args: Namespace) -> None:
    with _input(args.file) as source:
        reader = read_text if args.text else detect(source)
        categories, has_opinions = set(), False
        for document in reader(source):  # also, a fault on the last line must not leave half an output
            categories |= categories_in([document])
            has_opinions |= bool(document.opinions)
        source.report_repairs()
        pipeline = load(args.model, *args.then)
        from aspectune.models.evaluation import announce  # torch

        if pipeline.needs_aspects and not has_opinions and not args.aspect:
            raise InputError(
                f"{source.name} names no aspects for the pair-polarity model to judge. "
                "Pass --aspect, or chain it after an aspect model with --then."
            )
        question = pipeline.question(categories, _aspects(args.aspect))
        announce(pipeline, question, source.name)
        documents: Iterable[Document] = reader(source)
        if not args.level and any(stage.description.preparation.level == "text" for stage in pipeline.stages):
            log.info("The model has trained on whole reviews. If the input holds sentences, pass --level text.")
        if args.aspect or not has_opinions:
            documents = (replace(document, opinions=None) for document in documents)
        documents = join_reviews(documents) if args.level == "text" else documents
        for line in WRITERS[args.format](pipeline.annotate(documents, question)):
            print(line)
