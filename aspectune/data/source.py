"""A file being read: its decoding, its places for messages, and the repairs made to it."""

import codecs
import logging
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Literal, TextIO

from aspectune.data import limits
from aspectune.data.reading import Reading
from aspectune.errors import InputError
from aspectune.units import format_size

log = logging.getLogger(__name__)

CHUNK = 1 << 16
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNMARKED = ((rb"(?:[^\0]\0){4}", "utf-16-le"), (rb"(?:\0[^\0]){4}", "utf-16-be"))

Use = Literal["gold", "predictions", "texts", "texts with aspects"]
"""What a file is read as. Texts are to be labelled, so each row of a table is one, with its cells."""


class Source:
    def __init__(self, path: Path, name: str | None = None, reading: Reading | None = None, use: Use = "gold") -> None:
        self.path = path
        self._begin(name or str(path), reading, use)
        try:
            self.size = path.stat().st_size
            with path.open("rb") as stream:
                self.head = stream.read(CHUNK)
        except FileNotFoundError:
            raise InputError(f"{self.name}: no such file. Check the path.") from None
        except OSError as error:
            raise InputError(f"{self.name}: cannot be read ({error.strerror}). Name a data file.") from None
        self.require_size(self.size)

    @classmethod
    def in_memory(cls, name: str, reading: Reading | None = None, use: Use = "gold") -> "Source":
        """For a table that is in no file. It has places and repairs, and nothing to decode."""
        source = cls.__new__(cls)
        source._begin(name, reading, use)
        return source

    def _begin(self, name: str, reading: Reading | None, use: Use) -> None:
        self.name = name
        self.reading, self.use = reading or Reading(), use
        self.repairs: Counter[str] = Counter()
        self.first_line: dict[str, int] = {}  # of each kind of repair
        self.layout = ""  # what a table's columns were taken for

    def require_size(self, size: int, limit: int = limits.FILE_BYTES) -> None:
        if size > limit:
            raise InputError(
                f"{self.name}: it holds {format_size(size)}, and the limit is {format_size(limit)}. Split it."
            )

    def place(self, line: int) -> str:
        return f"{self.name}:{line}"

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.place(line)}: {message}")

    def repair(self, line: int, what: str) -> None:
        self.repairs[what] += 1
        self.first_line.setdefault(what, line)

    def report_repairs(self) -> None:
        if self.layout:
            log.info("%s: %s", self.name, self.layout)
        for what, count in self.repairs.items():
            log.warning("%s: %d x %s (first at line %d)", self.name, count, what, self.first_line[what])

    def _open(self) -> TextIO:
        return self.path.open(encoding=self._encoding)

    def chunks(self) -> Iterator[str]:
        with self._open() as stream:
            yield from iter(lambda: stream.read(CHUNK), "")

    def lines(self) -> Iterator[tuple[int, str]]:
        with self._open() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(limits.LINE_CHARACTERS), ""), 1):
                if len(line) == limits.LINE_CHARACTERS:
                    raise self.error(
                        number, f"the line has over {len(line):,} characters. Put a document on each line."
                    )
                yield number, line.removesuffix("\n")

    @cached_property
    def _encoding(self) -> str:
        head = self.head
        marked = next((encoding for mark, encoding in _MARKS if head.startswith(mark)), None)
        if marked is None and b"\0" in head:
            marked = next((name for pattern, name in _UNMARKED if re.match(pattern, head)), None)
            if marked is None and 20 * head.count(b"\0") > len(head):  # a stray one may be in any export
                raise self.error(1, "this is not a text file. Save it as CSV, XLSX, Parquet or JSON Lines.")
        encoding = marked or "utf-8"
        line, has_accents = self._try_decoding(encoding)
        if line is None:
            return encoding
        # Valid multi-byte characters beside the bad byte mean damaged UTF-8, not another encoding.
        if marked is None and not has_accents:
            declared = re.match(rb"<\?xml[^>]*encoding=[\"'](?!(?i:utf))([\w-]+)", head)
            fallback = declared[1].decode() if declared else "cp1252"
            try:
                if self._try_decoding(fallback)[0] is None:
                    if not declared:
                        self.repair(line, "file is not UTF-8, read as Windows-1252")
                    return fallback
            except (LookupError, ValueError):
                raise self.error(1, f"unknown encoding '{fallback}'. Save the file as UTF-8.") from None
        raise self.error(line, f"bytes that are not valid {encoding}. Save the file as UTF-8.")

    def _try_decoding(self, encoding: str) -> tuple[int | None, bool]:
        """The first line that does not decode, and whether any non-ASCII character does."""
        bad_line, has_accents, line = None, False, 1
        with self.path.open(encoding=encoding, errors="surrogateescape") as stream:
            try:
                for chunk in iter(lambda: stream.read(CHUNK), ""):
                    if not chunk.isascii():
                        has_accents = has_accents or bool(re.search("[^\0-\x7f\udc80-\udcff]", chunk))
                        if bad_line is None and (bad := re.search("[\udc80-\udcff]", chunk)):
                            bad_line = line + chunk.count("\n", 0, bad.start())
                    line += chunk.count("\n")
            except UnicodeError:
                return line, has_accents
        return bad_line, has_accents
