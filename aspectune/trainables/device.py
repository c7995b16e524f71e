"""The device that trains: its precision, its memory limit, and how much memory is in use."""

import ctypes
import gc
import platform
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import torch

from aspectune.errors import SweepError
from aspectune.planning.memory import MicroBatchPlan

_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GLIBC: Any = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_WATCH_SECONDS = 0.01
_VAIN_TRIMS = 10  # in a row, after which the ceiling rises


def choose_precision(device: torch.device, asked: str) -> str:
    """Settle an `auto` that planning has left open: bf16 on a GPU that has it, else fp16 with loss scaling."""
    if device.type != "cuda":
        return "fp32" if asked == "auto" else asked
    has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    if asked == "bf16" and not has_bf16:
        raise SweepError(f"{torch.cuda.get_device_name(device)} has no bf16. Set precision to auto or fp16.")
    if asked != "auto":
        return asked
    return "bf16" if has_bf16 else "fp16"


def autocast(device: torch.device, precision: str) -> torch.autocast:
    if precision == "fp32":
        return torch.autocast(device.type, enabled=False)
    return torch.autocast(device.type, dtype=_DTYPES[precision])


def within_memory(
    device: torch.device, limit: float, plan: MicroBatchPlan, longest_batch: Sequence[int]
) -> AbstractContextManager[None]:
    """Keep the allocator from hoarding more than a trial's `limit` during the block."""
    if device.type == "cuda":
        return _share_of_gpu(device, limit - plan.footprint.base)
    return _trimmed_heap(ceiling=plan.trim_above(longest_batch), spare=limit - plan.peak(longest_batch))


@contextmanager
def _share_of_gpu(device: torch.device, limit: float) -> Iterator[None]:
    before = torch.cuda.get_per_process_memory_fraction()
    torch.cuda.set_per_process_memory_fraction(min(limit / torch.cuda.get_device_properties(device).total_memory, 1.0))
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(before)


@contextmanager
def _trimmed_heap(ceiling: float, spare: float) -> Iterator[None]:
    """Hand free RAM back whenever the process is above the `ceiling`.

    glibc by default returns each step's memory and takes page faults to get it again. Told to keep it, it is
    fast, but texts of changing length fragment the heap to twice what is in use. So a thread watches.
    If what is really in use lies above the ceiling, that only costs time, and the ceiling rises by up to `spare`.
    """
    if not _GLIBC:
        yield
        return
    _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
    _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**30)
    is_over, process = threading.Event(), psutil.Process()

    def watch() -> None:
        height, vain_trims = ceiling, 0
        while not is_over.wait(_WATCH_SECONDS):
            if process.memory_info().rss > height:
                _GLIBC.malloc_trim(0)
                vain_trims = vain_trims + 1 if process.memory_info().rss > height else 0
                if vain_trims > _VAIN_TRIMS:
                    height, vain_trims = min(ceiling + spare, 1.1 * process.memory_info().rss), 0

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def release_free_memory(device: torch.device) -> None:
    """Hand free memory back, so that it does not add up over a worker's trials."""
    gc.collect()
    if device.type == "cuda":
        torch.cuda.empty_cache()
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def memory_in_use(device: torch.device) -> int:
    return torch.cuda.memory_reserved(device) if device.type == "cuda" else psutil.Process().memory_info().rss


def reset_peak_memory(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    else:
        with suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")


def peak_memory(device: torch.device) -> int:
    """The most memory in use since the last reset. Without Linux's /proc, the present use stands in for it."""
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device)
    with suppress(OSError):
        if high_water_mark := re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text()):
            return int(high_water_mark[1]) * 1024
    return memory_in_use(device)
