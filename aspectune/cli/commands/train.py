from argparse import ArgumentParser, Namespace

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.scores import print_metrics
from aspectune.cli.output.table import format_config
from aspectune.terminal import show, show_json

SUMMARY = "fine-tune one config, without Ray"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    flags.add_out(parser)
    flags.add_sweep_file(parser)


def run(args: Namespace) -> None:
    trained = aspectune.train(args.sweep_file, out=args.out, settings=flags.sweep_overrides(args))
    if args.json:
        show_json(trained)
        return
    show(f"Saved epoch {trained.epoch} to {args.out}: {format_config(trained.params)}\n")
    print_metrics([("dev", trained.dev), *trained.test.items()])
