"""The weights with which a run's heads begin: an earlier model's, and those that come from the categories' names."""

from collections.abc import Sequence
from pathlib import Path

import torch

from aspectune.data.spelling import folded
from aspectune.inference import saved_model
from aspectune.inference.head_weights import read_head_weights
from aspectune.inference.metadata import is_saved_model, read_metadata, reporting_damage
from aspectune.models import category_names
from aspectune.models.category_names import NAME_MAP, SHARED_ROWS, Vectors
from aspectune.models.head_rows import HeadWeights, Layers, carry_over, category_rows, layers_of
from aspectune.models.heads.named_linear import NamedLinear
from aspectune.models.infer import mean_states
from aspectune.models.network import Network
from aspectune.models.tokens import TokenRow
from aspectune.tasks.base import Task
from aspectune.tasks.values import LabelSchema


def set_first_heads(
    network: Network, task: Task, schema: LabelSchema, encoder_folder: Path, names: Sequence[TokenRow]
) -> None:
    """Take over what the model in `encoder_folder` has learnt, if it is one. With `names`, the heads learn from them.

    Each label that is new keeps the bias that it has.
    """
    weights, layers = saved_model.head_weights_of(network), layers_of(task.examples, schema)
    earlier, earlier_layers = _earlier_heads(encoder_folder, task)
    named = {layer: rows for layer, rows in layers.items() if names and len(category_rows(rows))}
    maps = _first_name_maps(named, earlier, network.encoder.config.hidden_size)
    if names:
        vectors = _vectors(network, schema, names)
        category_names.fill_from_names(weights, layers, maps, vectors)
    if schema.without_examples:
        category_names.assume_equally_common(weights, layers, schema.without_examples, len(schema.categories))
    carry_over(earlier, earlier_layers, weights, layers)
    saved_model.set_head_weights(network, weights)

    def tensor(values: object) -> torch.Tensor:
        return torch.as_tensor(values, device=network.device)

    for layer, rows in named.items():
        name_map = tensor(maps[f"{layer}.{NAME_MAP}"]), tensor(maps[f"{layer}.{SHARED_ROWS}"])
        plain = network.get_submodule(layer)
        assert isinstance(plain, torch.nn.Linear)
        only_names = schema.is_of_start  # so that all that a start learns serves other categories too
        network.set_submodule(
            layer, NamedLinear(plain, tensor(category_rows(rows)), tensor(vectors), name_map, only_names=only_names)
        )


def read_names_again(network: Network, schema: LabelSchema, names: Sequence[TokenRow]) -> None:
    """Follow the encoder as it changes, since it is the trained one that will read a new category's name."""
    vectors = torch.from_numpy(_vectors(network, schema, names))
    for layer in network.modules():
        if isinstance(layer, NamedLinear):
            layer.vectors.copy_(vectors)


def take_over_part(network: Network, label: str, encoder_folder: Path, task_name: str) -> None:
    """For a task with a network per label: load the earlier model's network for this one, if it has any."""
    if is_saved_model(encoder_folder) and (earlier := read_metadata(encoder_folder)).task == task_name:
        labels = list(map(folded, earlier.schema.labels))
        if folded(label) in labels:
            saved_model.load_part(encoder_folder, network, labels.index(folded(label)))


def _vectors(network: Network, schema: LabelSchema, names: Sequence[TokenRow]) -> Vectors:
    return category_names.name_vectors(mean_states(network, names), schema)


def _earlier_heads(folder: Path, task: Task) -> tuple[HeadWeights, Layers]:
    if is_saved_model(folder) and (earlier := read_metadata(folder)).task == task.name:
        with reporting_damage(folder):
            return read_head_weights(folder), layers_of(task.examples, earlier.schema)
    return {}, {}


def _first_name_maps(layers: Layers, earlier: HeadWeights, width: int) -> HeadWeights:
    maps: HeadWeights = {}
    for layer, rows in layers.items():
        keys = f"{layer}.{NAME_MAP}", f"{layer}.{SHARED_ROWS}"
        maps |= {
            key: earlier.get(key, new) for key, new in zip(keys, category_names.new_name_map(rows, width), strict=True)
        }
    return maps
