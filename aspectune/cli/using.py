"""The commands that use a saved model: `evaluate` and `predict`."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from aspectune.api import load
from aspectune.cli import display
from aspectune.data.jsonl import to_line
from aspectune.data.read import detect, read_labelled, read_text
from aspectune.data.source import Source


def evaluate(args: Namespace) -> None:
    files = {name: read_labelled(Path(name)).documents for name in args.files}
    predictor = load(args.model)
    gold = {name: predictor.task.select(documents, name) for name, documents in files.items()}
    scores = {name: predictor.evaluate(documents) for name, documents in gold.items()}
    if args.json:
        display.print_json(scores)
    else:
        display.print_metrics(list(scores.items()))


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
        for _ in reader(source):  # a fault on the last line must not leave half an output
            pass
        source.report_repairs()
        for document in load(args.model).annotate(reader(source)):
            print(to_line(document))
