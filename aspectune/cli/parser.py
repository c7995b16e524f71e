"""The commands and their flags. Nothing slow is imported here, so that `--help` is instant."""

from argparse import ArgumentParser
from pathlib import Path

from aspectune import __version__


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="aspectune",
        description="Find the best way to fine-tune an encoder for aspect-based sentiment analysis.",
        epilog="Start with `aspectune demo`. Exit codes: 0 success, 1 failure, 2 bad input, 130 Ctrl-C.",
    )
    parser.add_argument("--version", action="version", version=f"aspectune {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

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
    resume.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="resources, storage, or where the data now lies"
    )
    for sub, default in ((sweep, "local"), (resume, "where it last ran")):
        sub.add_argument("--address", help=f"a Ray cluster's HOST:PORT, auto, or local (default: {default})")

    for name, summary in (("status", "list a sweep's trials"), ("best", "show a sweep's winner and its config")):
        command(name, "browsing", summary).add_argument("folder", type=Path, metavar="DIR")

    ui = command("ui", "browsing", "open the MLflow UI on the runs table", json=False)
    ui.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="use this sweep's store")
    ui.add_argument("--port", type=int, help="default: 5000, or any free one")
    ui.add_argument("--no-browser", action="store_true", help="only print the address")

    evaluate = command("evaluate", "using", "score a model on labelled files")
    predict = command("predict", "using", "label texts, and write JSON Lines", json=False)
    for sub in (evaluate, predict):
        sub.add_argument("model", type=Path, metavar="MODEL", help="a saved model, or a sweep's folder")
    evaluate.add_argument("files", nargs="+", metavar="FILE")
    predict.add_argument(
        "file", nargs="?", default="-", metavar="FILE", help="a data file or plain text; default: stdin"
    )
    predict.add_argument("--text", action="store_true", help="take each line as a text, whatever it looks like")
    return parser


def _add_overrides(parser: ArgumentParser) -> None:
    parser.add_argument("--task", help="relevance, polarity, aspects, aspect-polarity or targets")
    parser.add_argument("--train", action="append", metavar="FILE", help="labelled data; may be repeated")
    parser.add_argument("--dev", action="append", metavar="FILE", help="default: held out of train")
    parser.add_argument("--test", action="append", metavar="[NAME=]FILE", help="scored at the end; may be repeated")
    parser.add_argument("--model", action="append", metavar="NAME", help="Hugging Face name or folder; may be repeated")
    parser.add_argument("--trials", metavar="N", help="how many, the baseline included (default: 20)")
    parser.add_argument("--time", metavar="DURATION", help="start no trial after this, such as 90min")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="any key of the sweep file: space.epochs=[2,3]"
    )
