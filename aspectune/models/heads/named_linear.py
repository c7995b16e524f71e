"""A head's layer while it trains with the categories' names. `models/category_names.py` has the idea."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from aspectune.models.category_names import NAME_MAP, SHARED_ROWS

# Adam moves every number by about its rate. At that pace a matrix learns the names by heart, and fails on new ones.
_PACE_OF_MATRICES, _PACE_OF_GAINS = 0.1, 10.0


class NamedLinear(nn.Module):
    category_rows: Tensor
    vectors: Tensor
    first_matrices: Tensor
    has_own_part: Tensor

    def __init__(
        self,
        plain: nn.Linear,
        category_rows: Tensor,
        vectors: Tensor,
        name_map: tuple[Tensor, Tensor],
        *,
        only_names: bool,
    ) -> None:
        """It begins with the weights of `plain`, unless the categories are to have no part of their own.

        Args:
            category_rows: The indices of the rows of `plain`, by category and role.
            name_map: A matrix and a shared row for each role.
        """
        super().__init__()
        matrices, shared_rows = name_map
        self.weight, self.bias = plain.weight, plain.bias
        self.matrix_changes = nn.Parameter(torch.zeros_like(matrices))
        self.gain_changes = nn.Parameter(matrices.new_zeros(len(matrices)))  # of the vector itself
        self.shared_rows = nn.Parameter(shared_rows.flatten().clone())  # flat, so that it has no weight decay
        self.register_buffer("vectors", vectors.clone())
        self.register_buffer("category_rows", category_rows.flatten(), persistent=False)
        self.register_buffer("first_matrices", matrices, persistent=False)
        self.register_buffer("has_own_part", torch.ones_like(plain.bias)[:, None], persistent=False)
        with torch.no_grad():
            self.weight[self.category_rows] -= self._from_names()
            self.has_own_part[self.category_rows] = float(not only_names)

    def forward(self, features: Tensor) -> Tensor:
        return functional.linear(features, self._whole_weight(), self.bias)

    def _whole_weight(self) -> Tensor:
        return (self.weight * self.has_own_part).index_add(0, self.category_rows, self._from_names())

    def _from_names(self) -> Tensor:
        """A line for each of the `category_rows`."""
        vectors, width = self.vectors, self.vectors.shape[1]
        rows = functional.linear(vectors, self.first_matrices.view(-1, width), self.shared_rows)
        rows = rows + functional.linear(_PACE_OF_MATRICES * vectors, self.matrix_changes.view(-1, width))
        of_gains = _PACE_OF_GAINS * self.gain_changes[:, None] * vectors[:, None]
        return (rows.view_as(of_gains) + of_gains).flatten(0, 1)

    @torch.no_grad()
    def stored_weights(self) -> dict[str, Tensor]:
        """Those of a plain layer that gives the same, and the name map."""
        matrices = self.first_matrices + _PACE_OF_MATRICES * self.matrix_changes
        matrices.diagonal(dim1=1, dim2=2).add_(_PACE_OF_GAINS * self.gain_changes[:, None])
        shared_rows = self.shared_rows.view(len(matrices), -1)
        return {"weight": self._whole_weight(), "bias": self.bias, NAME_MAP: matrices, SHARED_ROWS: shared_rows}
