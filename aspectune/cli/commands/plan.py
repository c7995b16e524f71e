from argparse import ArgumentParser, Namespace

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.plans import print_plan
from aspectune.cli.output.table import print_by_task
from aspectune.terminal import show_json

SUMMARY = "show the space, what fits in memory, and the expected time and disk"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    parser.add_argument("--gpu", metavar="MEMORY", help="plan for one GPU that is not here, such as 16GiB")
    flags.add_sweep_file(parser)
    flags.add_budget(parser)


def run(args: Namespace) -> None:
    plan = aspectune.plan(args.sweep_file, settings=flags.sweep_overrides(args), gpu=args.gpu)
    if args.json:
        show_json(plan)
    else:
        print_by_task(plan, print_plan)
