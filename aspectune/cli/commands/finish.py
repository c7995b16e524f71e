from argparse import ArgumentParser, Namespace

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.winners import print_outcome

SUMMARY = "make the final model from a sweep's runs, and say what score to expect of it"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_folder(parser)
    flags.add_weak(parser)
    flags.add_finishing(parser)
    parser.add_argument("--time", metavar="DURATION", help="end this long after it starts, such as 20min")
    flags.add_reopening(parser)


def run(args: Namespace) -> None:
    best = aspectune.open(args.folder).finish(
        weak=args.weak,
        unlabelled=args.unlabelled,
        time=args.time,
        settings=[*flags.limit_overrides(args), *flags.assignments(args)],
        address=args.address,
    )
    print_outcome(best, args.folder, as_json=args.json)
