"""The highest memory use since a reset: the GPU's, or the process's RAM on a CPU."""

import re
from contextlib import suppress
from pathlib import Path

import psutil
import torch


def reset_peak(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    else:
        with suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")


def read_peak(device: torch.device) -> int:
    """Without Linux's /proc there is no peak to read, and the present use stands in for it."""
    if device.type == "cuda":
        return torch.cuda.max_memory_reserved(device)
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text()):
            return int(found[1]) * 1024
    return psutil.Process().memory_info().rss
