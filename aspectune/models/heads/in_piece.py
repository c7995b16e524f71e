"""Tags for characters, of which several may lie in one piece of the tokenizer, and so share one state."""

import torch
from torch import Tensor, nn

from aspectune.models.tokens import PLACES
from aspectune.tasks import bio

_SELDOM = 4.0  # by how much a span's beginning starts out less likely inside a piece than its going on


class InPiece(nn.Linear):
    """A piece's first character takes the piece's logits. The others go on from it, unless they learn not to.

    For that, each place in a piece adds three logits: for outside, for any begin tag, and for any inside tag.
    """

    def __init__(self, width: int) -> None:
        super().__init__(width, (PLACES - 1) * len(bio.KINDS))
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def at_places(self, states: Tensor, logits: Tensor, places: Tensor) -> Tensor:
        """The logits of characters, from their pieces' states and logits."""
        chosen = (places - 1).clamp(min=0)[:, None, None].expand(-1, 1, len(bio.KINDS))
        later = _going_on(logits, self._added(states).gather(1, chosen)[:, 0])
        return torch.where(places[:, None] == 0, logits, later)

    def at_all_places(self, states: Tensor, logits: Tensor) -> Tensor:
        """For an ONNX graph, which does not know the characters: an axis of places before the tags."""
        first = logits.unsqueeze(-2)
        return torch.cat([first, _going_on(first, self._added(states))], -2)

    def _added(self, states: Tensor) -> Tensor:
        added: Tensor = self(states).unflatten(-1, (PLACES - 1, len(bio.KINDS)))
        return added


def _going_on(logits: Tensor, added: Tensor) -> Tensor:
    outside, in_span = logits[..., :1], torch.maximum(logits[..., 1::2], logits[..., 2::2])
    begin, inside = in_span - _SELDOM + added[..., 1:2], in_span + added[..., 2:]
    return torch.cat([outside + added[..., :1], torch.stack([begin, inside], -1).flatten(-2)], -1)
