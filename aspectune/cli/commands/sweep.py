from argparse import ArgumentParser, Namespace

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.winners import print_outcome

SUMMARY = "search for the best config"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    flags.add_out(parser)
    flags.add_sweep_file(parser)
    flags.add_budget(parser)
    flags.add_address(parser, "local")


def run(args: Namespace) -> None:
    aspectune.sweep(args.sweep_file, out=args.out, settings=flags.sweep_overrides(args), address=args.address)
    print_outcome(aspectune.open(args.out).best(), args.out, as_json=args.json)
