"""A saved model on disk: a Hugging Face encoder's folder, plus the head and the metadata."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from safetensors.torch import load_file, load_model, save_file, save_model

from aspectune.data.prepare import Preparation
from aspectune.errors import InputError, cause
from aspectune.files import read_versioned, write_json
from aspectune.inference.fingerprints import save_fingerprints
from aspectune.models.config import Config
from aspectune.models.encoder import load_blank, load_tokenizer, load_weights, quiet
from aspectune.models.families import SummaryToken
from aspectune.models.heads import make_heads
from aspectune.models.network import Network
from aspectune.tasks import get_task
from aspectune.tasks.base import Task
from aspectune.tasks.metrics import Metrics
from aspectune.tasks.values import LabelSchema

FORMAT = 1
METADATA_FILE = "aspectune.json"
_HEAD_FILE = "head.safetensors"
_ONLY_IF_SET = ("text_polarities", "kinds")  # so that earlier releases still open the models of the other tasks


@dataclass(frozen=True, kw_only=True)
class ModelMetadata:
    task: str
    schema: LabelSchema
    config: Config
    seed: int
    epoch: int
    dev: Metrics
    preparation: Preparation = field(default_factory=Preparation)
    summary_token: SummaryToken = "first"  # which every model read before this was stored

    def to_stored(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "task": self.task,
            "scheme": {key: value for key, value in asdict(self.schema).items() if value or key not in _ONLY_IF_SET},
            "params": self.config.model_dump(),
            "seed": self.seed,
            "epoch": self.epoch,
            "dev": self.dev,
            "preparation": asdict(self.preparation),
            "summary_token": self.summary_token,
        }

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "ModelMetadata":
        return cls(
            task=stored["task"],
            schema=LabelSchema(**_with_tuples(stored["scheme"])),
            config=Config(**stored["params"]),
            seed=stored["seed"],
            epoch=stored["epoch"],
            dev=stored["dev"],
            preparation=Preparation(**_with_tuples(stored.get("preparation", {}))),
            summary_token=stored.get("summary_token", cls.summary_token),
        )


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()}


class LoadedModel(NamedTuple):
    task: Task
    network: Network
    tokenizer: Any
    metadata: ModelMetadata


def build_network(
    encoder: Any, task: Task, schema: LabelSchema, config: Config, summary_token: SummaryToken
) -> Network:
    """The encoder with new heads for the task."""
    heads = make_heads(task.examples, schema, config, width=encoder.config.hidden_size, summary_token=summary_token)
    return Network(encoder, heads, config.dropout)


def save_weights(folder: Path, network: Network) -> None:
    with quiet():
        network.encoder.save_pretrained(folder)
    weights = {
        _prefix_of_head(number) + name: weight
        for number, head in enumerate(network.heads)
        for name, weight in head.state_dict().items()
    }
    save_file(weights, folder / _HEAD_FILE)


def _load_heads(folder: Path, network: Network) -> None:
    weights = load_file(folder / _HEAD_FILE)
    for number, head in enumerate(network.heads):
        head.load_state_dict({name: weights[_prefix_of_head(number) + name] for name in head.state_dict()})


def _prefix_of_head(number: int) -> str:
    return f"head_{number}." if number else ""


def save_part(folder: Path, network: Network, number: int) -> None:
    """Save one of the networks of a task that has a network per label."""
    network.encoder.config.save_pretrained(folder)
    save_model(network, str(_part_file(folder, number)))


def save_metadata(folder: Path, metadata: ModelMetadata, tokenizer: Any, trained_texts: set[str]) -> None:
    """Add all that makes saved weights a whole model."""
    tokenizer.save_pretrained(folder)
    save_fingerprints(folder, trained_texts)
    write_json(folder / METADATA_FILE, metadata.to_stored())


def read_metadata(folder: Path) -> ModelMetadata:
    if not (folder / METADATA_FILE).is_file():
        problem = f"holds no {METADATA_FILE}" if folder.is_dir() else "is not a folder"
        raise InputError(f"{folder} {problem}. Name a sweep's folder, or a model that `train` saved.")
    stored = read_versioned(folder / METADATA_FILE, FORMAT)
    with _reporting_damage(folder):
        return ModelMetadata.from_stored(stored)


def load_saved(folder: Path) -> LoadedModel:
    """Load a model. For a task with a network per label, `load_part` then puts each one's weights in."""
    metadata = read_metadata(folder)
    task = get_task(metadata.task)
    with _reporting_damage(folder):
        has_parts = bool(task.parts(metadata.schema))
        encoder = load_blank(folder) if has_parts else load_weights(folder)
        network = build_network(encoder, task, metadata.schema, metadata.config, metadata.summary_token)
        if not has_parts:
            _load_heads(folder, network)
        if not (folder / "tokenizer.json").is_file():  # transformers would make up an empty one
            raise FileNotFoundError("tokenizer.json is missing")
        return LoadedModel(task, network, load_tokenizer(folder), metadata)


def load_part(folder: Path, network: Network, number: int) -> None:
    with _reporting_damage(folder):
        load_model(network, _part_file(folder, number))


def _part_file(folder: Path, number: int) -> Path:
    return folder / f"part-{number}.safetensors"


@contextmanager
def _reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # transformers and safetensors raise many unrelated types
        raise InputError(f"{folder}: the model is damaged ({cause(error)}). Restore it from a copy.") from None
