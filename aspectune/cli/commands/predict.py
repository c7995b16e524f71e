from argparse import ArgumentParser, Namespace
from pathlib import Path

from aspectune.cli import flags
from aspectune.errors import InputError

SUMMARY = "label texts"

_TABLES = ("csv", "tsv", "xlsx")
_FORMATS = ("jsonl", *_TABLES, "germeval-xml", "germeval-tsv", "semeval-xml")


def add_flags(parser: ArgumentParser) -> None:
    flags.add_models(parser)
    parser.add_argument(
        "file", nargs="?", default="-", metavar="FILE", help="a data file or plain text; default: stdin"
    )
    parser.add_argument("--text", action="store_true", help="take each line as a text, whatever it looks like")
    parser.add_argument(
        "--given-aspects", action="store_true", help="classify the polarity of the file's own categories and targets"
    )
    parser.add_argument("--per-opinion", action="store_true", help="write a table with a row for each opinion")
    parser.add_argument("--format", choices=_FORMATS, help="default: by the ending of --out, else jsonl")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a new file; default: stdout")
    flags.add_data(parser, is_labelled=False)


def run(args: Namespace) -> None:
    output_format = _output_format(args.out, args.format, usual="csv" if args.per_opinion else "jsonl")
    if args.per_opinion and output_format not in _TABLES:
        raise InputError(f"--per-opinion writes a table, and {output_format} is none. Pass --format csv, tsv or xlsx.")
    if args.given_aspects and args.level == "text":
        raise InputError("--level text would lose the targets that --given-aspects is to classify. Leave it out.")
    from aspectune.cli.predict_file import predict_file

    predict_file(args, output_format)


def _output_format(out: Path | None, asked: str | None, usual: str) -> str:
    if out is None:
        if asked == "xlsx":
            raise InputError("--format xlsx needs a file. Pass --out predictions.xlsx.")
        return asked or usual
    if out.exists() or not out.parent.is_dir():
        raise InputError(f"--out {out}: name a new file in a folder that exists. No file is overwritten.")
    from aspectune.data.formats.files import FORMAT_OF_SUFFIX  # slow to import

    output_format = asked or FORMAT_OF_SUFFIX.get(out.suffix.lower())
    if output_format is None:
        raise InputError(
            f"--out {out}: its ending does not tell the format. Pass --format, or end it in .csv or .xlsx."
        )
    return output_format
