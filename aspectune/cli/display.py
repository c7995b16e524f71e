"""Results as text on stdout."""

import json
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from aspectune.units import format_duration, format_size


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Plain aligned columns, never wrapped or cut, so that they can be piped."""
    widths = [max(len(cell) for cell in column) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def score(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def setting(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def settings(params: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={setting(value)}" for name, value in params.items())


def _f1_cells(result: Mapping[str, Any], tests: Iterable[str]) -> list[str]:
    return [score(result["dev"]["f1"]), *(score(result["test"].get(name, {}).get("f1")) for name in tests)]


def print_suite(tasks: Mapping[str, Any]) -> None:
    """Each encoder's best on each task."""
    tests = list(dict.fromkeys(name for best in tasks.values() if best for name in best["test"]))
    rows = []
    for task, best in tasks.items():
        found = best["encoders"].items() if best else ()
        rows += [[task, name, str(result["trial"]), *_f1_cells(result, tests)] for name, result in found]
        rows += [] if best else [[task, "(no finished trial)", *["-"] * (2 + len(tests))]]
    print_table(["task", "encoder", "trial", "dev F1", *tests], rows)
    print("\nA task's first row is its winner, chosen on dev. Each task's sweep lies in a folder of its name.")


def print_by_task(result: Mapping[str, Any], show: Callable[[Mapping[str, Any]], None]) -> None:
    """The result for one task, or for each of several."""
    if "tasks" not in result:
        show(result)
    for number, (task, found) in enumerate(result.get("tasks", {}).items()):
        print("\n" * bool(number) + f"== {task} ==")
        show(found)


def print_best(best: Mapping[str, Any]) -> None:
    def row(title: str, result: Mapping[str, Any]) -> list[str]:
        return [title, *_f1_cells(result, best["test"])]

    rows = [row(f"winner (trial {best['trial']}, epoch {best['epoch']})", best)]
    rows += [row(f"best of {name} (trial {b['trial']})", b) for name, b in list(best["encoders"].items())[1:]]
    if baseline := best["baseline"]:
        rows.append(row("baseline (the paper's recipe)", baseline))
    if best["commonest"]:
        rows.append(row("always the commonest label", best["commonest"]))
    print_table([f"{best['task']}: F1", "dev", *best["test"]], rows)
    if baseline and baseline["trial"] == best["trial"]:
        print("\nNo trial beat the baseline.")
    print("\nThe winner was chosen on dev, so its dev score is optimistic. Each trial ran with one seed.")
    print(f"Settings: {settings(best['params'])}")
    print(f"Model: {best['model']}")


def print_next_steps(out: Path) -> None:
    folder = shlex.quote(str(out))
    steps = [
        [f"  aspectune status {folder}", "# every trial"],
        [f"  aspectune ui {folder}", "# compare them in MLflow"],
        [f"  aspectune best {folder}", "# the winning config"],
        [f"  echo 'Some review' | aspectune predict {folder}", "# use the winner"],
    ]
    print()
    print_table(["Next:", ""], steps)


def print_status(status: Mapping[str, Any]) -> None:
    trials = status["trials"]
    names = trials[0]["params"] if trials else {}
    varied = [name for name in names if len({trial["params"].get(name) for trial in trials}) > 1]
    rows = [
        [
            f"{trial['number']}{' (baseline)' if trial['baseline'] else ''}",
            trial["state"],
            score(trial["score"]),
            f"{trial['best_epoch'] or '-'} of {trial['epochs_run']}",
            format_duration(trial["seconds"]),
            format_size(trial["peak_memory"]) if trial["peak_memory"] else "-",
            *(setting(trial["params"].get(name)) for name in varied),
        ]
        for trial in trials
    ]
    print_table(["trial", "state", "dev F1", "best epoch", "time", "memory", *varied], rows)
    for trial in trials:
        if trial["error"]:
            print(f"Trial {trial['number']} {trial['state']}: {trial['error']}")
    print(f"\nMLflow: run {status['run_id'] or '(not yet recorded)'} in {status['tracking_uri']}")


def print_plan(plan: Mapping[str, Any]) -> None:
    for model, space in plan["spaces"].items():
        print_table(["model", model], [[f"  {name}", _dimension(d)] for name, d in space.items() if name != "model"])
    print(f"\n{plan['resources']['summary']}, in {plan['resources']['precision']}\n")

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
    print("\nPeak and micro-batches (count x examples) are for a batch of the longest texts.")
    speed = "this machine's measured speed" if plan["speed_measured"] else "an assumed GPU speed, so only a rough guide"
    print(f"Time for {plan['trials']} trials: about {format_duration(plan['seconds'])}, at {speed}")
    print(f"Disk: up to {format_size(plan['disk'])}")


def _dimension(plain: Any) -> str:
    if isinstance(plain, dict):
        return f"{plain['low']:g} to {plain['high']:g}" + (", log" if plain["log"] else "")
    return ", ".join(map(setting, plain)) if isinstance(plain, list) else setting(plain)
