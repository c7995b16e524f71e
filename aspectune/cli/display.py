"""Results as text on stdout."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from aspectune.cli.terminal import show
from aspectune.errors import visible
from aspectune.units import format_duration, format_size


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Plain aligned columns, never wrapped or cut, so that they can be piped."""
    lines = [[visible(cell) for cell in row] for row in (header, *rows)]
    widths = [max(len(cell) for cell in column) for column in zip(*lines, strict=True)]
    for row in lines:
        show("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def score(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def settings(params: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={setting(value)}" for name, value in params.items())


def print_by_task(result: Mapping[str, Any], print_one: Callable[[Mapping[str, Any]], None]) -> None:
    """The result for one task, or for each of several."""
    if "tasks" not in result:
        print_one(result)
    for number, (task, found) in enumerate(result.get("tasks", {}).items()):
        show("\n" * bool(number) + f"== {task} ==")
        print_one(found)


def trial_name(number: int, is_baseline: bool, confirms: int | None, seed: int) -> str:
    return f"{number}" + (
        " (baseline)" if is_baseline else "" if confirms is None else f" ({confirms} with seed {seed})"
    )


def print_status(status: Mapping[str, Any]) -> None:
    trials = [*status["trials"], *status["reruns"]]
    names = trials[0]["params"] if trials else {}
    varied = [name for name in names if len({trial["params"].get(name) for trial in trials}) > 1]
    rows = [
        [
            trial_name(trial["number"], trial["baseline"], trial["confirms"], trial["seed"]),
            trial["state"] + " (out of time)" * trial["cut_short"],
            score(trial["score"]),
            f"{trial['best_epoch'] or '-'} of {trial['epochs_run']}",
            format_duration(trial["seconds"]),
            format_size(trial["peak_memory"]) if trial["peak_memory"] else "-",
            *(setting(trial["params"].get(name)) for name in varied),
        ]
        for trial in trials
    ]
    print_table(["trial", "state", f"dev {status['objective']}", "best epoch", "time", "memory", *varied], rows)
    for trial in trials:
        if trial["error"]:
            show(f"Trial {trial['number']} {trial['state']}: {trial['error']}")
    show(f"\nMLflow: run {status['run_id'] or '(not yet recorded)'} in {status['tracking_uri']}")


def print_plan(plan: Mapping[str, Any]) -> None:
    for model, space in plan["spaces"].items():
        print_table(["model", model], [[f"  {name}", _dimension(d)] for name, d in space.items() if name != "model"])
    show(f"\n{plan['resources']['summary']}, in {plan['resources']['precision']}\n")

    def cells(shape: Mapping[str, Any]) -> list[str]:
        if not shape["fits"]:
            return [f"needs {format_size(shape['peak_memory'])}", "does not fit", "-"]
        sizes = sorted({min(shape["micro_batches"]), max(shape["micro_batches"])})
        cut = f"{len(shape['micro_batches'])} x {'-'.join(map(str, sizes))}"
        cut += ", checkpointing" if shape["checkpointing"] else ""
        return [format_size(shape["peak_memory"]), cut, format_duration(shape["epoch_seconds"])]

    rows = [
        [shape["model"], str(shape["batch_size"]), str(shape["max_length"]), f"{shape['truncated']:.1%}", *cells(shape)]
        for shape in plan["shapes"]
    ]
    print_table(["encoder", "batch", "length", "texts cut", "peak", "micro-batches", "epoch"], rows)
    show("\nPeak and micro-batches (count x examples) are for a batch of the longest texts.")
    speed = "this machine's measured speed" if plan["speed_measured"] else "an assumed GPU speed, so only a rough guide"
    low, high = map(format_duration, plan["seconds_range"])
    likely = format_duration(plan["seconds"]) + (f" ({low} to {high})" if low != high else "")
    show(f"Time for {plan['trials']} trials: about {likely}, at {speed}")
    show(f"Disk: up to {format_size(plan['disk'])}")


def _dimension(plain: Any) -> str:
    if isinstance(plain, dict):
        return f"{plain['low']:g} to {plain['high']:g}" + (", log" if plain["log"] else "")
    return ", ".join(map(setting, plain)) if isinstance(plain, list) else setting(plain)
