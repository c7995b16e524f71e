"""The training loop of one network. It serves every task, and never asks which one it is running."""

import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import torch

from aspectune.errors import SweepError
from aspectune.models.infer import infer
from aspectune.models.network import Network
from aspectune.models.windows import join_outputs
from aspectune.tasks.calibration import calibrate
from aspectune.tasks.sampling import EpochSampler
from aspectune.tasks.values import LabelSchema, Output
from aspectune.trainables import device
from aspectune.trainables.first_heads import read_names_again, set_first_heads, take_over_part
from aspectune.trainables.job import Epoch, Run, TrialUpdate
from aspectune.trainables.snapshots import Snapshots
from aspectune.trainables.stepper import Stepper, rate_factor, targets_of_rows
from aspectune.trainables.worker_cache import WorkerCache

_EVALUATION_COST = 0.4  # the time of evaluating a token, over that of training on one
_STEPS_BETWEEN_NAME_READINGS = 20


@dataclass(frozen=True)
class EpochEnd:
    """A network at the end of an epoch, whole and ready to be saved."""

    network: Network
    schema: LabelSchema  # with this epoch's threshold
    dev_outputs: list[Output]
    history: Sequence[Epoch]  # this epoch is the last
    is_last: bool  # of the run


@dataclass
class _Totals:
    """What the steps of one epoch add up to."""

    loss: torch.Tensor | float = 0.0  # summed over the examples
    examples: int = 0
    tokens: int = 0
    seconds: float = 0.0
    is_cut_short: bool = False


