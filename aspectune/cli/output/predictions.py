"""Writing predictions to stdout or to a file."""

import io
import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from aspectune.data.formats import table_writers
from aspectune.data.formats.writers import WRITERS, Pairs
from aspectune.files import new_file
from aspectune.terminal import escape_data, escape_json

log = logging.getLogger(__name__)


def write_predictions(
    pairs: Pairs, output_format: str, out: Path | None, delimiter: str, layout: table_writers.RowLayout
) -> None:
    def write_to(stream: TextIO) -> None:
        if output_format in WRITERS:
            stream.writelines(f"{line}\n" for line in WRITERS[output_format](pairs))
        else:
            table_writers.write_delimited(pairs, layout, stream, delimiter)

    if out is None:
        escape = escape_json if output_format == "jsonl" else escape_data
        write_to(_EscapingStdout(escape) if sys.stdout.isatty() else sys.stdout)
        return
    with new_file(out) as partial:
        if output_format == "xlsx":
            table_writers.write_xlsx(pairs, layout, partial)
        else:
            encoding = "utf-8" if output_format in WRITERS else "utf-8-sig"  # Excel needs the mark to read UTF-8
            with partial.open("w", encoding=encoding, newline="") as stream:
                write_to(stream)
    log.info("Wrote %s", out)


class _EscapingStdout(io.StringIO):
    """Stdout where a person reads it. A pipe or a file gets the texts unchanged."""

    def __init__(self, escape: Callable[[str], str]) -> None:
        super().__init__()
        self._escape = escape

    def write(self, text: str) -> int:
        return sys.stdout.write(self._escape(text))
