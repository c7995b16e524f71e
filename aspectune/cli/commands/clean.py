from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.table import print_by_task
from aspectune.terminal import show, show_json
from aspectune.units import format_megabytes

if TYPE_CHECKING:
    from aspectune.search.clean import Cleaned

SUMMARY = "delete all of a sweep's models but the one that it stands for; a finished sweep cannot go on afterwards"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_folder(parser)


def run(args: Namespace) -> None:
    cleaned = aspectune.open(args.folder).clean()
    if args.json:
        show_json(cleaned)
    else:
        print_by_task(cleaned, _print_cleaned)


def _print_cleaned(cleaned: "Cleaned") -> None:
    names = ", ".join(model.name for model in cleaned.deleted) or "nothing"
    show(f"Deleted {names}, which frees {format_megabytes(cleaned.freed)}.")
    show(f"The folder now takes {format_megabytes(cleaned.size)}, and still stands for {cleaned.model}.")
