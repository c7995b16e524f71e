"""The flags that several commands share, and the settings that they stand for."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from aspectune.data.read_options import ROLES, ROLES_OF_SEVERAL_COLUMNS
from aspectune.errors import InputError
from aspectune.spaces.overrides import Override, shortcuts

TASKS = (
    "opinions (the default), relevance, polarity, aspects, aspect-polarity, targets, "
    "pair-aspect, pair-polarity, pair-combined, per-aspect"
)
# Each of these keys has a flag of its name.
_DATA_KEYS = ("sheet", "delimiter", "separator", "encoding", "skip_bad_rows", "level", "drop", "only_with_spans")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_folder(parser: ArgumentParser) -> None:
    """Add the flags of every command that takes a sweep's folder."""
    add_json(parser)
    parser.add_argument("folder", type=Path, metavar="DIR")


def add_per_label(parser: ArgumentParser) -> None:
    parser.add_argument("--per-label", action="store_true", help="add each label's scores and support")


def add_address(parser: ArgumentParser, default: str) -> None:
    parser.add_argument("--address", help=f"a Ray cluster's HOST:PORT, auto, or local (default: {default})")


def add_reopening(parser: ArgumentParser) -> None:
    """Add the flags of the commands that go on with a sweep."""
    summary = "resources, storage, or where the data now lies"
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=summary)
    add_address(parser, "where it last ran")


def add_finishing(parser: ArgumentParser) -> None:
    """Add the flags that say what the final model is made from, and what it must keep to."""
    parser.add_argument(
        "--unlabelled",
        action="append",
        metavar="FILE",
        help="texts for an encoder beyond the limits to label; may be repeated",
    )
    parser.add_argument("--max-size", metavar="SIZE", help="of the final model, such as 100MB")
    parser.add_argument("--max-latency", metavar="DURATION", help="for one text on this machine's CPU, such as 20ms")
    parser.add_argument(
        "--format", metavar="FORMAT", help="onnx: the limits are for the form that `export` then writes"
    )


def limit_overrides(args: Namespace) -> list[Override]:
    return shortcuts("--", max_size=args.max_size, max_latency=args.max_latency, format=args.format)


def assignments(args: Namespace) -> list[Override]:
    """The overrides of `--set`."""
    from aspectune.spaces.yaml_entries import parse_assignment  # slow to import

    return [parse_assignment(flag) for flag in args.set]


def add_models(parser: ArgumentParser, *, can_ask: bool = True) -> None:
    """Add the model to use, the rest of its chain, and what to ask it."""
    parser.add_argument("model", metavar="MODEL", help="a saved model, or a sweep's folder")
    parser.add_argument("--then", action="append", default=[], metavar="MODEL", help="the next model of a chain")
    if can_ask:
        parser.add_argument(
            "--aspect",
            action="append",
            default=[],
            metavar="[CATEGORY=]PHRASE",
            help="ask a pair model about this aspect, or an opinions model for its polarity; may be repeated",
        )
    add_categories(parser)


def add_weak(parser: ArgumentParser) -> None:
    summary = "model-labelled texts, which are learnt first and never scored on; may be repeated"
    parser.add_argument("--weak", action="append", metavar="FILE", help=summary)


def add_categories(parser: ArgumentParser) -> None:
    summary = "YAML with `CATEGORY: its description` for each, or a list of names; a category needs no example"
    parser.add_argument("--categories", metavar="FILE", help=summary)


def add_shipping(parser: ArgumentParser) -> None:
    """Add the flags that say which model is taken away, and in which form."""
    add_json(parser)
    parser.add_argument("folder", type=Path, metavar="DIR", help="a sweep's folder, or a saved model")
    parser.add_argument("--trial", metavar="N", help="default: the final model, or else the winner")
    parser.add_argument("--then", action="append", default=[], metavar="MODEL", help="the next model of a chain")
    parser.add_argument(
        "--format", metavar="FORMAT", help="torch (the default), or onnx: small, quick, and without torch"
    )
    parser.add_argument(
        "--dev", metavar="FILE", help="on which ONNX is compared with the original; default: the sweep's"
    )
    add_data(parser, is_labelled=False, has_level=False)


def shipping_arguments(args: Namespace) -> dict[str, Any]:
    as_given = {name: getattr(args, name) for name in ("trial", "then", "format", "dev")}
    return as_given | {"settings": data_overrides(args)}


