"""torch's settings hold for the whole process, which may be the user's. So ours last only as long as our work."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """It builds a plan for each shape, and ours keep changing."""
    before = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(before)


@contextmanager
def restored_afterwards(*, uses_gpu: bool) -> Iterator[None]:
    """For training, which seeds torch's generators and sets its number of threads."""
    with threads(torch.get_num_threads()), torch.random.fork_rng(devices=[0] if uses_gpu else []):
        yield
