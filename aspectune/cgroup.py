"""The limits that a container, systemd or a scheduler has put on this process."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ROOT, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _groups("cpu"):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # of versions 2 and 1
            with suppress(OSError, ValueError):  # no limit is written "max", or -1
                quota, period = (int(word) for file in files for word in (group / file).read_text().split())
                counts += [math.ceil(quota / period)] if quota > 0 else []
    return min(counts)


def memory_limits() -> Iterator[int]:
    for group in _groups("memory"):
        for file in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                yield int((group / file).read_text())


def _groups(controller: str) -> Iterator[Path]:
    """The folders of the process's group and of those above it, as the limit of each applies."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.is_file() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            innermost = Path(path.lstrip("/"))
            yield from (_ROOT / controllers / group for group in (innermost, *innermost.parents))
