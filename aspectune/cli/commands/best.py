from argparse import ArgumentParser, Namespace

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.winners import print_outcome

SUMMARY = "say how good a sweep's model is and what the search bought, or pick a cheaper config"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_folder(parser)
    parser.add_argument("--within", metavar="MARGIN", help="the cheapest model this near the top score, such as 0.01")
    parser.add_argument("--max-size", metavar="SIZE", help="the best model within this, such as 100MB")
    parser.add_argument("--max-latency", metavar="DURATION", help="the best that labels a text in this, such as 20ms")
    parser.add_argument("--max-memory", metavar="SIZE", help="the best whose peak in training stayed within this")


def run(args: Namespace) -> None:
    best = aspectune.open(args.folder).best(
        within=args.within, max_memory=args.max_memory, max_size=args.max_size, max_latency=args.max_latency
    )
    print_outcome(best, args.folder, as_json=args.json)
