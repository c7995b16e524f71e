"""Parquet."""

from aspectune.data.formats.base import table_format
from aspectune.data.input_file import InputFile
from aspectune.data.tables.table import Row, Table, require_shape


def read(file: InputFile) -> Table:
    from pyarrow import parquet  # slow to import

    with file.opening_as("Parquet"), parquet.ParquetFile(file.path) as stored:
        metadata = stored.metadata
        groups = (metadata.row_group(number) for number in range(metadata.num_row_groups))
        file.require_size(sum(group.total_byte_size for group in groups))
        require_shape(file, metadata.num_rows, metadata.num_columns)
        table = stored.read()
        rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
        return Table(Row(1, table.column_names), [Row(line, cells) for line, cells in enumerate(rows, 1)])


FORMAT = table_format("Parquet", lambda file: file.first_bytes.startswith(b"PAR1"), read)
