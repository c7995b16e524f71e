"""Showing the package's log to the user."""

import logging

from aspectune.terminal import tell


class LogToStderr(logging.Handler):
    """Looks up stderr for each message, so that messages pass above a live display."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        tell(prefix + record.getMessage())


def log_only_to_stderr() -> None:
    """Set the log up for a command, which owns its process."""
    logger = logging.getLogger("aspectune")
    logger.handlers, logger.propagate = [LogToStderr()], False
    logger.setLevel(logging.INFO)
