"""The commands and their flags. Nothing slow is imported here, so that `--help` is instant."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from aspectune import __version__
from aspectune.data.reading import ROLES
from aspectune.errors import safe_message

_TASKS = "relevance, polarity, aspects, aspect-polarity, targets, pair-aspect, pair-polarity, pair-combined, per-aspect"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(safe_message(message))  # it quotes the arguments, which may hold a password


class _Command(_Parser):
    """Lets flags stand between positional arguments, as in `predict MODEL --then OTHER FILE`."""

    _is_parsing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._is_parsing:  # intermixed parsing calls back here
            return super().parse_known_args(args, namespace)
        self._is_parsing = True
        try:
            return self.parse_known_intermixed_args(args, namespace)
        finally:
            self._is_parsing = False


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="aspectune",
        description="Find the best way to fine-tune an encoder for aspect-based sentiment analysis.",
        epilog="Start with `aspectune demo`. Exit codes: 0 success, 1 failure, 2 bad input, 130 Ctrl-C.",
    )
    parser.add_argument("--version", action="version", version=f"aspectune {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True, parser_class=_Command)

    def command(name: str, module: str, summary: str, *, json: bool = True) -> ArgumentParser:
        """`module` is the file in this package whose function `name` runs the command."""
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(module=module)
        if json:
            sub.add_argument("--json", action="store_true", help="print the result as JSON")
        return sub

    demo = command("demo", "training", "run a short real sweep on the bundled sample")
    demo.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder under sweeps/")
    _add_overrides(demo)

    check = command("check", "checking", "show what is in labelled files, and what is wrong with them")
    check.add_argument("files", nargs="+", type=Path, metavar="FILE", help="train first, then dev and test")
    check.add_argument("--task", help="also find what this task cannot use")
    _add_data_flags(check)

    plan = command("plan", "training", "show the space, what fits in memory, and the expected time and disk")
    plan.add_argument("--gpu", metavar="MEMORY", help="plan for one GPU that is not here, such as 16GiB")
    sweep = command("sweep", "training", "search for the best config")
    train = command("train", "training", "fine-tune one config, without Ray")
    for sub in (sweep, train):
        sub.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder for the result")
    for sub in (plan, sweep, train):
        sub.add_argument("sweep_file", nargs="?", type=Path, metavar="SWEEP", help="a sweep file; flags win over it")
        _add_overrides(sub)

    resume = command("resume", "training", "continue an interrupted sweep, or extend a finished one")
    resume.add_argument("folder", type=Path, metavar="DIR")
    resume.add_argument("--trials", metavar="N", help="the new number in all, those that have run included")
    resume.add_argument("--time", metavar="DURATION", help="the new time in all")
    confirm = command("confirm", "training", "rerun the finalists and the baseline on fresh seeds, and rank by mean")
    confirm.add_argument("folder", type=Path, metavar="DIR")
    confirm.add_argument("--top", default="3", metavar="K", help="how many configs besides the baseline (default: 3)")
    confirm.add_argument("--seeds", default="3", metavar="N", help="how many fresh seeds for each (default: 3)")
    for sub in (resume, confirm):
        sub.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="resources, storage, or where the data now lies",
        )
    for sub, default in ((sweep, "local"), (resume, "where it last ran"), (confirm, "where it last ran")):
        sub.add_argument("--address", help=f"a Ray cluster's HOST:PORT, auto, or local (default: {default})")

    _add_browsing(command)
    _add_using(command)
    fetch = command("fetch", "fetching", "download a public data set, and check its hashes")
    fetch.add_argument("name", choices=("germeval2017", "mams"))
    fetch.add_argument("--out", type=Path, metavar="DIR", help="default: data/NAME")
    fetch.add_argument("--mirror", metavar="URL", help="another server that has the same files")
    return parser


def _add_browsing(command: Callable[..., ArgumentParser]) -> None:
    status = command("status", "browsing", "list a sweep's trials")
    best = command("best", "browsing", "show a sweep's winner, whether its lead is beyond noise, and its config")
    report = command("report", "browsing", "write one offline HTML page about a sweep")
    export = command("export", "browsing", "copy the winner to a folder of its own, with a model card")
    register = command("register", "browsing", "put the winner in MLflow's model registry")
    for sub in (status, best, report, export, register):
        sub.add_argument("folder", type=Path, metavar="DIR")
    best.add_argument("--within", metavar="MARGIN", help="the quickest config this near the top score, such as 0.01")
    best.add_argument("--max-memory", metavar="SIZE", help="the best config whose peak stayed within this")
    report.add_argument("--out", type=Path, metavar="FILE", help="default: DIR/report.html")
    export.add_argument("--out", type=Path, metavar="FOLDER", help="default: DIR-model")
    register.add_argument("name", metavar="NAME")
    register.add_argument("--alias", default="champion", help="default: champion")
    ui = command("ui", "browsing", "open the MLflow UI on the runs table", json=False)
    ui.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="use this sweep's store")
    ui.add_argument("--port", type=int, help="default: 5000, or any free one")
    ui.add_argument("--no-browser", action="store_true", help="only print the address")


def _add_using(command: Callable[..., ArgumentParser]) -> None:
    evaluate = command("evaluate", "judging", "score one or more models on labelled files")
    predict = command("predict", "predicting", "label texts", json=False)
    score = command("score", "judging", "score predictions against gold labels, also by the shared tasks' rules")
    for sub in (evaluate, predict):
        sub.add_argument("model", metavar="MODEL", help="a saved model, or a sweep's folder")
        sub.add_argument("--then", action="append", default=[], metavar="MODEL", help="the next model of a chain")
        sub.add_argument(
            "--aspect",
            action="append",
            default=[],
            metavar="[CATEGORY=]PHRASE",
            help="ask a pair model about this aspect instead of its own; may be repeated",
        )
    evaluate.add_argument("files", nargs="+", metavar="FILE", help="labelled files; a folder here is one more model")
    predict.add_argument(
        "file", nargs="?", default="-", metavar="FILE", help="a data file or plain text; default: stdin"
    )
    predict.add_argument("--text", action="store_true", help="take each line as a text, whatever it looks like")
    formats = ("jsonl", "csv", "tsv", "xlsx", "germeval-xml", "germeval-tsv", "semeval-xml")
    predict.add_argument("--format", choices=formats, help="default: by the ending of --out, else jsonl")
    predict.add_argument("--out", type=Path, metavar="FILE", help="a new file; default: stdout")
    score.add_argument("predicted", type=Path, metavar="PREDICTED")
    score.add_argument("gold", type=Path, metavar="GOLD")
    score.add_argument("--task", required=True, help=_TASKS)
    _add_data_flags(predict, is_labelled=False)
    for sub in (evaluate, score):
        _add_data_flags(sub)
        sub.add_argument("--per-label", action="store_true", help="add each label's scores and support")


def _add_data_flags(parser: ArgumentParser, is_labelled: bool = True) -> None:
    group = parser.add_argument_group("reading the data")
    group.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help=f"a table's column for one of: {', '.join(ROLES)}; may be repeated",
    )
    group.add_argument("--sheet", metavar="NAME", help="of an XLSX file")
    group.add_argument("--delimiter", metavar="MARK", help="between the cells of a CSV file: , ; | or tab")
    group.add_argument("--separator", metavar="MARK", help="between the labels in a cell")
    group.add_argument("--level", choices=("sentence", "text"), help="`text` joins each review's sentences")
    if is_labelled:
        group.add_argument("--drop", action="append", default=[], metavar="NAME", help="a category, polarity or label")
        group.add_argument("--only-with-spans", action="store_true", help="leave out documents with no gold span")


def _add_overrides(parser: ArgumentParser) -> None:
    _add_data_flags(parser)
    parser.add_argument("--task", action="append", help=f"{_TASKS}; may be repeated")
    parser.add_argument("--train", action="append", metavar="FILE", help="labelled data; may be repeated")
    parser.add_argument("--dev", action="append", metavar="FILE", help="default: held out of train")
    parser.add_argument("--test", action="append", metavar="[NAME=]FILE", help="scored at the end; may be repeated")
    parser.add_argument("--model", action="append", metavar="NAME", help="Hugging Face name or folder; may be repeated")
    parser.add_argument("--trials", metavar="N", help="how many, the baseline included (default: 20)")
    parser.add_argument("--time", metavar="DURATION", help="end the sweep this long after it starts, such as 90min")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="any key of the sweep file: space.epochs=[2,3]"
    )
