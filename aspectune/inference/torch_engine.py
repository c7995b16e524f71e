"""Running a saved model with torch, on a GPU where there is one."""

import copy
import logging
from collections.abc import Sequence
from pathlib import Path

import torch

from aspectune.errors import cause
from aspectune.inference import saved_model
from aspectune.inference.engine import Engine
from aspectune.inference.head_weights import read_head_weights
from aspectune.inference.metadata import ModelMetadata
from aspectune.models.category_names import Vectors
from aspectune.models.gpus import inspect_gpu
from aspectune.models.head_rows import HeadWeights
from aspectune.models.infer import infer, is_out_of_memory, mean_states
from aspectune.models.network import Network
from aspectune.models.tokens import TokenRow
from aspectune.models.torch_settings import threads
from aspectune.tasks import get_task
from aspectune.tasks.values import LabelSchema, Output

log = logging.getLogger(__name__)


class TorchEngine(Engine):
    def __init__(self, folder: Path, metadata: ModelMetadata, *, allow_gpu: bool, cores: int) -> None:
        self._folder, self._metadata, self._cores = folder, metadata, cores
        self.network, self.tokenizer = saved_model.load_saved(folder, metadata)
        if allow_gpu and torch.cuda.device_count():
            _move_to_gpu(self.network)

    def infer(self, examples: Sequence[Sequence[TokenRow]]) -> list[list[Output]]:
        with threads(min(torch.get_num_threads(), self._cores)):  # torch counts the cores beyond a quota too
            try:
                return infer(self.network, examples)
            except RuntimeError as error:
                if self.network.device.type == "cpu" or not is_out_of_memory(error):
                    raise
            log.warning("the GPU is out of memory, so the model runs on the CPU")
            return infer(self.network.to("cpu"), examples)

    def mean_states(self, rows: Sequence[TokenRow]) -> Vectors:
        return mean_states(self.network, rows)

    def head_weights(self) -> HeadWeights:
        return read_head_weights(self._folder)

    def with_heads(self, weights: HeadWeights, schema: LabelSchema) -> Engine:
        engine, metadata = copy.copy(self), self._metadata
        with torch.random.fork_rng(devices=[]):  # new heads draw weights
            engine.network = saved_model.build_network(
                self.network.encoder, get_task(metadata.task), schema, metadata.config, metadata.summary_token
            )
        saved_model.set_head_weights(engine.network.to(self.network.device), weights)
        return engine

    def load_part(self, number: int) -> None:
        saved_model.load_part(self._folder, self.network, number)


def _move_to_gpu(network: Network) -> None:
    """Use the GPU if it works. One that is full or unusable only costs speed, so the network stays on the CPU."""
    fault = inspect_gpu(0)["fault"]
    if not fault:
        try:
            network.to("cuda")
        except RuntimeError as error:
            network.to("cpu")
            fault = cause(error)
    if fault:
        log.warning("the GPU cannot be used (%s), so the model runs on the CPU", fault)
