"""Making a category's weights from its name or description.

The encoder reads the name, which gives a vector. Each layer that has rows for categories also has a *name map*: for
each role a matrix and a shared row, which turn that vector into a row of weights. A category's row is this plus a part
of its own, and a saved model holds the sum. So a model runs without the names, and needs them only for a new category.
"""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aspectune.models.head_rows import HeadWeights, Layers, carry_over, category_rows
from aspectune.models.tokens import TokenRow, tokenize
from aspectune.tasks.phrases import phrase_for
from aspectune.tasks.values import Example, HeadRow, LabelSchema

Vectors = NDArray[np.float32]

NAME_MAP, SHARED_ROWS = "name_map", "shared_rows"  # keys within a layer
_MOST_TOKENS = 64
_FEWEST_ASSUMED = 10  # categories; texts also speak of those that are not asked about
_TINY = 1e-6


def name_rows(tokenizer: Any, schema: LabelSchema, max_length: int) -> list[TokenRow]:
    """What the encoder reads: each category's name, and last an empty text."""
    names = [*(phrase_for(category, schema) for category in schema.categories), ""]
    examples = tokenize(tokenizer, list(map(Example, names)), min(max_length, _MOST_TOKENS), may_cut=True)
    return [rows[0] for rows in examples]


def name_vectors(mean_states: Vectors, schema: LabelSchema) -> Vectors:
    """For each category, what sets its name apart from the others of its domain, from the states of `name_rows`.

    The empty text counts among those others, so that a lone category has a direction too.
    """
    units = _normalised(mean_states)
    vectors = units[:-1].copy()
    domains = np.array(schema.domains or [""] * len(schema.categories))
    for domain in set(domains):
        members = np.flatnonzero(domains == domain)
        vectors[members] -= units[[*members, -1]].mean(0)
    return _normalised(vectors)


def _normalised(vectors: Vectors) -> Vectors:
    units: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=_TINY)
    return units


def is_of_name_map(key: str) -> bool:
    return key.endswith((NAME_MAP, SHARED_ROWS))


def new_name_map(rows: Sequence[HeadRow], width: int) -> tuple[Vectors, Vectors]:
    """A layer's matrices and shared rows before training: a category is present where a text resembles its name."""
    roles = [rows[index].role for index in category_rows(rows)[0]]
    matrices = np.stack([np.eye(width, dtype=np.float32) * (role != "implicit") for role in roles])
    return matrices, np.zeros((len(roles), width), np.float32)


def fill_from_names(weights: HeadWeights, layers: Layers, maps: HeadWeights, vectors: Vectors) -> None:
    """Set the weights of every category to what the `maps` make of its vector."""
    for layer, rows in layers.items():
        if f"{layer}.{NAME_MAP}" in maps:
            from_names = np.einsum("ci,roi->cro", vectors, maps[f"{layer}.{NAME_MAP}"], optimize=True)
            weights[f"{layer}.weight"][category_rows(rows)] = from_names + maps[f"{layer}.{SHARED_ROWS}"]


def assume_equally_common(weights: HeadWeights, layers: Layers, categories: Collection[str], count: int) -> None:
    """Set the biases of categories whose frequency is not known, as if each text were about one of `count`."""
    for layer, rows in layers.items():
        if layer.endswith(".linear"):  # which has the biases
            present = [index for index, row in enumerate(rows) if row.role == "present" and row.label in categories]
            weights[f"{layer}.bias"][present] = -math.log(max(count, _FEWEST_ASSUMED))


def weights_for_categories(
    stored: HeadWeights, stored_layers: Layers, layers: Layers, schema: LabelSchema, vectors: Vectors
) -> HeadWeights:
    """A model's heads for the categories of `schema`. Those that it lacks are made from their `vectors`."""
    weights = {key: weight.copy() for key, weight in stored.items() if not is_of_name_map(key)}
    for layer, rows in layers.items():
        weights[f"{layer}.weight"] = np.zeros((len(rows), vectors.shape[1]), np.float32)
        weights[f"{layer}.bias"] = np.zeros(len(rows), np.float32)
    fill_from_names(weights, layers, stored, vectors)
    assume_equally_common(weights, layers, schema.categories, len(schema.categories))
    carry_over(stored, stored_layers, weights, layers)
    return weights
