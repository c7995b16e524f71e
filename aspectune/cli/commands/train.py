from argparse import ArgumentParser, Namespace

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.scores import print_trained

SUMMARY = "fine-tune one config, without Ray"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    flags.add_out(parser)
    flags.add_sweep_file(parser)


def run(args: Namespace) -> None:
    trained = aspectune.train(args.sweep_file, out=args.out, settings=flags.sweep_overrides(args))
    print_trained(dict(trained), args.out, as_json=args.json)
