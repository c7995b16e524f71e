from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import aspectune
from aspectune.cli import flags
from aspectune.errors import visible
from aspectune.terminal import show, show_json

if TYPE_CHECKING:
    from aspectune.search.review import Review

SUMMARY = "list the training labels that are most likely wrong, in a spreadsheet to mend and train on again"

_TEXTS_SHOWN, _CHARACTERS_SHOWN = 10, 300


def add_flags(parser: ArgumentParser) -> None:
    flags.add_folder(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="a new .xlsx, .csv or .tsv file with all the labels")


def run(args: Namespace) -> None:
    review = aspectune.review(args.folder, args.out)
    if args.json:
        show_json(review)
    else:
        _print_review(review)


def _print_review(review: "Review") -> None:
    for text in review.texts[:_TEXTS_SHOWN]:
        excerpt = text.text if len(text.text) <= _CHARACTERS_SHOWN else f"{text.text[:_CHARACTERS_SHOWN]}…"
        show(visible(f"{Path(text.location).name or text.id}: {excerpt}"))
        show(visible(f"  labelled   {'; '.join(text.labelled) or 'nothing'}"))
        show(visible(f"  predicted  {'; '.join(text.predicted) or 'nothing'}"))
    show()
    show(f"{len(review.texts):,} of the {review.labelled:,} labelled texts have a held-out prediction to go by.")
    if review.out:
        show(f"{review.out} has all {review.labelled:,}, with the likeliest mistakes first. Mend it, and train on it.")
    else:
        show("These are the likeliest mistakes. For a spreadsheet to mend and train on again, pass --out mend.xlsx.")
