import itertools
from argparse import ArgumentParser, Namespace
from pathlib import Path

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.winners import print_outcome
from aspectune.spaces.overrides import Override

SUMMARY = "run a short real sweep on the bundled sample"

_SWEEP_FILE = Path(aspectune.__file__).parent / "data" / "sample" / "demo.yaml"
_FEW_EPOCHS = Override("space.epochs", {"low": 4, "high": 8}, "demo")  # the default takes four times as long


def add_flags(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder under sweeps/")
    flags.add_sweep_settings(parser)
    flags.add_budget(parser)


def run(args: Namespace) -> None:
    folders = (Path("sweeps", f"demo-{number}") for number in itertools.count(1))
    out = args.out or next(folder for folder in folders if not folder.exists())
    aspectune.sweep(_SWEEP_FILE, out=out, settings=[_FEW_EPOCHS, *flags.sweep_overrides(args)])
    print_outcome(aspectune.open(out).best(), out, as_json=args.json)
