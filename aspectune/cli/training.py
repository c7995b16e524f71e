"""The commands that train: `demo`, `sweep`, `resume` and `train`; and `plan`, which takes the same settings."""

import itertools
from argparse import Namespace
from pathlib import Path
from typing import Any

from aspectune.cli import display
from aspectune.cli.progress import SweepProgress, train_progress
from aspectune.errors import InputError
from aspectune.spaces.sweep_file import SweepSpec, load_spec, parse_assignment, shortcuts
from aspectune.spaces.tree import Node
from aspectune.units import parse_size

_DEMO = Path(__file__).parents[1] / "data" / "sample" / "demo.yaml"


def _spec(args: Namespace, sweep_file: Path | None) -> SweepSpec:
    flags = {name: getattr(args, name) for name in ("task", "train", "dev", "model", "trials", "time")}
    overrides = shortcuts("--", **flags, test=_tests(args.test))
    return load_spec(sweep_file, [*overrides, *map(parse_assignment, args.set)])


def _tests(flags: list[str] | None) -> list[str] | dict[str, str] | None:
    """Each flag is a file, or NAME=FILE."""
    is_named = [("=" in flag and not Path(flag).exists()) for flag in flags or ()]
    if not flags or not any(is_named):
        return flags
    pairs = [
        flag.split("=", 1) if named else [Path(flag).stem, flag] for flag, named in zip(flags, is_named, strict=True)
    ]
    tests = dict(pairs)
    if len(tests) < len(flags):
        raise InputError("--test: two test files share a name. Give each its own, as NAME=FILE.")
    return tests


def _print_end(best: dict[str, Any], folder: Path, as_json: bool) -> None:
    if as_json:
        display.print_json(best)
    else:
        display.print_best(best)
        display.print_next_steps(folder)


def _run_sweep(spec: SweepSpec, out: Path, as_json: bool, address: str | None = None) -> None:
    from aspectune.search.sweep import run_sweep

    with SweepProgress() as progress:
        best = run_sweep(spec, out, [progress], address)
    _print_end(best, out, as_json)


def resume(args: Namespace) -> None:
    from aspectune.search.sweep import resume_sweep

    overrides = [*shortcuts("--", trials=args.trials, time=args.time), *map(parse_assignment, args.set)]
    with SweepProgress() as progress:
        best = resume_sweep(args.folder, overrides, [progress], args.address)
    _print_end(best, args.folder, args.json)


def demo(args: Namespace) -> None:
    folders = (Path("sweeps", f"demo-{number}") for number in itertools.count(1))
    _run_sweep(_spec(args, _DEMO), args.out or next(path for path in folders if not path.exists()), args.json)


def plan(args: Namespace) -> None:
    spec = _spec(args, args.sweep_file)
    card = None if args.gpu is None else Node(args.gpu, "the GPU's memory", "--gpu").parse(parse_size)
    from aspectune.trainables.plan import make_plan

    found = make_plan(spec, card)
    (display.print_json if args.json else display.print_plan)(found)


def sweep(args: Namespace) -> None:
    _run_sweep(_spec(args, args.sweep_file), args.out, args.json, args.address)


def train(args: Namespace) -> None:
    spec = _spec(args, args.sweep_file)
    from aspectune.trainables import single

    with train_progress() as on_report:
        result = single.train(spec, args.out, on_report)
    if args.json:
        display.print_json(result)
    else:
        print(f"Saved epoch {result['epoch']} to {args.out}: {display.settings(result['params'])}\n")
        display.print_metrics([("dev", result["dev"]), *result["test"].items()])
