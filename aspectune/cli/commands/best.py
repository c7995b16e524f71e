from argparse import ArgumentParser, Namespace

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.winners import print_best, print_best_of_each_task
from aspectune.result import ByTask
from aspectune.terminal import show, show_json

SUMMARY = "show a sweep's winner, whether its lead is beyond noise, and its config"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_folder(parser)
    parser.add_argument("--within", metavar="MARGIN", help="the quickest config this near the top score, such as 0.01")
    parser.add_argument("--max-memory", metavar="SIZE", help="the best config whose peak stayed within this")


def run(args: Namespace) -> None:
    sweep = aspectune.open(args.folder)
    best = sweep.save_config(sweep.best(within=args.within, max_memory=args.max_memory))
    if args.json:
        show_json(best)
    elif isinstance(best, ByTask):
        print_best_of_each_task(best.tasks)
    else:
        print_best(best)
        assert best.config is not None
        show(f"\nConfig, which `aspectune train` accepts: {best.config}\n")
        show(best.config.read_text(encoding="utf-8").rstrip())
