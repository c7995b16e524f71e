"""An encoder with a head."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from aspectune.models import families, noise, packed
from aspectune.models.batching import fill, longest_first, similar
from aspectune.models.heads import make_head
from aspectune.models.params import Params
from aspectune.models.tokens import Row
from aspectune.tasks.base import Kind, Output

_INFERENCE_TOKENS = {"cpu": 1024, "cuda": 16384}
_DECODED_TOGETHER = 8  # passes
_DECODED_LOGITS = 2**21  # and no more than these at once, however wide the head
_HEAD_SITE = -1


def is_out_of_memory(error: BaseException) -> bool:
    """The CPU's allocators raise plain RuntimeErrors."""
    phrases = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc", "alloc_failed")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(p in str(error).lower() for p in phrases)


class Network(nn.Module):
    def __init__(self, encoder: Any, kind: Kind, classes: int, params: Params) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = make_head(kind, params.crf, encoder.config.hidden_size, classes)
        self.pooling = params.pooling
        self.summary_token = families.summary_token(encoder.config)
        self.dropout = params.dropout
        self.packs = packed.can_pack(encoder.config)
        self.checkpointing = False
        torch.backends.cuda.enable_cudnn_sdp(False)  # it builds a plan for each shape, and ours keep changing
        families.set_dropout(encoder, params.dropout)

    @property
    def device(self) -> torch.device:
        return self.head.linear.weight.device

    def enable_checkpointing(self) -> None:
        """Keep only each layer's input, and compute the rest again in the backward pass."""
        self.checkpointing = True
        if not self.packs:
            self.encoder.activation_checkpointing_enable({"use_reentrant": False})

    def forward(self, rows: Sequence[Row], keys: Sequence[int] | None = None) -> Tensor:
        """Logits: a line per example, or per word of all examples in turn. `keys` pick each example's dropout."""
        lengths = [len(row) for row in rows]
        starts = np.cumsum([0, *lengths[:-1]])
        rate = self.dropout if self.training else 0.0
        ids, positions, example_keys = (
            self._tensor(np.concatenate([row.ids for row in rows])),
            self._tensor(np.arange(sum(lengths)) - np.repeat(starts, lengths)),
            self._tensor(np.repeat(np.zeros(len(rows)) if keys is None else keys, lengths)),
        )
        types = None
        if getattr(self.encoder.config, "type_vocab_size", 0) > 1 and any(row.second for row in rows):
            types = (positions >= self._tensor(np.repeat([len(row) - row.second for row in rows], lengths))).long()
        token_keys = noise.token_keys(example_keys, positions)
        words = [row.words + start for row, start in zip(rows, starts, strict=True)]
        summaries = starts + np.array(lengths) - 1 if self.summary_token == "last" else starts
        heads = self._tensor(np.concatenate(words) if self.head.per_word else summaries)
        averages = self.pooling == "mean" and not self.head.per_word
        wanted = None if averages else heads
        if self.packs:
            states = packed.encode(
                self.encoder, ids, types, positions, lengths, token_keys, wanted, rate, self.checkpointing
            )
        else:
            states = self._encode_padded(ids, types, lengths)
            states = states if wanted is None else states[wanted]
        if averages:
            states = torch.stack([part.mean(0) for part in states.split(lengths)])
        logits: Tensor = self.head(noise.dropout(states, token_keys[heads], _HEAD_SITE, rate))
        return logits

    def _tensor(self, values: Any) -> Tensor:
        return torch.from_numpy(values).to(self.device, torch.long)

    def _encode_padded(self, ids: Tensor, types: Tensor | None, lengths: list[int]) -> Tensor:
        """The plain path, for any architecture: its own forward pass, on groups of similar length."""
        examples, states = ids.split(lengths), []
        for group in similar(lengths):
            batch = pad_sequence(list(examples[group]), True, self.encoder.config.pad_token_id or 0)
            real = self._tensor(np.arange(batch.shape[1]) < np.array(lengths[group])[:, None])
            inputs = {"input_ids": batch, "attention_mask": real}
            if types is not None:
                inputs["token_type_ids"] = pad_sequence(list(types.split(lengths)[group]), True)
            states.append(self.encoder(**inputs).last_hidden_state[real.bool()])
        return torch.cat(states)

    @torch.no_grad()
    def infer(self, examples: Sequence[Sequence[Row]]) -> list[Output]:
        """An output for each example's rows, always in full precision. A text's windows are decoded as one."""
        self.eval()
        sizes = [sum(map(len, rows)) for rows in examples]
        order, most = longest_first(sizes), _DECODED_TOGETHER * _INFERENCE_TOKENS[self.device.type]
        if self.head.per_word:
            most = min(most, _DECODED_LOGITS // self.head.linear.out_features)
        outputs: dict[int, Output] = {}
        for block in fill([sizes[index] for index in order], lambda part: sum(part) <= most):
            chosen = [examples[index] for index in order[block]]
            logits = self._logits([row for rows in chosen for row in rows])
            found = self.head.outputs(logits, [sum(map(self._lines, rows)) for rows in chosen])
            outputs.update(zip(order[block], found, strict=True))
        return [outputs[index] for index in range(len(examples))]

    def _lines(self, row: Row) -> int:
        return len(row.words) if self.head.per_word else 1

    def _logits(self, rows: Sequence[Row]) -> Tensor:
        """In the order of `rows`, but computed in order of length."""
        order, most = longest_first([len(row) for row in rows]), _INFERENCE_TOKENS[self.device.type]
        logits = [torch.zeros(0, self.head.linear.out_features, device=self.device)] * (len(rows) or 1)
        for group in fill([len(rows[index]) for index in order], lambda lengths: sum(lengths) <= most):
            chosen = [rows[index] for index in order[group]]
            found = self._forward_or_halve(chosen).split([self._lines(row) for row in chosen])
            for index, lines in zip(order[group], found, strict=True):
                logits[index] = lines
        return torch.cat(logits)

    def _forward_or_halve(self, rows: Sequence[Row]) -> Tensor:
        try:
            logits: Tensor = self(rows)
            return logits
        except (RuntimeError, MemoryError) as error:
            if len(rows) == 1 or not is_out_of_memory(error):
                raise
        middle = len(rows) // 2
        return torch.cat([self._forward_or_halve(rows[:middle]), self._forward_or_halve(rows[middle:])])