def aspects(args: Namespace) -> dict[str, str | None]:
    """Each `--aspect`, with its own phrase if it has one."""
    parts = (flag.partition("=") for flag in args.aspect)
    return {name.strip(): phrase.strip() or None for name, _, phrase in parts}


def add_data(parser: ArgumentParser, *, is_labelled: bool = True, has_level: bool = True) -> None:
    """Add the flags that say how files are read and prepared."""
    group = parser.add_argument_group("reading the data")
    group.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help=f"a column, or a path such as opinions[].term, for one of: {', '.join(ROLES)}; may be repeated",
    )
    group.add_argument("--sheet", metavar="NAME", help="of an XLSX file")
    group.add_argument("--delimiter", metavar="MARK", help="between the cells of a CSV file: , ; | or tab")
    group.add_argument("--separator", metavar="MARK", help="between the labels in a cell")
    group.add_argument("--encoding", metavar="NAME", help="of a text file that is not UTF-8, such as cp1251")
    if has_level:
        group.add_argument("--level", choices=("sentence", "text"), help="`text` joins each review's sentences")
    if is_labelled:
        group.add_argument("--drop", action="append", default=[], metavar="NAME", help="a category, polarity or label")
        group.add_argument("--skip-bad-rows", action="store_true", help="leave out a few rows that cannot be read")
        group.add_argument("--only-with-spans", action="store_true", help="leave out documents with no gold span")


def data_overrides(args: Namespace) -> list[Override]:
    overrides = [_column_override(flag) for flag in args.column]
    for key in _DATA_KEYS:
        if value := getattr(args, key, None):
            overrides.append(Override(f"data.{key}", value, "--" + key.replace("_", "-")))
    return overrides


def _column_override(flag: str) -> Override:
    role, equals, written = flag.partition("=")
    if not equals:
        raise InputError(f"--column {flag}: write ROLE=NAME, such as --column text={flag}.")
    role = "labels" if role.strip() == "label" else role.strip()
    names = written.split(",") if role in ROLES_OF_SEVERAL_COLUMNS else [written]
    return Override(f"data.columns.{role}", [name for name in names if name.strip()], f"--column {flag}")


def add_out(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder for the result")


def add_sweep_file(parser: ArgumentParser) -> None:
    """Add a sweep file, and the flags that win over it."""
    parser.add_argument("sweep_file", nargs="?", type=Path, metavar="SWEEP", help="a sweep file; flags win over it")
    add_sweep_settings(parser)


def add_sweep_settings(parser: ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument("--task", action="append", help=f"{TASKS}; may be repeated")
    parser.add_argument("--train", action="append", metavar="FILE", help="labelled data; may be repeated")
    parser.add_argument("--dev", action="append", metavar="FILE", help="default: held out of train")
    parser.add_argument("--test", action="append", metavar="[NAME=]FILE", help="scored at the end; may be repeated")
    parser.add_argument(
        "--model",
        action="append",
        metavar="NAME",
        help="an encoder, or a model or sweep to go on from; may be repeated (default: chosen for you)",
    )
    add_weak(parser)
    add_categories(parser)
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="any key of the sweep file: space.epochs=[2,3]"
    )


def add_budget(parser: ArgumentParser) -> None:
    parser.add_argument("--trials", metavar="N", help="how many, the baseline included (default: 20)")
    parser.add_argument("--time", metavar="DURATION", help="end the sweep this long after it starts, such as 90min")


def sweep_overrides(args: Namespace) -> list[Override]:
    names = ("task", "train", "dev", "weak", "categories", "model", "trials", "time")
    given = {name: getattr(args, name, None) for name in names}
    return [*shortcuts("--", **given, test=_test_files(args.test or [])), *data_overrides(args), *assignments(args)]


def _test_files(flags: list[str]) -> list[str] | dict[str, str] | None:
    """The value of `data.test`. Each flag is a file, or NAME=FILE."""
    named_flags = [flag for flag in flags if "=" in flag and not Path(flag).exists()]
    if not named_flags:
        return flags or None
    tests = {}
    for flag in flags:
        name, _, file = flag.partition("=") if flag in named_flags else (Path(flag).stem, "", flag)
        tests[name] = file
    if len(tests) < len(flags):
        raise InputError("--test: two test files share a name. Give each its own, as NAME=FILE.")
    return tests
