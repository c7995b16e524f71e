from argparse import ArgumentParser, Namespace
from pathlib import Path

from aspectune.cli import flags
from aspectune.errors import InputError

SUMMARY = "label texts"

_TABLES = ("csv", "tsv", "xlsx", "parquet")
_FORMATS_OF_PARTS = ("parquet", "jsonl")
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
    parser.add_argument("--all-scores", action="store_true", help="add every category's probability")
    parser.add_argument(
        "--format", choices=_FORMATS, help="default: by the ending of --out, else jsonl; with --address, parquet"
    )
    parser.add_argument("--out", metavar="FILE", help="a new file; default: stdout. With --address, a folder")
    parser.add_argument(
        "--address",
        help="label on Ray, in parts: a cluster's HOST:PORT, auto, or local. FILE may then be a folder or on S3",
    )
    flags.add_data(parser, is_labelled=False)


def run(args: Namespace) -> None:
    if args.address:
        output_format = _format_of_parts(args)
    else:
        args.out = args.out and Path(args.out)
        output_format = _output_format(args.out, args.format, usual="csv" if args.per_opinion else "jsonl")
    if args.per_opinion and output_format not in _TABLES:
        raise InputError(
            f"--per-opinion writes a table, and {output_format} is none. Pass --format csv, xlsx or parquet."
        )
    if args.given_aspects and args.level == "text":
        raise InputError("--level text would lose the targets that --given-aspects is to classify. Leave it out.")
    if args.address:
        from aspectune.cli.predict_on_ray import predict_on_ray

        predict_on_ray(args, output_format)
        return
    if Path(args.file).is_dir() or "://" in args.file:
        raise InputError(f"{args.file} is no local file. For a folder or S3, pass --address local --out FOLDER.")
    from aspectune.cli.predict_file import predict_file

    predict_file(args, output_format)


def _format_of_parts(args: Namespace) -> str:
    if args.file == "-" or not args.out:
        raise InputError("--address reads a file or a folder, and writes a folder. Name both: FILE --out FOLDER.")
    output_format: str = args.format or ("jsonl" if args.out.lower().endswith(".jsonl") else "parquet")
    if output_format not in _FORMATS_OF_PARTS or args.out.lower().endswith((".csv", ".tsv", ".xlsx")):
        raise InputError(
            "--address writes a folder of Parquet or JSON Lines. Pass --out FOLDER, and --format jsonl or none."
        )
    return output_format


def _output_format(out: Path | None, asked: str | None, usual: str) -> str:
    if out is None:
        if asked in ("xlsx", "parquet"):
            raise InputError(f"--format {asked} needs a file. Pass --out predictions.{asked}.")
        return asked or usual
    from aspectune.data.formats.files import FORMAT_OF_SUFFIX  # slow to import
    from aspectune.files import require_new_file

    require_new_file(out)
    output_format = asked or (FORMAT_OF_SUFFIX | {".parquet": "parquet"}).get(out.suffix.lower())
    if output_format is None:
        raise InputError(
            f"--out {out}: its ending does not tell the format. Pass --format, or end it in .csv or .xlsx."
        )
    return output_format
