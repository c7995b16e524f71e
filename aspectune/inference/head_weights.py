"""The weights of a saved model's heads. Each is stored under its head's name, as in `words.linear.weight`."""

from pathlib import Path

from safetensors.numpy import load_file

from aspectune.inference.metadata import read_metadata
from aspectune.models.head_rows import HeadWeights
from aspectune.tasks import get_task
from aspectune.tasks.values import MAIN_HEAD

HEAD_FILE = "head.safetensors"


def read_head_weights(model: Path) -> HeadWeights:
    weights = load_file(model / HEAD_FILE)
    if any(key.startswith(f"{MAIN_HEAD}.") for key in weights):
        return weights
    return {_named(key, model): weight for key, weight in weights.items()}


def _named(key: str, model: Path) -> str:
    """Format 1 gave the main head no name, and numbered the others in their task's order."""
    if not key.startswith("head_"):
        return f"{MAIN_HEAD}.{key}"
    number, _, within_head = key.removeprefix("head_").partition(".")
    metadata = read_metadata(model)
    names = list(get_task(metadata.task).examples.auxiliary_heads(metadata.schema))
    return f"{names[int(number) - 1]}.{within_head}"
