"""An encoder with a head."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from aspectune.models.batching import fill, longest_first
from aspectune.models.heads import make_head
from aspectune.models.params import Params
from aspectune.models.tokens import Row
from aspectune.tasks.base import Kind, Output

_INFERENCE_TOKENS = 2048


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class Network(nn.Module):
    def __init__(self, encoder: Any, kind: Kind, classes: int, params: Params) -> None:
        super().__init__()
        self.encoder = encoder
        self.pooling = params.pooling
        self.dropout = nn.Dropout()
        self.head = make_head(kind, params.crf, encoder.config.hidden_size, classes)
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = params.dropout

    def forward(self, rows: Sequence[Row]) -> Tensor:
        """Logits: a line per example, or per word of all examples in turn."""
        device = self.head.linear.weight.device
        padding = self.encoder.config.pad_token_id or 0
        ids = pad_sequence([torch.from_numpy(row.ids) for row in rows], True, padding).to(device, torch.long)
        lengths = torch.tensor([len(row) for row in rows], device=device)
        mask = torch.arange(ids.shape[1], device=device) < lengths[:, None]
        states = self.encoder(input_ids=ids, attention_mask=mask.long()).last_hidden_state
        if self.head.per_word:
            words = np.concatenate([row.words + i * ids.shape[1] for i, row in enumerate(rows)])
            features = states.flatten(0, 1)[torch.from_numpy(words).to(device)]
        elif self.pooling == "mean":
            features = (states * mask[..., None]).sum(1) / lengths[:, None]
        else:
            features = states[:, 0]
        logits: Tensor = self.head(self.dropout(features))
        return logits

    @torch.no_grad()
    def infer(self, rows: Sequence[Row]) -> list[Output]:
        """Outputs in the order of `rows`, computed in order of length and always in full precision."""
        self.eval()
        order = longest_first([len(row) for row in rows])
        outputs: dict[int, Output] = {}
        for group in fill([len(rows[index]) for index in order], _INFERENCE_TOKENS):
            batch = [rows[index] for index in order[group]]
            found = self.head.outputs(self(batch), [len(row.words) for row in batch])
            outputs.update(zip(order[group], found, strict=True))
        return [outputs[index] for index in range(len(rows))]
