"""The command `fetch`."""

import sys
from argparse import Namespace
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TextColumn

from aspectune.cli import display
from aspectune.data import fetch as fetching


def fetch(args: Namespace) -> None:
    data_set = fetching.DATA_SETS[args.name]
    print(data_set.terms, file=sys.stderr)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        bars: dict[str, TaskID] = {}

        def on_progress(name: str, done: int, size: int | None) -> None:
            if name not in bars:
                bars[name] = progress.add_task(name, total=size)
            progress.update(bars[name], completed=done)

        paths = fetching.fetch(data_set, args.out or Path("data", args.name), args.mirror, on_progress)
    if args.json:
        display.print_json({"files": list(map(str, paths)), "terms": data_set.terms})
    else:
        print(*paths, sep="\n")
