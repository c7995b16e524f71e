"""Copying arrays to the device that trains."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


def to_device(values: NDArray[Any], device: torch.device) -> Tensor:
    """The array as a tensor. A plain copy waits until a GPU has done all its work; one from pinned memory does not."""
    tensor = torch.from_numpy(values)
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


def as_indices(values: NDArray[Any] | list[int], device: torch.device) -> Tensor:
    return to_device(np.asarray(values, dtype=np.int64), device)
