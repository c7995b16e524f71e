"""Parquet."""

import json
from collections.abc import Iterator
from itertools import starmap
from typing import Any

from aspectune.data import limits
from aspectune.data.formats.base import table_format
from aspectune.data.input_file import CHUNK, InputFile
from aspectune.data.tables.table import ROWS_IN_A_BLOCK, Row, Table, in_blocks, require_shape

_MOST_ROWS_MEASURED_AT_ONCE = 256
_MOST_BYTES_MEASURED_AT_ONCE = 256 << 20


def read(file: InputFile) -> Table:
    from pyarrow import parquet  # slow to import

    with file.opening_as("Parquet"), parquet.ParquetFile(file.path) as stored:
        require_shape(file, stored.metadata.num_rows, stored.metadata.num_columns)
        _require_unpacked_size(file, stored.metadata)
        header = Row(1, stored.schema_arrow.names)
        file.stored_types = {column.name: column.type for column in stored.schema_arrow}
    first, later = in_blocks(file, starmap(Row, enumerate(_cells_by_row(file), 1)))
    return Table(header, first, (Table(header, block) for block in later))


def _cells_by_row(file: InputFile) -> Iterator[tuple[Any, ...]]:
    from pyarrow import parquet  # slow to import

    with parquet.ParquetFile(file.path, buffer_size=CHUNK, pre_buffer=False) as stored:
        batches = stored.iter_batches(ROWS_IN_A_BLOCK)
        while True:
            with file.opening_as("Parquet"):
                if (batch := next(batches, None)) is None:
                    return
                features = _hugging_face_features(stored.schema_arrow.metadata)
                columns = [
                    [with_class_names(cell, features.get(name)) for cell in column.to_pylist()]
                    for name, column in zip(batch.column_names, batch.columns, strict=True)
                ]
            yield from zip(*columns, strict=True)


def _require_unpacked_size(file: InputFile, metadata: Any) -> None:
    """A value that repeats is stored once, so the sizes that the file states say too little."""
    from pyarrow import parquet  # slow to import

    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
    file.require_size(sum(group.total_byte_size for group in groups))
    require_shape(file, rows=sum(chunk.num_values for chunk in chunks), columns=1)  # with the items of lists
    by_prefix = {chunk.path_in_schema for chunk in chunks if any("DELTA" in name for name in chunk.encodings)}
    in_lists = {chunk.path_in_schema for chunk in chunks if "." in chunk.path_in_schema} - by_prefix
    largest_value = max((chunk.total_uncompressed_size for chunk in chunks), default=0) + 1
    at_once = min(_MOST_BYTES_MEASURED_AT_ONCE // largest_value + 1, _MOST_ROWS_MEASURED_AT_ONCE)
    size = 0
    with parquet.ParquetFile(file.path, read_dictionary=sorted(in_lists)) as packed:
        for group in range(metadata.num_row_groups):  # a batch of nested dictionaries cannot span two
            for batch in packed.iter_batches(at_once, row_groups=[group]):
                size += sum(map(_unpacked_size, batch.columns))
                if size > limits.FILE_BYTES:
                    raise file.too_large_unpacked()


def _unpacked_size(array: Any) -> int:
    from pyarrow import compute, types  # slow to import

    if types.is_dictionary(array.type) and not types.is_primitive(array.dictionary.type):
        lengths = compute.binary_length(array.dictionary).take(array.indices)
        return int(compute.sum(lengths, min_count=0).as_py())
    if types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    return _unpacked_size(array.values) if hasattr(array, "values") else int(array.nbytes)


def _hugging_face_features(metadata: dict[bytes, bytes] | None) -> Any:
    return json.loads((metadata or {}).get(b"huggingface", b"{}")).get("info", {}).get("features") or {}


def with_class_names(cell: Any, feature: Any) -> Any:
    """A cell of a Hugging Face data set, with each class's name in place of its number. -1 is no label."""
    if cell is None or cell != cell or not feature:  # NaN differs from itself
        return cell
    if isinstance(feature, list) or feature.get("_type") in ("Sequence", "List", "LargeList"):
        feature = feature[0] if isinstance(feature, list) else feature["feature"]
    if isinstance(cell, list):
        return [with_class_names(item, feature) for item in cell]
    if isinstance(cell, dict):
        return {key: with_class_names(value, feature.get(key)) for key, value in cell.items()}
    if feature.get("_type") == "ClassLabel":
        return feature["names"][int(cell)] if cell >= 0 else None
    return cell


FORMAT = table_format("Parquet", lambda file: file.first_bytes.startswith(b"PAR1"), read)
