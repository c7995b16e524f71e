"""The commands that look at a sweep: `status`, `best` and `ui`."""

import logging
import webbrowser
from argparse import Namespace
from pathlib import Path

from aspectune.cli import display
from aspectune.errors import SweepError
from aspectune.search import results, suite
from aspectune.search.ui import mlflow_ui

log = logging.getLogger(__name__)


def status(args: Namespace) -> None:
    found = suite.each(args.folder, results.status)
    if args.json:
        display.print_json(found)
    else:
        display.print_by_task(found, display.print_status)


def best(args: Namespace) -> None:
    found = results.best(args.folder)
    if args.json:
        display.print_json(found)
        return
    if "tasks" in found:
        display.print_suite(found["tasks"])
        return
    display.print_best(found)
    print(f"\nConfig, which `aspectune train` accepts: {found['config']}\n")
    print(Path(found["config"]).read_text(encoding="utf-8"), end="")


def ui(args: Namespace) -> None:
    with mlflow_ui(args.folder, args.port) as (address, server):
        print(address, flush=True)
        if not args.no_browser:
            webbrowser.open(address)
        if server:
            log.info("The MLflow UI is running. Press Ctrl-C to stop it.")
            raise SweepError(f"the MLflow server ended with code {server.wait()}.")
