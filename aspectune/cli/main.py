"""The entry point: it runs a command and turns what goes wrong into a message and an exit code."""

import io
import os
import signal
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

from aspectune.cli.parser import build_parser
from aspectune.environment import collect_garbage_less_often
from aspectune.errors import InputError, SweepError, is_disk_full
from aspectune.terminal import tell


class _Signals:
    """Gives SIGTERM and SIGHUP the same orderly end as Ctrl-C, and remembers which came.

    An exception of our own would not do: Ray replaces it with a plain KeyboardInterrupt.
    """

    def __init__(self) -> None:
        self.exit_code = 128 + signal.SIGINT
        signal.signal(signal.SIGTERM, self._terminate)
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # which `nohup` sets
            signal.signal(signal.SIGHUP, self._hang_up)

    def _terminate(self, signal_number: int, _frame: object) -> None:
        self.exit_code = 128 + signal_number
        raise KeyboardInterrupt

    def _hang_up(self, signal_number: int, frame: object) -> None:
        """The terminal is gone, so writing to it would fail. Its shell may send the signal a second time."""
        signal.signal(signal_number, signal.SIG_IGN)
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                if stat.S_ISCHR(os.fstat(stream.fileno()).st_mode):
                    _discard(stream)
        self._terminate(signal_number, frame)


def _discard(stream: TextIO) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    collect_garbage_less_often()
    args = build_parser().parse_args(argv)
    from aspectune.stderr_log import log_only_to_stderr  # `logging`, which --help need not wait for

    log_only_to_stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    signals = _Signals()
    try:
        exit_code: int | None = args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `| head`; keep Python from failing again when it flushes at exit
        _discard(sys.stdout)
        return 1
    except (InputError, SweepError, OSError) as error:
        tell(f"error: {error}")
        return 2 if isinstance(error, InputError) else 1
    except ModuleNotFoundError as error:
        advice = "The wheel in an export installs only what its model needs. Install that package, or all of Aspectune."
        tell(f"error: this needs the package {error.name}, which is not installed. {advice}")
        return 1
    except MemoryError:
        tell("error: the memory is full. Free some, or split the input, and run the command again.")
        return 1
    except KeyboardInterrupt:
        tell("Interrupted.")
        return signals.exit_code
    except Exception as error:
        if not is_disk_full(error):
            raise
        tell("error: the disk is full. Free some space, and run the command again.")
        return 1
    return exit_code or 0
