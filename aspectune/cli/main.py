"""The entry point: it runs a command and turns what goes wrong into a message and an exit code."""

import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from aspectune.cli.parser import build_parser
from aspectune.errors import InputError, SweepError, is_disk_full


class _ToStderr(logging.Handler):
    """Looks up stderr each time, so that messages pass above a live display."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


class _Terminated(KeyboardInterrupt):
    """SIGTERM gets the same orderly end as Ctrl-C."""


def _terminate(*_: object) -> None:
    raise _Terminated


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    logger = logging.getLogger("aspectune")
    logger.handlers, logger.propagate = [_ToStderr()], False
    logger.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    signal.signal(signal.SIGTERM, _terminate)
    try:
        getattr(importlib.import_module(f"aspectune.cli.{args.module}"), args.command)(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `| head`; keep Python from failing again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, SweepError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as interrupt:
        print("Interrupted.", file=sys.stderr)
        return 143 if isinstance(interrupt, _Terminated) else 130
    except Exception as error:
        if not is_disk_full(error):
            raise
        print("error: the disk is full. Free some space, and run the command again.", file=sys.stderr)
        return 1
    return 0
