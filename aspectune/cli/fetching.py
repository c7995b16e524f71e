"""The command `fetch`."""

from argparse import Namespace
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TextColumn

from aspectune.cli.terminal import show, show_json, tell
from aspectune.data import fetch as fetching
from aspectune.errors import visible


def fetch(args: Namespace) -> None:
    data_set = fetching.DATA_SETS[args.name]
    tell(data_set.terms)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        bars: dict[str, TaskID] = {}

        def on_progress(name: str, done: int, size: int | None) -> None:
            if name not in bars:
                bars[name] = progress.add_task(visible(name), total=size)
            progress.update(bars[name], completed=done)

        paths = fetching.fetch(data_set, args.out or Path("data", args.name), args.mirror, on_progress)
    if args.json:
        show_json({"files": list(map(str, paths)), "terms": data_set.terms})
    else:
        show("\n".join(map(str, paths)))
