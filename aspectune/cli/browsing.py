"""The commands that look at a sweep or take its winner out."""

import logging
import shlex
import webbrowser
from argparse import Namespace
from pathlib import Path

from aspectune.cli import display, winners
from aspectune.cli.terminal import show, show_json
from aspectune.errors import SweepError
from aspectune.search import publishing, results, suite
from aspectune.search.ui import mlflow_ui
from aspectune.spaces import values
from aspectune.spaces.tree import Node
from aspectune.units import parse_size

log = logging.getLogger(__name__)


def status(args: Namespace) -> None:
    found = suite.each(args.folder, results.status)
    if args.json:
        show_json(found)
    else:
        display.print_by_task(found, display.print_status)


def best(args: Namespace) -> None:
    margin = values.number(0, 0.5, "a difference of scores from 0 to 0.5, such as 0.01")
    within = args.within and Node(args.within, "the margin", "--within").parse(margin)
    memory = args.max_memory and Node(args.max_memory, "the limit", "--max-memory").parse(parse_size)
    found = results.best(args.folder, within, memory)
    if args.json:
        show_json(found)
        return
    if "tasks" in found:
        winners.print_suite(found["tasks"])
        return
    winners.print_best(found)
    show(f"\nConfig, which `aspectune train` accepts: {found['config']}\n")
    show(Path(found["config"]).read_text(encoding="utf-8").rstrip())


def report(args: Namespace) -> None:
    from aspectune.search.report import write_report  # matplotlib

    path = write_report(args.folder, args.out)
    if args.json:
        show_json({"report": str(path.resolve())})
    else:
        show(str(path))


def export(args: Namespace) -> None:
    folder = args.folder.resolve()
    found = publishing.export(args.folder, args.out or folder.with_name(f"{folder.name}-model"))
    if args.json:
        show_json(found)
    else:
        show(f"Trial {found['trial']}, epoch {found['epoch']}, with its model card: {found['model']}")


def register(args: Namespace) -> None:
    found = publishing.register(args.folder, args.name, args.alias)
    if args.json:
        show_json(found)
        return
    store, uri = shlex.quote(found["tracking_uri"]), shlex.quote(found["uri"])
    show(f"{found['uri']} is version {found['version']}. To serve it:")
    show(f"  MLFLOW_TRACKING_URI={store} mlflow models serve --model-uri {uri} --env-manager local")


def ui(args: Namespace) -> None:
    with mlflow_ui(args.folder, args.port) as (address, server):
        show(address)
        if not args.no_browser:
            webbrowser.open(address)
        if server:
            log.info("The MLflow UI is running. Press Ctrl-C to stop it.")
            raise SweepError(f"the MLflow server ended with code {server.wait()}.")
