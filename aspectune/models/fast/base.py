"""What the fast path needs to know about a family of encoders."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

from torch import Tensor

from aspectune.models.dropout import keyed_dropout
from aspectune.models.fast.attention import PackedAttention

DROPOUT_SITES_PER_LAYER = 3


@dataclass(frozen=True, kw_only=True)
class PackedTokens:
    """The tokens of one pass, end to end. Each tensor has an entry per token."""

    ids: Tensor
    positions: Tensor
    segment_types: Tensor | None
    longest_row: int


@dataclass(frozen=True, kw_only=True)
class LayerCall:
    """What one layer gets beside the states."""

    attention: PackedAttention
    dropout_rate: float
    dropout_keys: Tensor  # one for each token
    first_site: int  # of this layer's dropouts; attention has this one
    kept: Tensor | None  # the tokens whose states are wanted, if not all: no layer follows that would read the others

    def keep(self, values: Tensor) -> Tensor:
        """The values of the tokens that are wanted."""
        return values if self.kept is None else values.index_select(0, self.kept)

    def drop(self, kept_values: Tensor, site: int) -> Tensor:
        """Dropout, where `site` numbers the place within this layer, from 1."""
        if not self.dropout_rate:
            return kept_values
        keys = self.keep(self.dropout_keys)
        return keyed_dropout(kept_values, keys, site=self.first_site + site, rate=self.dropout_rate)


class Layer(Protocol):
    def __call__(self, states: Tensor, call: LayerCall) -> Tensor:
        """The new states of the tokens that the call keeps."""


class FastFamily(ABC):
    model_types: tuple[str, ...]  # as transformers names them
    is_gated = False  # whether the feed-forward part has a gate
    extra_score_copies = 0  # for the memory model: tensors of the attention scores' size that its biases add to a layer

    def supports(self, config: Any) -> bool:
        has_absolute_positions = getattr(config, "position_embedding_type", None) in (None, "absolute")
        is_decoder = getattr(config, "is_decoder", False)
        return config.model_type in self.model_types and has_absolute_positions and not is_decoder

    @abstractmethod
    def embed(self, encoder: Any, tokens: PackedTokens) -> Tensor:
        """The first layer's input for each token, before dropout."""

    @abstractmethod
    def layers(self, encoder: Any, tokens: PackedTokens) -> list[Layer]:
        """The encoder's layers in order, ready for these tokens."""

    def after_embedding_dropout(self, encoder: Any, states: Tensor) -> Tensor:
        return states

    def after_layers(self, encoder: Any, states: Tensor) -> Tensor:
        return states
