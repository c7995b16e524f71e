"""An encoder that feeds one or more heads."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from aspectune.models import families
from aspectune.models.dropout import keyed_dropout
from aspectune.models.fast import fast_family
from aspectune.models.fast.packed import encode_packed
from aspectune.models.heads import Head
from aspectune.models.padded import encode_padded
from aspectune.models.pooling import pool, read_tokens
from aspectune.models.token_batch import TokenBatch
from aspectune.models.tokens import TokenRow
from aspectune.models.torch_settings import without_cudnn_attention


class Network(nn.Module):
    def __init__(self, encoder: Any, heads: Mapping[str, Head], dropout: float) -> None:
        """`encoder` is a model of transformers. `heads` is by name, with the main head first."""
        super().__init__()
        self.encoder = encoder
        self.heads, self.named_heads = tuple(heads.values()), dict(heads)
        for name, head in heads.items():
            self.add_module(name, head)
        self.dropout = dropout
        self.fast_family = fast_family(encoder.config)  # None on the plain path
        self.checkpointing = False
        families.set_dropout(encoder, dropout)

    @property
    def device(self) -> torch.device:
        return self.heads[0].linear.weight.device

    @property
    def has_segment_types(self) -> bool:
        return getattr(self.encoder.config, "type_vocab_size", 0) > 1

    def enable_checkpointing(self) -> None:
        """Keep only each layer's input, and compute the rest again in the backward pass."""
        self.checkpointing = True
        if not self.fast_family:
            self.encoder.activation_checkpointing_enable({"use_reentrant": False})

    @without_cudnn_attention()
    def forward(self, rows: Sequence[TokenRow], row_keys: Sequence[int] | None = None) -> list[Tensor]:
        """Each head's logits: a line per row, or per word of all rows in turn. `row_keys` pick the dropout masks."""
        batch = TokenBatch.of(rows, row_keys, device=self.device, has_types=self.has_segment_types)
        rate = self.dropout if self.training else 0.0
        tokens_by_head = [read_tokens(batch, head.pooling) for head in self.heads]

        if len(self.heads) == 1 and self.heads[0].pooling != "mean":
            features = [self._encode(batch, rate, only=tokens_by_head[0])]
        else:
            states = self._encode(batch, rate, only=None)
            features = [
                pool(states, batch, head.pooling, tokens)
                for head, tokens in zip(self.heads, tokens_by_head, strict=True)
            ]
        logits = []
        with torch.autocast(self.device.type, enabled=False):  # heads are small, and sum over many tokens
            for number, (head, tokens) in enumerate(zip(self.heads, tokens_by_head, strict=True)):
                dropped = keyed_dropout(
                    features[number].float(), batch.dropout_keys[tokens], site=-1 - number, rate=rate
                )
                logits.append(head(dropped, batch))
        return logits

    @without_cudnn_attention()
    def mean_states(self, rows: Sequence[TokenRow]) -> Tensor:
        """The mean of each row's states, without dropout."""
        batch = TokenBatch.of(rows, None, device=self.device, has_types=self.has_segment_types)
        return batch.mean_by_row(self._encode(batch, 0.0, only=None).float())

    def _encode(self, batch: TokenBatch, rate: float, only: Tensor | None) -> Tensor:
        """The last layer's states of the tokens with the indices `only`, or of all."""
        if self.fast_family:
            return encode_packed(
                self.encoder, self.fast_family, batch, only=only, dropout=rate, checkpointing=self.checkpointing
            )
        states = encode_padded(self.encoder, batch)
        return states if only is None else states.index_select(0, only)
