"""What a file format is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from aspectune.data.document import Document
from aspectune.data.input_file import InputFile
from aspectune.data.tables import reading
from aspectune.data.tables.table import Table


@dataclass(frozen=True)
class Format:
    name: str  # as `check` shows it
    recognises: Callable[[InputFile], bool]  # by the file's content
    read: Callable[[InputFile], Iterator[Document]]  # it may be called twice on one file
    shared_task: str | None = None  # whose scoring rules go with it: a key of `scoring.official.RULES`
    read_table: Callable[[InputFile], Table] | None = None  # its raw cells, if it holds a table


def table_format(name: str, recognises: Callable[[InputFile], bool], read: Callable[[InputFile], Table]) -> Format:
    """A format that holds named columns. The rules for tables then find what they mean."""
    return Format(name, recognises, read=lambda file: reading.documents(file, read(file)), read_table=read)
