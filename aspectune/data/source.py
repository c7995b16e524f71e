"""A file being read: its decoding, its places for messages, and the repairs made to it."""

import codecs
import logging
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from aspectune.errors import InputError

log = logging.getLogger(__name__)

CHUNK = 1 << 16
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Source:
    def __init__(self, path: Path, name: str | None = None) -> None:
        self.path = path
        self.name = name or str(path)
        self.repairs: Counter[str] = Counter()
        self._first_line: dict[str, int] = {}
        try:
            self._encoding = self._find_encoding()
        except FileNotFoundError:
            raise InputError(f"{self.name}: no such file. Check the path.") from None
        except OSError as error:
            raise InputError(f"{self.name}: cannot be read ({error.strerror}). Name a data file.") from None

    def place(self, line: int) -> str:
        return f"{self.name}:{line}"

    def error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.place(line)}: {message}")

    def repair(self, line: int, what: str) -> None:
        self.repairs[what] += 1
        self._first_line.setdefault(what, line)

    def report_repairs(self) -> None:
        for what, count in self.repairs.items():
            log.warning("%s: %d x %s (first at line %d)", self.name, count, what, self._first_line[what])

    def _open(self) -> TextIO:
        return self.path.open(encoding=self._encoding)

    def chunks(self) -> Iterator[str]:
        with self._open() as stream:
            yield from iter(lambda: stream.read(CHUNK), "")

    def lines(self) -> Iterator[tuple[int, str]]:
        with self._open() as stream:
            for number, line in enumerate(stream, 1):
                yield number, line.removesuffix("\n")

    def _find_encoding(self) -> str:
        with self.path.open("rb") as stream:
            head = stream.read(CHUNK)
        marked = next((encoding for mark, encoding in _MARKS if head.startswith(mark)), None)
        if marked is None and b"\0" in head:
            raise self.error(1, "this is not a text file. Save it as UTF-8 JSON Lines, XML or TSV.")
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
            except LookupError:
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
