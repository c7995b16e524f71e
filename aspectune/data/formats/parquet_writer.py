"""Predictions as Parquet, with the columns of any other table. Each has one type in all rows and parts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from aspectune.data.document import Document
from aspectune.data.formats.sheets import as_text
from aspectune.data.formats.table_writers import OPINION_CONFIDENCE, SCORE_PREFIX, RowLayout, input_cells, rows_of
from aspectune.data.formats.writers import Pairs
from aspectune.data.tables.columns import PREDICTED, PREDICTED_OPINION, PREDICTED_SPANS
from aspectune.data.tables.table import ROWS_IN_A_BLOCK

_NO_COMMON_TYPE = (pa.ArrowException, OverflowError, UnicodeError, TypeError, ValueError)
_OPINION = {
    "category": pa.string(),
    "polarity": pa.string(),
    "start": pa.int64(),
    "end": pa.int64(),
    "confidence": pa.float64(),
}
_OUR_TYPES = {  # the others hold text
    PREDICTED["relevant"]: pa.bool_(),
    PREDICTED_SPANS: pa.list_(pa.struct(_OPINION)),
    PREDICTED_OPINION["start"]: pa.int64(),
    PREDICTED_OPINION["end"]: pa.int64(),
    OPINION_CONFIDENCE: pa.float64(),
}


def noting_types(documents: Iterable[Document], types: dict[str, Any]) -> Iterator[Document]:
    """Pass the documents on, and widen each column's entry in `types` to hold their cells."""
    rest = iter(documents)
    while block := list(islice(rest, ROWS_IN_A_BLOCK)):
        rows = list(map(input_cells, block))
        for name in dict.fromkeys(chain.from_iterable(rows)):
            types[name] = _widened(types.get(name, pa.null()), [row.get(name) for row in rows])
        yield from block


def _widened(so_far: Any, cells: Sequence[object]) -> Any:
    """Text holds anything."""
    with suppress(*_NO_COMMON_TYPE):
        both = [pa.schema({"column": type_}) for type_ in (so_far, pa.array(cells).type)]
        (common,) = pa.unify_schemas(both, promote_options="permissive").types
        if "struct<>" not in str(common):  # which Parquet cannot store
            return common
    return pa.string()


def write_parquet(pairs: Pairs, layout: RowLayout, path: Path) -> None:
    """The layout has the types from `noting_types`."""
    rows = rows_of(pairs, layout)
    schema = pa.schema({name: _type_of(name, layout) for name in next(rows, layout.input_columns)})
    with parquet.ParquetWriter(path, schema) as writer:
        while block := list(islice(rows, ROWS_IN_A_BLOCK)):
            columns = map(_column, zip(*block, strict=True), schema.types)
            writer.write_table(pa.table(list(columns), schema=schema))


def _type_of(name: str, layout: RowLayout) -> Any:
    type_ = pa.float64() if name.startswith(SCORE_PREFIX) else _OUR_TYPES.get(name, layout.input_columns.get(name))
    return pa.string() if type_ is None or type_ == pa.null() else type_


def _column(cells: Sequence[object], type_: Any) -> Any:
    if type_ == pa.string():
        cells = [None if cell is None else as_text(cell) for cell in cells]
    return pa.array(cells, type_)
