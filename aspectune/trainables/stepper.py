"""One optimiser step, however many micro-batches it takes."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from aspectune.errors import SweepError
from aspectune.models import dropout
from aspectune.models.batching import longest_first
from aspectune.models.config import Config
from aspectune.models.heads import Targets
from aspectune.models.infer import is_out_of_memory
from aspectune.models.network import Network
from aspectune.models.tokens import TokenRow
from aspectune.models.torch_settings import without_cudnn_attention
from aspectune.planning.memory import MicroBatchPlan
from aspectune.trainables.device import autocast
from aspectune.trainables.vocabulary import SeenEmbedding

_MAX_GRADIENT_NORM = 1.0
_SCALER_STATE = ("scale", "_growth_tracker")


def rate_factor(step: int, steps: int, warmup: float) -> float:
    """The share of the peak learning rate: linear warm-up, then linear decay to zero. `step` counts from 0."""
    rising = int(warmup * steps)
    return (step + 1) / (rising + 1) if step < rising else (steps - step) / (steps - rising)


def targets_of_rows(targets_by_head: Sequence[Targets], rows: Collection[int]) -> list[Targets]:
    """Each head's targets for the rows with these indices."""
    return [[targets[row] for row in rows] for targets in targets_by_head]


class Stepper:
    def __init__(
        self, network: Network, config: Config, train_rows: Sequence[TokenRow], plan: MicroBatchPlan, precision: str
    ) -> None:
        self.network, self.config, self.plan, self.precision = network, config, plan, precision
        self._whole_embedding = network.encoder.get_input_embeddings()
        self._seen_embedding = SeenEmbedding(self._whole_embedding, train_rows) if network.fast_family else None
        if self._seen_embedding:
            network.encoder.set_input_embeddings(self._seen_embedding)
        self.parameters = list(network.parameters())
        self.optimizer = torch.optim.AdamW(_parameter_groups(network, config), fused=True)
        self.scaler = torch.amp.GradScaler(network.device.type, enabled=precision == "fp16")
        self._lengths_in_pass: Sequence[int] = ()
        network.train()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Within this block the network is whole, and can be evaluated and saved."""
        if self._seen_embedding:
            self._seen_embedding.write_back(self._whole_embedding)
            self.network.encoder.set_input_embeddings(self._whole_embedding)
        yield
        if self._seen_embedding:
            self.network.encoder.set_input_embeddings(self._seen_embedding)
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

    def step(
        self, rows: Sequence[TokenRow], targets_by_head: Sequence[Targets], *, rate_factor: float, seed: Sequence[int]
    ) -> torch.Tensor:
        """Learn from one batch, and return its loss: the sum of each head's mean. It never waits for a GPU."""
        loss = self._accumulate_within_memory(rows, targets_by_head, seed)
        self.scaler.unscale_(self.optimizer)
        norm = torch.nn.utils.get_total_norm([weight.grad for weight in self.parameters if weight.grad is not None])
        # Fused AdamW divides the gradients by this as it reads them, which clips them without a pass of its own.
        self.optimizer.grad_scale = (norm / _MAX_GRADIENT_NORM).clamp(min=1)  # type: ignore[attr-defined]
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_rate"] * rate_factor
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        if self._seen_embedding:
            decay = self.config.learning_rate * rate_factor * self.config.weight_decay
            was_taken = norm.isfinite().double() if self.scaler.is_enabled() else 1.0  # not if it overflowed in fp16
            self._seen_embedding.decay *= 1 - decay * was_taken
        return loss

    @without_cudnn_attention()  # also where checkpointing repeats a layer in the backward pass
    def accumulate(
        self, rows: Sequence[TokenRow], targets_by_head: Sequence[Targets], seed: Sequence[int]
    ) -> torch.Tensor:
        """Add the gradient of the batch's loss to the network's, one micro-batch at a time."""
        network = self.network
        if self.plan.footprint.checkpointing and not network.checkpointing:
            network.enable_checkpointing()
        random = np.random.default_rng(seed)
        dropout_keys = random.integers(dropout.POOL, size=len(rows))
        if not network.fast_family or network.device.type != "cpu":  # these draw torch's own dropout masks
            torch.manual_seed(int(random.integers(2**62)))
        order = longest_first([len(row) for row in rows])
        lengths = self._lengths_in_pass = [len(rows[index]) for index in order]
        heads = list(zip(network.heads, targets_by_head, strict=True))
        divisors = [head.loss_divisor(targets) for head, targets in heads]
        total = torch.zeros((), device=network.device)
        for group in self.plan.micro_batches(lengths):
            self._lengths_in_pass, chosen = lengths[group], order[group]
            with autocast(network.device, self.precision):
                logits_by_head = network([rows[index] for index in chosen], dropout_keys[chosen].tolist())
            first, *others = (
                head.loss(logits, [targets[index] for index in chosen]) / divisor
                for (head, targets), logits, divisor in zip(heads, logits_by_head, divisors, strict=True)
            )
            loss = sum(others, start=first)
            torch.autograd.backward(self.scaler.scale(loss))
            total += loss.detach()
        return total

    def _accumulate_within_memory(
        self, rows: Sequence[TokenRow], targets_by_head: Sequence[Targets], seed: Sequence[int]
    ) -> torch.Tensor:
        while True:
            try:
                loss = self.accumulate(rows, targets_by_head, seed)
                if self.config.adversarial:
                    with self._embeddings_moved_uphill():
                        self.accumulate(rows, targets_by_head, [*seed, 1])
                return loss
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            self._shrink_passes()  # only here has the traceback let go of the failed pass's tensors

    @contextmanager
    def _embeddings_moved_uphill(self) -> Iterator[None]:
        """Within this block the word embeddings lie where their gradient says that the loss is higher (FGM)."""
        table = self.network.encoder.get_input_embeddings().weight
        before = table.data.clone()
        table.data.add_((table.grad * (self.config.adversarial / table.grad.norm())).nan_to_num_(0, 0, 0))
        try:
            yield
        finally:
            table.data.copy_(before)

    def _shrink_passes(self) -> None:
        self.optimizer.zero_grad()
        torch.cuda.empty_cache()
        smaller = self.plan.after_failure(self._lengths_in_pass)
        if smaller is None:
            remedy = "even with" if self.plan.footprint.can_checkpoint else "and this encoder has no"
            raise SweepError(
                f"out of memory on one text of {self._lengths_in_pass[0]} tokens, {remedy} checkpointing. "
                "Free the memory that other programs hold, or lower max_length."
            )
        self.plan = smaller


def _parameter_groups(network: Network, config: Config) -> list[dict[str, Any]]:
    head_rate = config.head_learning_rate or config.learning_rate
    groups = []
    for module, rate in ((network.encoder, config.learning_rate), *((head, head_rate) for head in network.heads)):
        matrices = [weight for weight in module.parameters() if weight.ndim > 1]
        biases_and_norms = [weight for weight in module.parameters() if weight.ndim <= 1]
        groups.append({"params": matrices, "peak_rate": rate, "weight_decay": config.weight_decay})
        groups.append({"params": biases_and_norms, "peak_rate": rate, "weight_decay": 0.0})
    return groups
