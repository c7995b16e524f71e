"""The saved model: a Hugging Face encoder's folder, plus the head and a description."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file

from aspectune.errors import InputError, cause
from aspectune.files import read_versioned, write_json
from aspectune.models.encoder import load_tokenizer, load_weights, quiet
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


def save(folder: Path, network: Network, tokenizer: Any, description: Description) -> None:
    with quiet():
        network.encoder.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    save_file(network.head.state_dict(), folder / _HEAD)
    write_json(folder / DESCRIPTION, {"format": FORMAT, **asdict(description)})


def restore(folder: Path) -> tuple[Network, Any, Description]:
    if not (folder / DESCRIPTION).is_file():
        problem = f"holds no {DESCRIPTION}" if folder.is_dir() else "is not a folder"
        raise InputError(f"{folder} {problem}. Name a sweep's folder, or a model that `train` saved.")
    stored = read_versioned(folder / DESCRIPTION, FORMAT)
    try:
        scheme = Scheme(tuple(stored["scheme"]["labels"]), stored["scheme"]["threshold"])
        params = Params(**stored["params"])
        description = Description(stored["task"], scheme, params, stored["seed"], stored["epoch"], stored["dev"])
        task = get_task(description.task)
        network = Network(load_weights(folder), task.kind, task.classes(scheme.labels), params)
        network.head.load_state_dict(load_file(folder / _HEAD))
        if not (folder / "tokenizer.json").is_file():  # transformers would make up an empty one
            raise FileNotFoundError("tokenizer.json is missing")
        return network, load_tokenizer(folder), description
    except Exception as error:  # transformers and safetensors raise many unrelated types
        raise InputError(f"{folder}: the model is damaged ({cause(error)}). Restore it from a copy.") from None
