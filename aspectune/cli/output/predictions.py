"""Writing predictions to stdout or to a file."""

import io
import logging
import sys
from collections.abc import Callable
from pathlib import Path

from aspectune.data.formats import table_writers
from aspectune.data.formats.files import write_file, write_stream
from aspectune.data.formats.writers import Pairs
from aspectune.files import new_file
from aspectune.terminal import escape_data, escape_json

log = logging.getLogger(__name__)


def write_predictions(
    pairs: Pairs, output_format: str, out: Path | None, delimiter: str, layout: table_writers.RowLayout
) -> None:
    if out is None:
        escape = escape_json if output_format == "jsonl" else escape_data
        stream = _EscapingStdout(escape) if sys.stdout.isatty() else sys.stdout
        write_stream(pairs, output_format, stream, delimiter, layout)
        return
    with new_file(out) as partial:
        write_file(pairs, output_format, partial, delimiter, layout)
    log.info("Wrote %s", out)


class _EscapingStdout(io.StringIO):
    """Stdout where a person reads it. A pipe or a file gets the texts unchanged."""

    def __init__(self, escape: Callable[[str], str]) -> None:
        super().__init__()
        self._escape = escape

    def write(self, text: str) -> int:
        return sys.stdout.write(self._escape(text))
