"""Texts without labels, for a student to learn from."""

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


def read_unlabelled(data: Data | Sequence[Data], options: ReadOptions, preparation: Preparation) -> list[str]:
    """The texts of one or several files or tables, read as `predict` reads them. Any labels in them are left out."""
    is_list_of_parts = isinstance(data, list | tuple) and all(is_file(part) or hasattr(part, "shape") for part in data)
    parts: Any = data if is_list_of_parts else [data]
    texts = []
    for part in parts:
        documents = preparation.at_level(_documents(part, options))
        texts += [document.text for document in documents if not document.is_blank]
    if not texts:
        raise InputError("--unlabelled: there is no text in it. Name a file with one text a line, or a table.")
    return texts


def _documents(data: Data, options: ReadOptions) -> list[Document]:
    if is_file(data):
        file = InputFile(Path(str(data)).expanduser(), options=options, purpose="texts")
        documents = list(detect(file).read(file))
        file.log_reading()
        return documents
    items = data if is_table(data) else list(data)  # type: ignore[arg-type]
    return list(read_documents(items, Origin("unlabelled", options, "texts")))
