"""A file being read: its size, its first content, and its decoding."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TextIO

from aspectune.data import limits
from aspectune.data.encoding import detect_encoding, telling_words
from aspectune.data.origin import Origin, Purpose
from aspectune.data.read_options import ReadOptions
from aspectune.errors import InputError, cause
from aspectune.units import format_size

CHUNK = 1 << 16
_BEFORE_FENCED_JSON = re.compile(r"\A```\w*\s+(?=\[\s*\{|\{\s*\")")
_BYTES_INSPECTED_OF_TEXTS = 16 << 20  # labelled data is held whole anyway, and inspected whole

COPY_SUFFIX = ".documents.jsonl"
"""Ends the name of a sweep's own copy of data that it was given in memory."""


class InputFile(Origin):
    detect_encoding = staticmethod(detect_encoding)

    def __init__(
        self,
        path: Path,
        name: str | None = None,
        options: ReadOptions | None = None,
        purpose: Purpose = "gold",
        *,
        first_line: int = 1,
    ) -> None:
        """`first_line` is for a file that holds a later part of a pipe."""
        self.first_line = first_line
        self.path = path
        self.is_copy = path.name.endswith(COPY_SUFFIX)
        own_name = path.name.removesuffix(COPY_SUFFIX) if self.is_copy else str(path)
        super().__init__(name or own_name, options, purpose)
        try:
            self.size = path.stat().st_size
            with path.open("rb") as stream:
                self.first_bytes = stream.read(CHUNK)
        except FileNotFoundError:
            raise InputError(f"{self.name}: no such file. Check the path.") from None
        except OSError as error:
            raise InputError(f"{self.name}: cannot be read ({error.strerror}). Name a data file.") from None
        self.require_size(self.size)

    @cached_property
    def first_text(self) -> str:
        """The start of a text file, without leading white space. Formats are recognised by it."""
        return _BEFORE_FENCED_JSON.sub("", next(self.chunks(), "").lstrip())

    @cached_property
    def is_fenced_json(self) -> bool:
        """As it is copied from a chat or from Markdown. Its `lines` are then empty where a fence stands."""
        return bool(_BEFORE_FENCED_JSON.match(next(self.chunks(), "").lstrip()))

    def require_size(self, size: int, limit: int = limits.FILE_BYTES) -> None:
        if size > limit:
            raise InputError(
                f"{self.name}: it holds {format_size(size)}, and the limit is {format_size(limit)}. Split it."
            )

    def too_large_unpacked(self) -> InputError:
        return InputError(
            f"{self.name}: unpacked, it is beyond the limit of {format_size(limits.FILE_BYTES)}. Split it."
        )

    @contextmanager
    def opening_as(self, format_name: str) -> Iterator[None]:
        """Turn whatever a library raises for a broken file into an `InputError`."""
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except InputError:
            raise
        except Exception as error:  # zip, XML and Arrow each raise many types
            problem = f"not a readable {format_name} file ({cause(error)})"
            raise InputError(f"{self.name}: {problem}. Save it again.") from None

    @contextmanager
    def _open(self, newline: str | None = None) -> Iterator[TextIO]:
        try:
            with self.path.open(encoding=self._encoding, newline=newline) as stream:
                yield stream
        except UnicodeError:
            raise self.error(
                self._first_damaged_line(),
                f"bytes that are not valid {self._encoding.removesuffix('-sig')}. Mend them, or name the file's "
                "encoding with --encoding. If it is not a text file, save it as CSV, XLSX, Parquet or JSON Lines.",
            ) from None

    def _first_damaged_line(self) -> int:
        try:
            self.path.read_bytes().decode(self._encoding)
        except UnicodeDecodeError as error:
            return self.first_line + error.object[: error.start].decode(self._encoding, "ignore").count("\n")
        return self.first_line

    def chunks(self) -> Iterator[str]:
        with self._open() as stream:
            yield from iter(lambda: stream.read(CHUNK), "")

    def lines(self, *, with_ends: bool = False) -> Iterator[tuple[int, str]]:
        """Each line, and its number from 1."""
        with self._open(newline="") as stream:
            for number, line in enumerate(iter(lambda: stream.readline(limits.LINE_CHARACTERS), ""), self.first_line):
                if len(line) == limits.LINE_CHARACTERS:
                    raise self.error(
                        number, f"the line has over {len(line):,} characters. Put a document on each line."
                    )
                if line.startswith("```") and self.is_fenced_json:
                    line = "\n"
                yield number, line if with_ends else line.rstrip("\r\n")

    @cached_property
    def _encoding(self) -> str:
        if given := self.options.encoding:
            return "utf-8-sig" if given == "utf-8" else given
        with self.path.open("rb") as stream:
            content = stream.read(-1 if self.purpose == "gold" else _BYTES_INSPECTED_OF_TEXTS)
        encoding = self.detect_encoding(content)
        if not encoding.startswith("utf"):
            self._show_some_words(content, encoding)
        return encoding

    def _show_some_words(self, content: bytes, encoding: str) -> None:
        """Any encoding but Unicode is a guess, which a reader of the language can check at a glance."""
        with self.opening_as("XML"):  # which may declare an encoding that does not exist
            text = content.decode(encoding, "replace")
        if words := telling_words(text):
            shown = ", ".join(repr(word[0]) for word in words)
            self.warn(
                self.first_line + text.count("\n", 0, words[0].start()),
                f"the file is not UTF-8, and is read as {encoding}, which gives {shown}. "
                "If that is garbled, name its encoding, as in --encoding cp1252.",
            )
