"""The saved model: a Hugging Face encoder's folder, plus the head and a description."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, load_model, save_file, save_model

from aspectune.data.prepare import Preparation
from aspectune.errors import InputError, cause
from aspectune.files import read_versioned, write_json
from aspectune.models.encoder import load_blank, load_tokenizer, load_weights, quiet
from aspectune.models.families import SummaryToken
from aspectune.models.fingerprints import save_fingerprints
from aspectune.models.network import Network
from aspectune.models.params import Params
from aspectune.tasks import get_task
from aspectune.tasks.base import Scheme
from aspectune.tasks.metrics import Metrics

FORMAT = 1
DESCRIPTION = "aspectune.json"
_HEAD = "head.safetensors"


@dataclass(frozen=True)
class Description:
    task: str
    scheme: Scheme
    params: Params
    seed: int
    epoch: int
    dev: Metrics
    preparation: Preparation = field(default_factory=Preparation)
    summary_token: SummaryToken = "first"  # what every model read before this was stored


def save_weights(folder: Path, network: Network) -> None:
    with quiet():
        network.encoder.save_pretrained(folder)
    save_file(network.head.state_dict(), folder / _HEAD)


def _part(folder: Path, number: int) -> Path:
    return folder / f"part-{number}.safetensors"


def save_part(folder: Path, network: Network, number: int) -> None:
    """One of the networks of a task with a model per label."""
    network.encoder.config.save_pretrained(folder)
    save_model(network, str(_part(folder, number)))


def describe(folder: Path, tokenizer: Any, description: Description, trained_texts: set[str]) -> None:
    """Make saved weights a whole model."""
    tokenizer.save_pretrained(folder)
    save_fingerprints(folder, trained_texts)
    write_json(folder / DESCRIPTION, {"format": FORMAT, **asdict(description)})


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # transformers and safetensors raise many unrelated types
        raise InputError(f"{folder}: the model is damaged ({cause(error)}). Restore it from a copy.") from None


def _tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()}


def restore(folder: Path) -> tuple[Network, Any, Description]:
    """For a task with parts, `restore_part` puts each one's weights into the network."""
    if not (folder / DESCRIPTION).is_file():
        problem = f"holds no {DESCRIPTION}" if folder.is_dir() else "is not a folder"
        raise InputError(f"{folder} {problem}. Name a sweep's folder, or a model that `train` saved.")
    stored = read_versioned(folder / DESCRIPTION, FORMAT)
    with _reading(folder):
        task, scheme, params = get_task(stored["task"]), Scheme(**_tuples(stored["scheme"])), Params(**stored["params"])
        preparation = Preparation(**_tuples(stored.get("preparation", {})))
        summary_token = stored.get("summary_token", Description.summary_token)
        description = Description(
            task.name, scheme, params, stored["seed"], stored["epoch"], stored["dev"], preparation, summary_token
        )
        encoder = load_blank(folder) if task.parts(scheme) else load_weights(folder)
        network = Network(encoder, task.kind, task.classes(scheme), params)
        network.summary_token = description.summary_token
        if not task.parts(scheme):
            network.head.load_state_dict(load_file(folder / _HEAD))
        if not (folder / "tokenizer.json").is_file():  # transformers would make up an empty one
            raise FileNotFoundError("tokenizer.json is missing")
        return network, load_tokenizer(folder), description


def restore_part(folder: Path, network: Network, number: int) -> None:
    with _reading(folder):
        load_model(network, _part(folder, number))
