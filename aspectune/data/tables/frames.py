"""Tables that a Python program holds, such as DataFrames. They are read by the rules for files."""

from collections.abc import Mapping
from typing import Any

from aspectune.data.document import Document
from aspectune.data.source import Source
from aspectune.data.tables import rows
from aspectune.data.tables.table import Row, Table
from aspectune.errors import InputError, cause


def is_frame(data: object) -> bool:
    """Whether `data` has named columns. Iterating over it would give their names, or whole columns."""
    return isinstance(data, Mapping) or hasattr(data, "columns") or hasattr(data, "column_names")


def read_texts(data: Any) -> list[Document]:
    """A document for each row, from the column of texts."""
    table = _table_of(data)
    if not table.rows:
        return []
    try:
        return list(rows.documents(Source.in_memory("the table", use="texts"), table))
    except InputError as error:
        raise InputError(f"{error} From Python, pass the column itself, as in predict(frame['NAME']).") from None


def _table_of(data: Any) -> Table:
    import pandas as pd  # slow to import

    try:
        frame = data.to_pandas() if hasattr(data, "to_pandas") else pd.DataFrame(data)
    except ValueError as error:
        raise InputError(f"this is no table ({cause(error)}). Pass a DataFrame, or a list of texts.") from None
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return Table(Row(1, list(map(str, frame.columns))), [Row(line, row) for line, row in enumerate(cells, 1)])
