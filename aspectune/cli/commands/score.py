from argparse import ArgumentParser, Namespace
from pathlib import Path

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.scores import print_metrics
from aspectune.terminal import show_json

SUMMARY = "score predictions against gold labels, also by the shared tasks' rules"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    parser.add_argument("predicted", type=Path, metavar="PREDICTED")
    parser.add_argument("gold", type=Path, metavar="GOLD")
    parser.add_argument("--task", default="opinions", help=flags.TASKS)
    flags.add_data(parser)
    flags.add_per_label(parser)


def run(args: Namespace) -> None:
    metrics = aspectune.score(args.predicted, args.gold, task=args.task, settings=flags.data_overrides(args))
    if args.json:
        show_json(metrics)
    else:
        print_metrics([(args.task, metrics)], per_label=args.per_label)
