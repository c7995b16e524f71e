"""The commands that train; and `plan`, which takes the same settings."""

import itertools
from argparse import Namespace
from pathlib import Path
from typing import Any

from aspectune.cli import data_flags, display, scores, winners
from aspectune.cli.progress import SweepProgress, train_progress
from aspectune.cli.terminal import show, show_json
from aspectune.errors import InputError
from aspectune.spaces import values
from aspectune.spaces.sweep_file import Override, load_spec, load_specs, parse_assignment, shortcuts
from aspectune.spaces.tree import Node
from aspectune.units import parse_size

_DEMO = Path(__file__).parents[1] / "data" / "sample" / "demo.yaml"


def _overrides(args: Namespace) -> list[Override]:
    flags = {name: getattr(args, name) for name in ("task", "train", "dev", "model", "trials", "time")}
    return [
        *shortcuts("--", **flags, test=_tests(args.test)),
        *data_flags.overrides(args),
        *map(parse_assignment, args.set),
    ]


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
        show_json(best)
    elif "tasks" in best:
        winners.print_suite(best["tasks"])
    else:
        winners.print_best(best)
        winners.print_next_steps(folder, best)


def _run_sweep(args: Namespace, sweep_file: Path | None, out: Path, address: str | None = None) -> None:
    specs = load_specs(sweep_file, _overrides(args))
    from aspectune.search.sweep import run_sweep

    with SweepProgress() as progress:
        best = run_sweep(specs, out, [progress], address, args.started)
    _print_end(best, out, args.json)


def resume(args: Namespace) -> None:
    from aspectune.search.sweep import resume_sweep

    overrides = [*shortcuts("--", trials=args.trials, time=args.time), *map(parse_assignment, args.set)]
    with SweepProgress() as progress:
        best = resume_sweep(args.folder, overrides, [progress], args.address, args.started)
    _print_end(best, args.folder, args.json)


def confirm(args: Namespace) -> None:
    top = Node(args.top, "the number of configs", "--top").parse(values.whole(1))
    seeds = Node(args.seeds, "the number of seeds", "--seeds").parse(values.whole(1, 100))
    from aspectune.search.sweep import confirm_sweep

    with SweepProgress() as progress:
        best = confirm_sweep(args.folder, top, seeds, list(map(parse_assignment, args.set)), [progress], args.address)
    _print_end(best, args.folder, args.json)


def demo(args: Namespace) -> None:
    folders = (Path("sweeps", f"demo-{number}") for number in itertools.count(1))
    _run_sweep(args, _DEMO, args.out or next(path for path in folders if not path.exists()))


def plan(args: Namespace) -> None:
    specs = load_specs(args.sweep_file, _overrides(args))
    card = None if args.gpu is None else Node(args.gpu, "the GPU's memory", "--gpu").parse(parse_size)
    from aspectune.trainables.plan import make_plan

    plans = {spec.task: make_plan(spec, card) for spec in specs}
    found = {"tasks": plans} if len(plans) > 1 else plans[specs[0].task]
    if args.json:
        show_json(found)
    else:
        display.print_by_task(found, display.print_plan)


def sweep(args: Namespace) -> None:
    _run_sweep(args, args.sweep_file, args.out, args.address)


def train(args: Namespace) -> None:
    spec = load_spec(args.sweep_file, _overrides(args))
    from aspectune.trainables import single

    with train_progress(spec.search.objective) as on_report:
        result = single.train(spec, args.out, on_report)
    if args.json:
        show_json(result)
    else:
        show(f"Saved epoch {result['epoch']} to {args.out}: {display.settings(result['params'])}\n")
        scores.print_metrics([("dev", result["dev"]), *result["test"].items()])
