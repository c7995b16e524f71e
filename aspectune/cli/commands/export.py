from argparse import ArgumentParser, Namespace
from pathlib import Path

import aspectune
from aspectune.cli import flags
from aspectune.terminal import show, show_json

SUMMARY = "copy the final model or the winner to a folder of its own, with a model card"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_folder(parser)
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="default: DIR-model")


def run(args: Namespace) -> None:
    exported = aspectune.open(args.folder).export(args.out)
    if args.json:
        show_json(exported)
    elif exported.is_final:
        show(f"The final model, with its model card: {exported.model}")
    else:
        show(f"Trial {exported.trial}, epoch {exported.epoch}, with its model card: {exported.model}")
