"""Data that a Python program holds: DataFrames, Hugging Face data sets, and lists of documents or of dicts.

Tables are read by the rules for files. Documents are checked as lines of JSON Lines are.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from aspectune.data.document import Document
from aspectune.data.formats import jsonl
from aspectune.data.formats.parquet import with_class_names
from aspectune.data.origin import Origin, Purpose, SharedDecisions
from aspectune.data.read import LabelledData, collect, read_labelled, read_or_advise
from aspectune.data.read_options import ReadOptions
from aspectune.data.tables import reading
from aspectune.data.tables.table import Row, Table
from aspectune.errors import InputError, brief, cause
from aspectune.files import write_text

Data = str | os.PathLike[str] | Sequence[Document] | Any
"""A file, a list of documents, or a table: a DataFrame, a Hugging Face data set, or a list of dicts."""


def is_file(data: Data) -> bool:
    return isinstance(data, str | os.PathLike)


def is_table(data: object) -> bool:
    """Whether `data` has named columns. Iterating over it might give their names, or whole columns."""
    return isinstance(data, Mapping) or hasattr(data, "columns") or hasattr(data, "column_names")


def split_into_parts(data: Data | Sequence[Data]) -> list[Data]:
    """Each file and table of a list of them. A list of documents or of rows is one part."""
    if isinstance(data, list | tuple) and not any(isinstance(item, Document | Mapping) for item in data):
        return list(data)
    return [data]


def read_data(
    data: Data,
    name: str,
    options: ReadOptions,
    purpose: Purpose = "gold",
    *,
    log_reading: bool = True,
    is_weak: bool = False,
    shared_decisions: SharedDecisions | None = None,
) -> LabelledData:
    """Read labelled data from a file or from memory. `name` stands for the latter in messages."""
    if is_file(data):
        path = Path(os.fspath(data)).expanduser()  # type: ignore[arg-type]
        return read_labelled(
            path, options, purpose, log_reading=log_reading, is_weak=is_weak, shared_decisions=shared_decisions
        )
    items = list(data) if isinstance(data, Iterator) else data  # it may be read several times

    def read(origin: Origin) -> LabelledData:
        return LabelledData(collect(read_documents(items, origin), origin), origin, "in memory")

    found = read_or_advise(partial(Origin, name, purpose=purpose), read, options, shared_decisions, is_weak=is_weak)
    if log_reading:
        found.origin.log_reading()
    return found


def read_documents(data: Data, origin: Origin) -> Iterator[Document]:
    """The documents of a table or a list in memory."""
    if is_table(data):
        return _table_documents(data, origin)
    if isinstance(data, Iterable):
        items: list[Any] = list(data)
        if all(isinstance(item, Document) for item in items):
            return (_checked(document, number, origin) for number, document in enumerate(items, 1))
        if all(isinstance(item, Mapping) for item in items):
            return _table_documents(items, origin)
    raise InputError(
        f"{origin.name} is {brief(data)}. Pass a file, a DataFrame, a Hugging Face data set, "
        "or a list of aspectune.Document."
    )


def write_copy(documents: Iterable[Document], path: Path) -> None:
    """Write documents to a file that reads back to the same. Its name must end in `COPY_SUFFIX`."""
    write_text(path, "".join(f"{jsonl.to_line(document)}\n" for document in documents))


def _checked(document: Document, number: int, origin: Origin) -> Document:
    try:
        record = _plain(jsonl.to_record(document))
    except (AttributeError, TypeError):
        problem = f"the opinions are {brief(document.opinions)}. Write a list of aspectune.Opinion."
        raise origin.error(number, problem) from None
    return replace(jsonl.from_record(record, origin, number), confidence=document.confidence)


def _table_documents(data: Any, origin: Origin) -> Iterator[Document]:
    frame = _to_frame(data, origin)
    if not len(frame):
        return iter(())
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    header = Row(1, [str(name) for name in frame.columns])
    return reading.documents(origin, Table(header, [Row(line, _plain(row)) for line, row in enumerate(cells, 1)]))


def _to_frame(data: Any, origin: Origin) -> Any:
    import pandas as pd  # slow to import

    if isinstance(data, Mapping) and data and all(hasattr(split, "features") for split in data.values()):
        raise InputError(
            f"{origin.name} has the splits {brief(list(data))}. Pass one, such as data[{next(iter(data))!r}]."
        )
    try:
        frame = data.to_pandas() if hasattr(data, "to_pandas") else pd.DataFrame(data)
    except ValueError as error:
        raise InputError(f"{origin.name} is no table ({cause(error)}). Pass a DataFrame.") from None
    features = getattr(data, "features", None)
    if features is not None and hasattr(features, "arrow_schema"):  # a Hugging Face data set
        for column, feature in features.to_dict().items():
            named = [with_class_names(_plain(cell), feature) for cell in frame[column]]
            frame[column] = pd.Series(named, dtype=object)
    return frame


def _plain(value: Any) -> Any:
    """The value in Python's own types, without NumPy's arrays and numbers."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value
