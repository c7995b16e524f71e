import shlex
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import aspectune
from aspectune.cli import flags
from aspectune.terminal import show, show_json

if TYPE_CHECKING:
    from aspectune.search.tracking.registry import Registered

SUMMARY = "put a model in MLflow's model registry"

_NOT_BETTER = 3


def add_flags(parser: ArgumentParser) -> None:
    flags.add_shipping(parser)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--alias", default="champion", help="default: champion")
    summary = f"move the alias only for a real gain in F1 on this labelled file, and else exit with {_NOT_BETTER}"
    parser.add_argument("--if-better", metavar="FILE", help=summary)


def run(args: Namespace) -> int:
    registered = aspectune.register(
        args.folder, args.name, alias=args.alias, if_better=args.if_better, **flags.shipping_arguments(args)
    )
    if args.json:
        show_json(registered)
    else:
        _print_registered(registered)
    return _NOT_BETTER if args.if_better and not registered.alias_moved else 0


def _print_registered(registered: "Registered") -> None:
    version, previous = registered.version, registered.previous_version
    if registered.comparison:
        outcome = "a real gain" if registered.comparison.is_real else "no real gain"
        show(f"Against version {previous}, its F1 is {registered.comparison}. That is {outcome}.")
    if not registered.alias_moved and version != previous:
        show(f"It is {registered.uri}. The alias {registered.alias} stays on version {previous}.")
        return
    before = "It was so already. " if version == previous else f"It was version {previous}. " if previous else ""
    store, uri = shlex.quote(registered.tracking_uri), shlex.quote(registered.uri)
    show(f"{registered.uri} is version {version}. {before}To serve it:")
    show(f"  MLFLOW_TRACKING_URI={store} mlflow models serve --model-uri {uri} --env-manager local")
    show("Without --env-manager local, MLflow builds the model an environment of its own.")
