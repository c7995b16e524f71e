from argparse import ArgumentParser, Namespace

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.winners import print_outcome
from aspectune.spaces.overrides import shortcuts

SUMMARY = "continue an interrupted sweep, or extend a finished one"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_folder(parser)
    parser.add_argument("--trials", metavar="N", help="the new number in all, those that have run included")
    parser.add_argument("--time", metavar="DURATION", help="the new time in all")
    flags.add_reopening(parser)


def run(args: Namespace) -> None:
    settings = [*shortcuts("--", trials=args.trials, time=args.time), *flags.assignments(args)]
    sweep = aspectune.open(args.folder)
    best = sweep.resume(settings=settings, address=args.address)
    print_outcome(best, args.folder, as_json=args.json)
