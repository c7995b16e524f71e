"""Predictions in a file or a stream, in any of the formats that are written."""

from pathlib import Path
from typing import TextIO

from aspectune.data.formats import sheets, table_writers
from aspectune.data.formats.table_writers import RowLayout
from aspectune.data.formats.writers import WRITERS, Pairs

FORMAT_OF_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx", ".jsonl": "jsonl", ".json": "jsonl"}


def write_stream(pairs: Pairs, output_format: str, stream: TextIO, delimiter: str, layout: RowLayout) -> None:
    if output_format in WRITERS:
        stream.writelines(f"{line}\n" for line in WRITERS[output_format](pairs))
    else:
        table_writers.write_delimited(pairs, layout, stream, delimiter)


def write_file(pairs: Pairs, output_format: str, path: Path, delimiter: str, layout: RowLayout) -> None:
    if output_format == "xlsx":
        sheets.write_xlsx(table_writers.rows_of(pairs, layout), path, "predictions")
    elif output_format == "parquet":
        from aspectune.data.formats.parquet_writer import write_parquet  # slow to import

        write_parquet(pairs, layout, path)
    else:
        with path.open("w", encoding="utf-8" if output_format in WRITERS else sheets.ENCODING, newline="") as stream:
            write_stream(pairs, output_format, stream, delimiter, layout)
