from argparse import ArgumentParser, Namespace

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.table import print_by_task
from aspectune.cli.output.trials import print_status
from aspectune.terminal import show_json

SUMMARY = "list a sweep's trials"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_folder(parser)


def run(args: Namespace) -> None:
    sweep = aspectune.open(args.folder)
    sweep.sync_mlflow()
    status = sweep.status()
    if args.json:
        show_json(status)
    else:
        print_by_task(status, print_status)
