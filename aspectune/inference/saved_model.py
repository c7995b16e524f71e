"""A saved model on disk: a Hugging Face encoder's folder, plus the head and the metadata."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_model, save_file, save_model
from torch import nn

from aspectune.inference.fingerprints import save_fingerprints
from aspectune.inference.head_weights import HEAD_FILE, read_head_weights
from aspectune.inference.metadata import ModelMetadata, reporting_damage, write_metadata
from aspectune.models.category_names import is_of_name_map
from aspectune.models.config import Config
from aspectune.models.encoder import load_blank, load_tokenizer, load_weights, quiet
from aspectune.models.families import SummaryToken
from aspectune.models.head_rows import HeadWeights
from aspectune.models.heads import make_heads
from aspectune.models.heads.named_linear import NamedLinear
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
    heads = nn.ModuleDict(network.named_heads)
    weights = heads.state_dict()
    for name, layer in heads.named_modules():
        if isinstance(layer, NamedLinear):
            weights = {key: weight for key, weight in weights.items() if not key.startswith(f"{name}.")}
            weights |= {f"{name}.{key}": weight.detach() for key, weight in layer.stored_weights().items()}
    save_file(weights, folder / HEAD_FILE)


def head_weights_of(network: Network) -> HeadWeights:
    """A copy."""
    return {key: weight.cpu().numpy().copy() for key, weight in nn.ModuleDict(network.named_heads).state_dict().items()}


def set_head_weights(network: Network, weights: HeadWeights) -> None:
    plain = {key: torch.from_numpy(weight) for key, weight in weights.items() if not is_of_name_map(key)}
    nn.ModuleDict(network.named_heads).load_state_dict(plain)


def save_part(folder: Path, network: Network, number: int) -> None:
    """Save one of the networks of a task that has a network per label."""
    network.encoder.config.save_pretrained(folder)
    save_model(network, str(_part_file(folder, number)))


def save_metadata(folder: Path, metadata: ModelMetadata, tokenizer: Any, trained_texts: set[str]) -> None:
    """Add all that makes saved weights a whole model."""
    tokenizer.save_pretrained(folder)
    save_fingerprints(folder, trained_texts)
    write_metadata(folder, metadata)


def load_saved(folder: Path, metadata: ModelMetadata) -> LoadedModel:
    """Load a model. For a task with a network per label, `load_part` then puts each one's weights in."""
    task = get_task(metadata.task)
    with reporting_damage(folder):
        has_parts = bool(task.parts(metadata.schema))
        encoder = load_blank(folder) if has_parts else load_weights(folder)
        network = build_network(encoder, task, metadata.schema, metadata.config, metadata.summary_token)
        if not has_parts:
            set_head_weights(network, read_head_weights(folder))
        if not (folder / "tokenizer.json").is_file():  # transformers would make up an empty one
            raise FileNotFoundError("tokenizer.json is missing")
        return LoadedModel(network, load_tokenizer(folder))


def load_part(folder: Path, network: Network, number: int) -> None:
    with reporting_damage(folder):
        load_model(network, _part_file(folder, number))
    torch.clear_autocast_cache()  # which holds the casts of the weights that have just been overwritten


def _part_file(folder: Path, number: int) -> Path:
    return folder / f"part-{number}.safetensors"
