"""A small process that clears up after a local Ray, even when the driver was killed.

Ray's agents can outlive their driver. This process waits for its stdin to close, which the driver's end causes
whatever the reason. It then ends the processes that write into Ray's private folder, and removes the folder.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


@contextmanager
def cleared_afterwards(folder: Path) -> Iterator[None]:
    driver = psutil.Process()
    command = [sys.executable, "-P", __file__, str(folder), str(driver.pid), str(driver.create_time())]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as cleaner:
        try:
            yield
        finally:
            with suppress(OSError):
                cleaner.communicate(b"\n")  # a forked child of the caller's may hold the pipe open


def _writers(folder: Path, driver: int, since: float) -> list[psutil.Process]:
    writers = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != driver and process.create_time() >= since:
                files = [file for file in process.open_files() if getattr(file, "mode", "w") != "r"]
                if any(Path(file.path).is_relative_to(folder) for file in files):
                    writers.append(process)
    return writers


def _clear(folder: Path, driver: int, since: float) -> None:
    for _ in range(10):  # one that is ended may just have started another
        writers = _writers(folder, driver, since)
        if not writers:
            break
        for process in writers:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(writers, timeout=0.3)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.buffer.read(1)
    _clear(Path(sys.argv[1]).resolve(), int(sys.argv[2]), float(sys.argv[3]))
