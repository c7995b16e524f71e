from argparse import ArgumentParser, Namespace
from pathlib import Path

import aspectune
from aspectune.cli import flags
from aspectune.terminal import show_json, tell

SUMMARY = "give the share of texts for each category and polarity, corrected for the model's errors"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    flags.add_models(parser, can_ask=False)
    parser.add_argument("file", metavar="FILE", help="the texts: a data file or plain text")
    parser.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="COLUMN",
        help="also for each value of this column; for dates COLUMN:day, :week or :month; may be repeated",
    )
    parser.add_argument(
        "--labelled",
        metavar="FILE",
        help="a random draw of such texts, labelled and new to the model; default: the sweep's held-out texts",
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="a new page (.html) or table (.csv, .tsv, .xlsx)")
    flags.add_data(parser, is_labelled=False)


def run(args: Namespace) -> None:
    given = {name: getattr(args, name) for name in ("by", "labelled", "out", "then", "categories")}
    summary = aspectune.summarize(args.model, args.file, settings=flags.data_overrides(args), **given)
    from aspectune.cli.output.shares import print_summary

    for warning in summary.warnings:
        tell(f"warning: {warning}")
    if args.json:
        show_json(summary)
    else:
        print_summary(summary)
