"""What the fast path needs to know about a family of encoders."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn


@dataclass(frozen=True, kw_only=True)
class Layer:
    """The modules of one transformer layer, which normalises after attention and after its feed-forward part."""

    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    attention_output: nn.Linear
    drops_attention_output: bool
    attention_norm: nn.Module
    feed_forward_in: nn.Linear
    activation: Callable[[Tensor], Tensor]
    feed_forward_out: nn.Linear
    output_norm: nn.Module


class FastFamily(ABC):
    model_types: tuple[str, ...]  # as transformers names them

    def supports(self, config: Any) -> bool:
        has_absolute_positions = getattr(config, "position_embedding_type", None) in (None, "absolute")
        is_decoder = getattr(config, "is_decoder", False)
        return config.model_type in self.model_types and has_absolute_positions and not is_decoder

    @abstractmethod
    def embed(self, encoder: Any, ids: Tensor, positions: Tensor, segment_types: Tensor | None) -> Tensor:
        """The first layer's input for each token, before dropout."""

    @abstractmethod
    def layers(self, encoder: Any) -> list[Layer]:
        """The encoder's layers, in order."""
