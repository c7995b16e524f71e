from argparse import ArgumentParser, Namespace
from pathlib import Path

import aspectune
from aspectune.cli import flags
from aspectune.terminal import show, show_json

SUMMARY = "write one offline HTML page about a sweep"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_folder(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: DIR/report.html")


def run(args: Namespace) -> None:
    page = aspectune.open(args.folder).report(args.out)
    if args.json:
        show_json({"report": page.resolve()})
    else:
        show(str(page))
