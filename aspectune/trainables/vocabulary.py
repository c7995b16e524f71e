"""Training only those rows of the word embedding that the training texts use."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from aspectune.models.tokens import TokenRow, seen_ids


class SeenEmbedding(nn.Module):
    """Stands in for the embedding during training, with the same result.

    The other rows never get a gradient, so all that AdamW would do to them is weight decay, which
    `write_back` makes up for. They are most of the table, and the table is half of a small encoder.
    """

    def __init__(self, table: nn.Embedding, rows: Sequence[TokenRow]) -> None:
        super().__init__()
        self.ids = torch.from_numpy(seen_ids(rows)).to(table.weight.device)
        self.weight = nn.Parameter(table.weight.detach()[self.ids])
        self.decay: Tensor | float = 1.0  # owed to the other rows

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(torch.searchsorted(self.ids, ids), self.weight)

    @torch.no_grad()
    def write_back(self, table: nn.Embedding) -> None:
        table.weight.mul_(self.decay)
        table.weight[self.ids] = self.weight
        self.decay = 1.0