class TrainingLoop:
    """All randomness follows from the seed and the step's number.

    So a run that continues from a snapshot ends as it would have without the break.
    """

    def __init__(self, cache: WorkerCache, run: Run, snapshots: Snapshots | None, deadline: float) -> None:
        self._cache, self._run, self._snapshots, self._deadline = cache, run, snapshots, deadline
        config = run.config
        torch.set_num_threads(cache.job.resources.cpus)
        device.release_free_memory(cache.device)
        device.reset_peak_memory(cache.device)
        self._rows, self._targets_by_head = cache.train_rows(config), cache.targets(config)
        self._dev, self._names = cache.dev_examples(config), cache.name_rows(config)
        self._dev_tokens = sum(len(row) for rows in self._dev for row in rows)
        unrelated_target = cache.task.examples.unrelated_target
        self._sampler = EpochSampler(self._targets_by_head[0], unrelated_target, config.undersample, config.oversample)
        self._steps_per_epoch = math.ceil(len(self._sampler) / config.batch_size)
        self._stepper, self._history = self._start()

    def _start(self) -> tuple[Stepper, list[Epoch]]:
        """Make the network and its optimiser, from the newest snapshot if there is one."""
        cache, config = self._cache, self._run.config
        network = cache.new_network(self._run)
        plan = cache.micro_batch_plan(network, config)
        first_epoch = self._sampler.epoch([self._run.seed, 1])
        for head, targets in zip(network.heads, targets_of_rows(self._targets_by_head, first_epoch), strict=True):
            head.adapt_to_frequencies(targets, set_bias=config.label_prior, weigh_classes=config.class_weights)
        encoder_folder = cache.job.encoders[config.model].folder
        if cache.part_label:
            take_over_part(network, cache.part_label, encoder_folder, cache.job.data.task_name)
        else:
            with device.autocast(cache.device, cache.precision(config.model)):
                set_first_heads(network, cache.task, cache.schema, encoder_folder, self._names)
        with self._snapshots.newest() if self._snapshots else nullcontext() as snapshot:
            if snapshot:
                snapshot.restore_weights(network)
            stepper = Stepper(network, config, [*self._rows, *self._names], plan, cache.precision(config.model))
            if snapshot:
                snapshot.restore_optimizer(stepper)
        return stepper, snapshot.history if snapshot else []

    def updates(self, on_epoch_end: Callable[[EpochEnd], None]) -> Iterator[TrialUpdate]:
        """Train, with an update after every step and every epoch. A snapshot's epochs are reported again first."""
        cache, config, history = self._cache, self._run.config, self._history
        for epoch in history:
            yield TrialUpdate(epoch.number / config.epochs, epoch, replayed=True)
        longest_batch = sorted(map(len, self._rows), reverse=True)[: config.batch_size]
        with device.within_memory(cache.device, cache.memory_limit, self._stepper.plan, longest_batch):
            for number in range(len(history) + 1, config.epochs + 1):
                totals = yield from self._train_epoch(number)
                is_last = totals.is_cut_short or number == config.epochs
                with self._stepper.paused():
                    on_epoch_end(self._evaluate(number, totals, is_last))
                    if not is_last:
                        self._save_snapshot()
                yield TrialUpdate(number / config.epochs, history[-1], done=is_last, cut_short=totals.is_cut_short)
                if is_last:
                    return

    def _train_epoch(self, number: int) -> Generator[TrialUpdate, None, _Totals]:
        """Take an epoch's steps. It ends early if one more step and an evaluation would pass the deadline."""
        config, seed = self._run.config, self._run.seed
        order, totals = self._sampler.epoch([seed, number]), _Totals()
        all_steps = self._steps_per_epoch * config.epochs
        for index in range(self._steps_per_epoch):
            started = time.perf_counter()
            step = (number - 1) * self._steps_per_epoch + index
            batch = order[index * config.batch_size : (index + 1) * config.batch_size]
            rows, targets = [self._rows[row] for row in batch], targets_of_rows(self._targets_by_head, batch)
            if self._names and step and step % _STEPS_BETWEEN_NAME_READINGS == 0:
                self._read_names_again()
            factor = rate_factor(step, all_steps, config.warmup)
            loss = self._stepper.step(rows, targets, rate_factor=factor, seed=(seed, number, index + 1))
            step_seconds = time.perf_counter() - started
            totals.loss += len(batch) * loss
            if loss.is_cpu:  # a GPU is asked once an epoch
                _require_finite(float(loss))
            totals.examples += len(batch)
            totals.tokens += sum(map(len, rows))
            totals.seconds += step_seconds
            yield TrialUpdate((step + 1) / all_steps)
            evaluation_seconds = _EVALUATION_COST * self._dev_tokens * totals.seconds / totals.tokens
            if step + 1 < all_steps and time.time() + step_seconds + evaluation_seconds > self._deadline:
                totals.is_cut_short = True
                break
        return totals

    def _read_names_again(self) -> None:
        with device.autocast(self._cache.device, self._stepper.precision):
            read_names_again(self._stepper.network, self._cache.schema, self._names)

    def _evaluate(self, number: int, totals: _Totals, is_last: bool) -> EpochEnd:
        """Score the network on dev, and add the epoch to the history."""
        cache, started = self._cache, time.perf_counter()
        loss = float(totals.loss) / totals.examples
        _require_finite(loss)
        outputs = join_outputs(infer(self._stepper.network, self._dev), self._dev, cache.task.examples, cache.schema)
        if not all(output.is_finite for output in outputs):
            raise SweepError("training diverged: the model's outputs are NaN. Lower the learning rate.")
        threshold, dev = self._run.config.threshold, cache.job.data.dev
        schema, metrics = calibrate(
            cache.task, outputs, dev, cache.schema, threshold=threshold, objective=cache.objective
        )
        epoch = Epoch(
            number=number,
            loss=loss,
            dev=metrics,
            seconds=totals.seconds + time.perf_counter() - started,
            peak_memory=device.peak_memory(cache.device),
            finished=time.time(),
        )
        self._history.append(epoch)
        return EpochEnd(self._stepper.network, schema, outputs, self._history, is_last)

    def _save_snapshot(self) -> None:
        """Save the state, unless that could take the time that the run needs to end."""
        if self._snapshots and time.time() + 2 * self._snapshots.save_seconds < self._deadline:
            self._snapshots.save(self._stepper, self._history)


def _require_finite(loss: float) -> None:
    if not math.isfinite(loss):
        raise SweepError(f"training diverged: the loss is {loss}. Lower the learning rate.")
