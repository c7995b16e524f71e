from argparse import ArgumentParser, Namespace
from pathlib import Path

from aspectune.cli import flags
from aspectune.errors import visible
from aspectune.terminal import show, show_json, tell

SUMMARY = "download a public data set, and check its hashes"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    parser.add_argument("name", choices=("germeval2017", "mams", "m-absa"))
    parser.add_argument("--language", metavar="CODE", help="of m-absa: en (the default) or de")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: data/NAME")
    parser.add_argument("--mirror", metavar="URL", help="another server that has the same files")


def run(args: Namespace) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TextColumn

    from aspectune.data.fetch import fetch
    from aspectune.data.public_sets import data_set_named

    data_set = data_set_named(args.name, args.language)
    tell(data_set.terms)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        bars: dict[str, TaskID] = {}

        def on_progress(name: str, done: int, size: int | None) -> None:
            if name not in bars:
                bars[name] = progress.add_task(visible(name), total=size)
            progress.update(bars[name], completed=done)

        paths = fetch(data_set, args.out or Path("data", args.name), args.mirror, on_progress)
    if args.json:
        show_json({"files": paths, "terms": data_set.terms})
    else:
        show("\n".join(map(str, paths)))
