"""The rows of a model's heads by their labels, so that another model with other labels can take them over."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aspectune.data.spelling import folded
from aspectune.tasks.base import ExampleBuilder
from aspectune.tasks.values import MAIN_HEAD, HeadRow, LabelSchema

HeadWeights = dict[str, NDArray[Any]]
"""The weights of all heads, each under a key such as `words.linear.weight`."""

Layers = dict[str, Sequence[HeadRow]]
"""The rows of each linear layer, under a key such as `words.linear`."""

_MAIN_LAYER = f"{MAIN_HEAD}.linear"
_IN_PIECE = (f"{MAIN_HEAD}.in_piece.weight", f"{MAIN_HEAD}.in_piece.bias")  # the same for all labels
_CRF_SCORES = tuple(f"{MAIN_HEAD}.crf.{name}" for name in ("start_transitions", "transitions", "end_transitions"))


def layers_of(examples: ExampleBuilder, schema: LabelSchema) -> Layers:
    layers: Layers = {}
    if len(names := examples.class_names(schema)) == examples.class_count(schema):  # a user's task may not name them
        layers[_MAIN_LAYER] = list(map(HeadRow, names))
    for head, spec in examples.auxiliary_heads(schema).items():
        layers |= {f"{head}.{layer}": rows for layer, rows in spec.layers.items()}
    return layers


def carry_over(source: HeadWeights, source_layers: Layers, target: HeadWeights, target_layers: Layers) -> None:
    """Copy into `target` each row that `source` has too."""
    target |= {key: source[key] for key in _IN_PIECE if key in source and key in target}
    for layer in target_layers.keys() & source_layers.keys():
        in_source, in_target = _shared_rows(source_layers[layer], target_layers[layer])
        for key in (f"{layer}.weight", f"{layer}.bias"):
            target[key][in_target] = source[key][in_source]
        for key in _CRF_SCORES if layer == _MAIN_LAYER else ():
            if key in source and key in target:
                axes = target[key].ndim
                target[key][np.ix_(*[in_target] * axes)] = source[key][np.ix_(*[in_source] * axes)]


def _shared_rows(source: Sequence[HeadRow], target: Sequence[HeadRow]) -> tuple[list[int], list[int]]:
    """The indices of the rows that both have, in each of them. Letter case does not count."""
    in_source = {(folded(row.label), row.role): index for index, row in enumerate(source)}
    found = {index: in_source.get((folded(row.label), row.role)) for index, row in enumerate(target)}
    shared = {index: source_index for index, source_index in found.items() if source_index is not None}
    return list(shared.values()), list(shared)


def category_rows(rows: Sequence[HeadRow]) -> NDArray[np.intp]:
    """The indices of a layer's rows for categories: a line for each category, and a column for each role."""
    by_category: dict[str, list[int]] = {}
    for index, row in enumerate(rows):
        if row.is_of_category:
            by_category.setdefault(row.label, []).append(index)
    return np.array(list(by_category.values()), np.intp)
