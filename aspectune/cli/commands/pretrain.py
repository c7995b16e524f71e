from argparse import ArgumentParser, Namespace
from pathlib import Path

import aspectune
from aspectune.cli import flags
from aspectune.errors import visible
from aspectune.terminal import show, show_json

SUMMARY = "make a start for few labels, from labelled files of other domains"


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a domain: a labelled file, or a folder of them")
    flags.add_json(parser)
    parser.add_argument("--model", metavar="ENCODER", help="default: the quickest for the texts' language")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: your Aspectune folder, where train, sweep and auto find it"
    )
    flags.add_categories(parser)
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="a key of the sweep file: space.epochs=5"
    )
    flags.add_data(parser)


def run(args: Namespace) -> None:
    settings = [*flags.data_overrides(args), *flags.assignments(args)]
    start = aspectune.pretrain(
        *args.files, model=args.model, out=args.out, categories=args.categories, settings=settings
    )
    if args.json:
        show_json(start)
        return
    show(f"Saved a start to {start.model}. It has learnt:")
    for source in start.sources:
        show(f"  {visible(source.name)}: {source.texts:,} texts ({source.language or 'mixed languages'})")
    for terms in dict.fromkeys(source.terms or "The terms of your own files apply." for source in start.sources):
        show(terms)
    if start.is_kept:
        show("train, sweep and auto now use it for texts in its language, unless you pass --model.")
    else:
        show(f"To use it, pass --model {start.model} to train, sweep or auto.")
