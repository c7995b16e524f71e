"""One optimiser step, however many micro-batches it takes."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from aspectune.errors import SweepError
from aspectune.models import noise
from aspectune.models.batching import longest_first
from aspectune.models.heads import Targets
from aspectune.models.network import Network, is_out_of_memory
from aspectune.models.params import Params
from aspectune.models.tokens import Row
from aspectune.spaces.memory import Layout
from aspectune.trainables.device import autocast
from aspectune.trainables.vocabulary import SeenRows

_MAX_GRADIENT_NORM = 1.0
_SCALER_STATE = ("scale", "_growth_tracker")


def rate_factor(step: int, steps: int, warmup: float) -> float:
    """Linear warm-up, then linear decay to zero. `step` counts from 0."""
    rising = int(warmup * steps)
    return (step + 1) / (rising + 1) if step < rising else (steps - step) / (steps - rising)


class Stepper:
    def __init__(self, network: Network, params: Params, train: Sequence[Row], layout: Layout, precision: str) -> None:
        self.network, self.params, self.layout, self.precision = network, params, layout, precision
        self._table = network.encoder.get_input_embeddings()
        self._seen = SeenRows(self._table, train) if network.packs else None
        if self._seen:
            network.encoder.set_input_embeddings(self._seen)
        head_rate = params.head_learning_rate or params.learning_rate
        groups = [
            {
                "params": [p for p in part.parameters() if (p.ndim > 1) == decays],
                "peak_rate": rate,
                "weight_decay": params.weight_decay if decays else 0.0,
            }
            for part, rate in ((network.encoder, params.learning_rate), (network.head, head_rate))
            for decays in (True, False)  # biases and norms do not decay
        ]
        self.parameters = list(network.parameters())
        self.optimizer = torch.optim.AdamW(groups, fused=True)
        self.scaler = torch.amp.GradScaler(network.device.type, enabled=precision == "fp16")
        self._in_pass: Sequence[int] = ()
        network.train()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Within this block the network is whole, and can be evaluated and saved."""
        if self._seen:
            self._seen.write_back(self._table)
            self.network.encoder.set_input_embeddings(self._table)
        yield
        if self._seen:
            self.network.encoder.set_input_embeddings(self._seen)
        self.network.train()

    def state(self) -> dict[str, torch.Tensor]:
        """The optimiser's moments and the loss scale, by name."""
        scaling = self.scaler.state_dict()  # empty unless the precision is fp16
        state = {name: torch.tensor(scaling[name]) for name in _SCALER_STATE if name in scaling}
        for index, parameter in enumerate(self.parameters):
            state |= {f"{index}.{key}": value for key, value in self.optimizer.state.get(parameter, {}).items()}
        return state

    def restore(self, name: str, value: torch.Tensor) -> None:
        """Take one entry of `state` back."""
        if name in _SCALER_STATE:
            self.scaler.load_state_dict({**self.scaler.state_dict(), name: value.item()})
        else:
            index, _, key = name.partition(".")
            self.optimizer.state[self.parameters[int(index)]][key] = value.to(self.network.device, copy=True)

    def step(self, rows: Sequence[Row], targets: Targets, factor: float, seed: Sequence[int]) -> float:
        """Learn from one batch at `factor` times the peak rates, and return its mean loss."""
        while (loss := self._try(rows, targets, seed)) is None:
            self._shrink()
        if not math.isfinite(loss):
            raise SweepError(f"training diverged: the loss is {loss}. Lower the learning rate.")
        self.scaler.unscale_(self.optimizer)
        gradients = [p.grad for p in self.parameters if p.grad is not None]
        norm = torch.nn.utils.get_total_norm(gradients)
        is_skipped = self.scaler.is_enabled() and not math.isfinite(norm)  # the scaler drops a step that overflowed
        if norm > _MAX_GRADIENT_NORM:
            torch.nn.utils.clip_grads_with_norm_(self.parameters, _MAX_GRADIENT_NORM, norm)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_rate"] * factor
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        if self._seen and not is_skipped:
            self._seen.decay *= 1 - self.params.learning_rate * factor * self.params.weight_decay
        return loss

    def _try(self, rows: Sequence[Row], targets: Targets, seed: Sequence[int]) -> float | None:
        """None when memory ran out. Returning lets go of the traceback, and of the tensors that it holds."""
        try:
            return self.accumulate(rows, targets, seed)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            return None

    def _shrink(self) -> None:
        self.optimizer.zero_grad()
        torch.cuda.empty_cache()
        smaller = self.layout.after_failure(self._in_pass)
        if smaller is None:
            remedy = "even with" if self.layout.footprint.can_checkpoint else "and this encoder has no"
            raise SweepError(
                f"out of memory on one text of {self._in_pass[0]} tokens, {remedy} checkpointing. "
                "Free the memory that other programs hold, or lower max_length."
            )
        self.layout = smaller

    def accumulate(self, rows: Sequence[Row], targets: Targets, seed: Sequence[int]) -> float:
        """Add the gradient of the batch's mean loss to the network's."""
        network = self.network
        if self.layout.footprint.checkpointing and not network.checkpointing:
            network.enable_checkpointing()
        random = np.random.default_rng(seed)
        keys = random.integers(noise.POOL, size=len(rows))
        if not network.packs or network.device.type != "cpu":  # these draw torch's own dropout masks
            torch.manual_seed(int(random.integers(2**62)))
        order = longest_first([len(row) for row in rows])
        lengths = self._in_pass = [len(rows[index]) for index in order]
        weight = network.head.weight(targets) or 1.0
        total = 0.0
        for group in self.layout.passes(lengths):
            self._in_pass, chosen = lengths[group], order[group]
            with autocast(network.device, self.precision):
                logits = network([rows[index] for index in chosen], keys[chosen].tolist())
            loss = network.head.loss(logits, [targets[index] for index in chosen]) / weight
            torch.autograd.backward(self.scaler.scale(loss))
            total += loss.item()
        return total
