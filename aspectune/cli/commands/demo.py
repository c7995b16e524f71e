import itertools
from argparse import ArgumentParser, Namespace
from pathlib import Path

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.winners import print_outcome

SUMMARY = "run a short real sweep on the bundled sample"

_SWEEP_FILE = Path(aspectune.__file__).parent / "data" / "sample" / "demo.yaml"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder under sweeps/")
    flags.add_sweep_settings(parser)


def run(args: Namespace) -> None:
    folders = (Path("sweeps", f"demo-{number}") for number in itertools.count(1))
    out = args.out or next(folder for folder in folders if not folder.exists())
    aspectune.sweep(_SWEEP_FILE, out=out, settings=flags.sweep_overrides(args))
    print_outcome(aspectune.open(out).best(), out, as_json=args.json)
