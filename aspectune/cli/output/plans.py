"""A sweep's plan as text."""

from typing import TYPE_CHECKING

from aspectune.cli.output.table import format_setting, print_table
from aspectune.terminal import show
from aspectune.units import format_duration, format_size

if TYPE_CHECKING:
    from aspectune.planning.plan import Plan, PlannedShape


def print_plan(plan: "Plan") -> None:
    for model, space in plan.spaces.items():
        rows = [[f"  {name}", _dimension(dimension)] for name, dimension in space.items() if name != "model"]
        print_table(["model", model], rows)
    show(f"\n{plan.resources.summary}, in {plan.resources.precision}\n")

    rows = [
        [shape.model, str(shape.batch_size), str(shape.max_length), f"{shape.truncated:.1%}", *_cost(shape)]
        for shape in plan.shapes
    ]
    print_table(["encoder", "batch", "length", "texts cut", "peak", "micro-batches", "epoch"], rows)
    show("\nPeak and micro-batches (count x examples) are for a batch of the longest texts.")

    speed = "this machine's measured speed" if plan.speed_measured else "an assumed GPU speed, so only a rough guide"
    low, high = map(format_duration, plan.seconds_range)
    spread = f" ({low} to {high})" if low != high else ""
    show(f"Time for {plan.trials} trials: about {format_duration(plan.seconds)}{spread}, at {speed}")
    show(f"Disk: up to {format_size(plan.disk)}")


def _cost(shape: "PlannedShape") -> list[str]:
    if not shape.micro_batches:
        return [f"needs {format_size(shape.peak_memory)}", "does not fit", "-"]
    sizes = sorted({min(shape.micro_batches), max(shape.micro_batches)})
    micro_batches = f"{len(shape.micro_batches)} x {'-'.join(map(str, sizes))}"
    if shape.checkpointing:
        micro_batches += ", checkpointing"
    return [format_size(shape.peak_memory), micro_batches, format_duration(shape.epoch_seconds or 0)]


def _dimension(written: object) -> str:
    if isinstance(written, dict):
        return f"{written['low']:g} to {written['high']:g}" + (", log" if written["log"] else "")
    if isinstance(written, list):
        return ", ".join(map(format_setting, written))
    return format_setting(written)
