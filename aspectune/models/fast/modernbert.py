"""ModernBERT, and with it Ettin and mmBERT: rotary positions, local attention, and a gated feed-forward part."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from aspectune.models.fast.base import FastFamily, Layer, LayerCall, PackedTokens
from aspectune.models.fast.linear import compute_type, linear


class ModernBert(FastFamily):
    model_types = ("modernbert",)
    is_gated = True

    def supports(self, config: Any) -> bool:
        """Other kinds of rotation may depend on a batch's longest row. mmBERT names its positions `sans_pos`."""
        if config.model_type not in self.model_types or getattr(config, "is_causal", False):
            return False
        return all(config.rope_parameters[kind]["rope_type"] == "default" for kind in set(config.layer_types))

    def embed(self, encoder: Any, tokens: PackedTokens) -> Tensor:
        normalised: Tensor = encoder.embeddings.norm(encoder.embeddings.tok_embeddings(tokens.ids))
        return normalised

    def layers(self, encoder: Any, tokens: PackedTokens) -> list[Layer]:
        config = encoder.config
        rotations = {kind: _Rotation.of(encoder, tokens.positions, kind) for kind in sorted(set(config.layer_types))}
        return [
            _PreNormLayer(block, rotations[kind], reach=config.sliding_window if kind == "sliding_attention" else None)
            for block, kind in zip(encoder.layers, config.layer_types, strict=True)
        ]

    def after_layers(self, encoder: Any, states: Tensor) -> Tensor:
        normalised: Tensor = encoder.final_norm(states)
        return normalised


@dataclass(frozen=True)
class _Rotation:
    """Turns queries and keys by their position. It turns values by nothing, so the three need not be taken apart."""

    cosines: Tensor  # tokens x 3 x 1 x a head's width
    signed_sines: Tensor

    @classmethod
    def of(cls, encoder: Any, positions: Tensor, kind: str) -> "_Rotation":
        angles = positions[:, None] * getattr(encoder.rotary_emb, f"{kind}_inv_freq")
        angles = torch.stack([angles, angles, torch.zeros_like(angles)], 1)[:, :, None]
        cosines, sines, number_type = angles.cos(), angles.sin(), compute_type(positions.device)
        return cls(torch.cat([cosines, cosines], -1).to(number_type), torch.cat([-sines, sines], -1).to(number_type))

    def __call__(self, projected: Tensor) -> Tensor:
        width = self.cosines.shape[-1]
        by_head = projected.view(len(projected), 3, -1, width)
        return (by_head * self.cosines + by_head.roll(width // 2, -1) * self.signed_sines).flatten(1)


@dataclass(frozen=True)
class _PreNormLayer:
    block: Any
    rotation: _Rotation
    reach: int | None  # how far a token sees to each side

    def __call__(self, states: Tensor, call: LayerCall) -> Tensor:
        attention, feed_forward = self.block.attn, self.block.mlp
        projected = self.rotation(linear(self.block.attn_norm(states), attention.Wqkv))
        attended = call.attention(projected, dropout_site=call.first_site, reach=self.reach)
        attended = linear(call.keep(attended), attention.Wo)
        if isinstance(attention.out_drop, nn.Dropout):
            attended = call.drop(attended, site=1)
        states = call.keep(states) + attended
        signal, gate = linear(self.block.mlp_norm(states), feed_forward.Wi).chunk(2, -1)
        return states + linear(call.drop(feed_forward.act(signal) * gate, site=2), feed_forward.Wo)
