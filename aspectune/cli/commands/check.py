from argparse import ArgumentParser, Namespace
from pathlib import Path

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.checks import print_check_report
from aspectune.errors import InputError
from aspectune.terminal import show_json

SUMMARY = "show what is in labelled files, and what is wrong with them"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="train first, then dev and test")
    parser.add_argument("--task", help="also find what this task cannot use")
    flags.add_data(parser)


def run(args: Namespace) -> None:
    report = aspectune.check(*args.files, task=args.task, settings=flags.data_overrides(args))
    if args.json:
        show_json(report)
    else:
        print_check_report(report)
    if report.errors:
        raise InputError("\nerror: ".join(report.errors))
