"""A saved model on disk: a Hugging Face encoder's folder, plus the head and the metadata."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_model, save_file, save_model
from torch import nn

from aspectune.files import write_json
from aspectune.inference.fingerprints import save_fingerprints
from aspectune.inference.head_weights import HEAD_FILE, read_head_weights
from aspectune.inference.metadata import METADATA_FILE, ModelMetadata, reporting_damage
from aspectune.models.config import Config
from aspectune.models.encoder import load_blank, load_tokenizer, load_weights, quiet
from aspectune.models.families import SummaryToken
from aspectune.models.heads import make_heads
from aspectune.models.network import Network
from aspectune.tasks import get_task
from aspectune.tasks.base import Task
from aspectune.tasks.values import LabelSchema


class LoadedModel(NamedTuple):
    network: Network
    tokenizer: Any


def build_network(
    encoder: Any, task: Task, schema: LabelSchema, config: Config, summary_token: SummaryToken
) -> Network:
    """The encoder with new heads for the task."""
    heads = make_heads(task.examples, schema, config, width=encoder.config.hidden_size, summary_token=summary_token)
    return Network(encoder, heads, config.dropout)


def save_weights(folder: Path, network: Network) -> None:
    with quiet():
        network.encoder.save_pretrained(folder)
    save_file(nn.ModuleDict(network.named_heads).state_dict(), folder / HEAD_FILE)


def _load_heads(folder: Path, network: Network) -> None:
    weights = {name: torch.from_numpy(weight) for name, weight in read_head_weights(folder).items()}
    nn.ModuleDict(network.named_heads).load_state_dict(weights)


def save_part(folder: Path, network: Network, number: int) -> None:
    """Save one of the networks of a task that has a network per label."""
    network.encoder.config.save_pretrained(folder)
    save_model(network, str(_part_file(folder, number)))


def save_metadata(folder: Path, metadata: ModelMetadata, tokenizer: Any, trained_texts: set[str]) -> None:
    """Add all that makes saved weights a whole model."""
    tokenizer.save_pretrained(folder)
    save_fingerprints(folder, trained_texts)
    write_json(folder / METADATA_FILE, metadata.to_stored())


def load_saved(folder: Path, metadata: ModelMetadata) -> LoadedModel:
    """Load a model. For a task with a network per label, `load_part` then puts each one's weights in."""
    task = get_task(metadata.task)
    with reporting_damage(folder):
        has_parts = bool(task.parts(metadata.schema))
        encoder = load_blank(folder) if has_parts else load_weights(folder)
        network = build_network(encoder, task, metadata.schema, metadata.config, metadata.summary_token)
        if not has_parts:
            _load_heads(folder, network)
        if not (folder / "tokenizer.json").is_file():  # transformers would make up an empty one
            raise FileNotFoundError("tokenizer.json is missing")
        return LoadedModel(network, load_tokenizer(folder))


def load_part(folder: Path, network: Network, number: int) -> None:
    with reporting_damage(folder):
        load_model(network, _part_file(folder, number))
    torch.clear_autocast_cache()  # which holds the casts of the weights that have just been overwritten


def _part_file(folder: Path, number: int) -> Path:
    return folder / f"part-{number}.safetensors"
