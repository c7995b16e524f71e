"""The layer of BERT and its kin, which normalises after attention and after its feed-forward part."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor, nn

from aspectune.models.fast.attention import ScoreBias
from aspectune.models.fast.base import LayerCall
from aspectune.models.fast.linear import linear


@dataclass(frozen=True, kw_only=True)
class PostNormLayer:
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    attention_output: nn.Linear
    attention_norm: nn.Module
    feed_forward_in: nn.Linear
    activation: Callable[[Tensor], Tensor]
    feed_forward_out: nn.Linear
    output_norm: nn.Module
    drops_attention_output: bool = True
    score_scale: float | None = None  # by default one over the root of a head's width
    score_bias: ScoreBias | None = None

    def __call__(self, states: Tensor, call: LayerCall) -> Tensor:
        projected = linear(states, self.query, self.key, self.value)
        attended = call.attention(projected, dropout_site=call.first_site, scale=self.score_scale, bias=self.score_bias)
        attended = linear(call.keep(attended), self.attention_output)
        if self.drops_attention_output:
            attended = call.drop(attended, site=1)
        states = self.attention_norm(call.keep(states) + attended)
        update = linear(self.activation(linear(states, self.feed_forward_in)), self.feed_forward_out)
        result: Tensor = self.output_norm(states + call.drop(update, site=2))
        return result
