"""Plain text, with one text on each line."""

from collections.abc import Iterator

from aspectune.data.document import Document
from aspectune.data.formats.base import Format
from aspectune.data.input_file import InputFile


def read(file: InputFile) -> Iterator[Document]:
    """A blank line is a document too, so that output lines match input lines."""
    for number, line in file.lines():
        yield Document(number, line, location=file.location(number))


FORMAT = Format("plain text", recognises=lambda file: True, read=read)
