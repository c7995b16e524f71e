"""Texts without labels, to be labelled or summed up."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from aspectune.data.document import Document
from aspectune.data.formats import detect
from aspectune.data.in_memory import Data, is_file, is_table, read_documents
from aspectune.data.input_file import InputFile
from aspectune.data.origin import Origin
from aspectune.data.prepare import Preparation
from aspectune.data.read_options import ReadOptions
from aspectune.errors import InputError


def read_unlabelled(data: Data | Sequence[Data], options: ReadOptions, preparation: Preparation) -> list[Document]:
    """The texts of one or several files or tables, read as `predict` reads them. Blank ones are left out."""
    is_list_of_parts = isinstance(data, list | tuple) and all(is_file(part) or hasattr(part, "shape") for part in data)
    parts: Any = data if is_list_of_parts else [data]
    documents = [one for part in parts for one in preparation.at_level(read_texts(part, options)) if not one.is_blank]
    if not documents:
        name = parts[0] if parts and is_file(parts[0]) else "the unlabelled data"
        raise InputError(f"{name}: there is no text in it. Name a file with one text a line, or a table.")
    return documents


def read_texts(
    data: Data, options: ReadOptions, name: str = "unlabelled", *, log_reading: bool = True
) -> list[Document]:
    """Those of one file, table or list, each with its columns."""
    if is_file(data):
        file = InputFile(Path(str(data)).expanduser(), options=options, purpose="texts")
        documents = list(detect(file).read(file))
        if log_reading:
            file.log_reading()
        return documents
    items: Any = data if is_table(data) else list(data)  # type: ignore[arg-type]
    if isinstance(items, list) and all(isinstance(item, str) for item in items):
        items = [Document(number, text) for number, text in enumerate(items, 1)]
    return list(read_documents(items, Origin(name, options, "texts")))
