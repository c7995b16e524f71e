"""Averaging the weights of models that were fine-tuned from one encoder and one head."""

from collections.abc import Sequence
from pathlib import Path

from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from aspectune.inference.head_weights import HEAD_FILE, read_head_weights


def average_weights(models: Sequence[Path], out: Path) -> None:
    """Write the mean of each weight file. Beside the sum, only one weight of an encoder is in memory at a time."""
    for first in sorted(models[0].glob("*.safetensors")):
        if first.name == HEAD_FILE:
            _average_heads(models, out)
            continue
        sums = load_file(first)
        learnt = [name for name, weight in sums.items() if weight.dtype.kind == "f"]
        for model in models[1:]:
            with safe_open(model / first.name, "numpy") as file:
                for name in learnt:
                    sums[name] = sums[name] + file.get_tensor(name)
        for name in learnt:
            sums[name] = sums[name] / len(models)
        with safe_open(first, "numpy") as file:
            save_file(sums, out / first.name, file.metadata())


def _average_heads(models: Sequence[Path], out: Path) -> None:
    first, *others = map(read_head_weights, models)
    means = {name: sum((other[name] for other in others), weight) / len(models) for name, weight in first.items()}
    save_file(means, out / HEAD_FILE)
