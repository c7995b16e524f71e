from argparse import ArgumentParser, Namespace
from pathlib import Path

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.scores import print_trained
from aspectune.cli.output.winners import print_outcome
from aspectune.errors import InputError

SUMMARY = "make the best model that a time allows: check, sweep, finish and report"


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="labelled data, or a sweep file that ends in .yaml")
    flags.add_json(parser)
    flags.add_out(parser)
    flags.add_finishing(parser)
    flags.add_sweep_settings(parser)
    flags.add_budget(parser)
    flags.add_address(parser, "local")


def run(args: Namespace) -> None:
    sweep_files = [file for file in args.files if Path(file).suffix in (".yaml", ".yml")]
    if len(sweep_files) > 1:
        raise InputError(f"{sweep_files[1]} is a second sweep file. Name only one.")
    args.train = [*(file for file in args.files if file not in sweep_files), *(args.train or ())] or None
    result = aspectune.auto(
        sweep_file=next(iter(sweep_files), None),
        out=args.out,
        unlabelled=args.unlabelled,
        settings=[*flags.limit_overrides(args), *flags.sweep_overrides(args)],
        address=args.address,
    )
    if "final" in result:
        print_outcome(aspectune.open(args.out).best(), args.out, as_json=args.json)
    else:  # on weak labels alone
        print_trained(result, args.out, as_json=args.json)
