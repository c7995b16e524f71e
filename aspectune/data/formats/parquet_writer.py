"""Predictions as Parquet, with the columns of any other table. Each has one type in all rows and parts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from aspectune.data.document import Document
from aspectune.data.formats.sheets import as_text
from aspectune.data.formats.table_writers import OPINION_CONFIDENCE, SCORE_PREFIX, RowLayout, input_cells, rows_of
from aspectune.data.formats.writers import Pairs
from aspectune.data.origin import Origin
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


def noting_types(documents: Iterable[Document], origin: Origin, types: dict[str, Any]) -> Iterator[Document]:
    """Pass the documents on, and widen each column's entry in `types` to hold their cells."""
    rest = iter(documents)
    while block := list(islice(rest, ROWS_IN_A_BLOCK)):
        rows = list(map(input_cells, block))
        for name in dict.fromkeys(chain.from_iterable(rows)):
            own = _type_of_cells([row.get(name) for row in rows], origin.stored_types.get(name))
            types[name] = _common_type(types.get(name, own), own)
        yield from block


def _type_of_cells(cells: Sequence[object], stored: Any) -> Any:
    """The stored type no longer fits where a class's name has replaced its number. Text holds anything."""
    for type_ in dict.fromkeys([stored, None]):
        with suppress(*_NO_COMMON_TYPE):
            found = pa.array(cells, type_).type
            if "struct<>" not in str(found):  # which Parquet cannot store
                return found.value_type if pa.types.is_dictionary(found) else found
    return pa.string()


def _common_type(first: Any, second: Any) -> Any:
    with suppress(*_NO_COMMON_TYPE):
        both = [pa.schema({"column": type_}) for type_ in (first, second)]
        return pa.unify_schemas(both, promote_options="permissive").types[0]
    return pa.string()


def write_parquet(pairs: Pairs, layout: RowLayout, path: Path) -> None:
    """The layout has the types from `noting_types`."""
    rest = iter(pairs)
    first = list(islice(rest, 1))
    without_columns = [(replace(given, cells={}), predicted) for given, predicted in first]
    ours = next(rows_of(without_columns, replace(layout, input_columns={})), [])
    types = {**layout.input_columns, **{name: _our_type(name) for name in ours}}
    rows = rows_of(chain(first, rest), layout)
    schema = pa.schema({name: pa.string() if types[name] == pa.null() else types[name] for name in next(rows, [])})
    with parquet.ParquetWriter(path, schema) as writer:
        while block := list(islice(rows, ROWS_IN_A_BLOCK)):
            columns = map(_column, zip(*block, strict=True), schema.types)
            writer.write_table(pa.table(list(columns), schema=schema))


def _our_type(name: str) -> Any:
    return pa.float64() if name.startswith(SCORE_PREFIX) else _OUR_TYPES.get(name, pa.string())


def _column(cells: Sequence[Any], type_: Any) -> Any:
    if type_ == pa.string():
        cells = [None if cell is None else as_text(cell) for cell in cells]
    elif pa.types.is_floating(type_):
        cells = [None if cell is None else float(cell) for cell in cells]
    return pa.array(cells, type_)
