from argparse import ArgumentParser, Namespace

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.winners import print_outcome

SUMMARY = "rerun the finalists and the baseline on fresh seeds, and rank by mean"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_folder(parser)
    parser.add_argument("--top", default="3", metavar="K", help="how many configs besides the baseline (default: 3)")
    parser.add_argument("--seeds", default="3", metavar="N", help="how many fresh seeds for each (default: 3)")
    flags.add_reopening(parser)


def run(args: Namespace) -> None:
    sweep = aspectune.open(args.folder)
    best = sweep.confirm(top=args.top, seeds=args.seeds, settings=flags.assignments(args), address=args.address)
    print_outcome(best, args.folder, as_json=args.json)
