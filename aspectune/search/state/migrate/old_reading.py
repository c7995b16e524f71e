"""How formats 1 to 3 read a file. It is a file that they did accept, so none of their refusals is needed."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from aspectune.data.document import Document
from aspectune.data.encoding import western_encoding
from aspectune.data.formats import conll, csv_table, detect, json_table, jsonl, parquet, semeval, xlsx, xml_table
from aspectune.data.formats.base import Format
from aspectune.data.formats.xml_stream import root_tag
from aspectune.data.input_file import InputFile
from aspectune.data.read import LabelledData, collect
from aspectune.data.read_options import ReadOptions
from aspectune.data.tables.contents import is_numeric
from aspectune.data.tables.counting import USUAL
from aspectune.data.tables.rows import RowReader
from aspectune.data.tables.spelt_out import spelt_out
from aspectune.data.tables.table import Row, Table
from aspectune.data.tables.tools import with_answers_applied
from aspectune.data.tables.whole_column import with_signs_spelt
from aspectune.search.state.migrate.old_columns import columns_before_format_3, columns_of_format_3


def read_as_then(path: Path, options: ReadOptions, sweep_format: int) -> LabelledData:
    if sweep_format == 3:
        file = _FileOfFormat3(path, options=options)
        return LabelledData(collect(_read_as_format_3(file), file), file, "")
    file = _FileBeforeFormat3(path, options=options)
    return LabelledData(collect(_read_before_format_3(file, sweep_format), file), file, "")


def _format_of(file: InputFile) -> Format:
    """XML went by its root alone."""
    format, by_root = detect(file), {"Reviews": semeval.FORMAT, "sentences": semeval.FORMAT_OF_2014}
    return by_root.get(root_tag(file) or "", format) if format is xml_table.FORMAT else format


class _FileOfFormat3(InputFile):
    detect_encoding = staticmethod(western_encoding)
    takes_any_row_for_a_header, doubts_opinion_words = True, False


class _RowsOfFormat3(RowReader):
    counting = USUAL
    has_offsets_alone = polarities_are_listed = none_means_not_mentioned = False

    def first_spellings(self, ids: list[str]) -> dict[int, Row]:
        return {}

    def is_of_label_studio(self) -> bool:
        names = self.columns.names
        if super().is_of_label_studio() or not {"annotation_id", "annotator"} <= set(names):
            return super().is_of_label_studio()
        return is_numeric(self.table, names.index("annotation_id"), if_empty=True)

    def text_that_offsets_count(self, row: Row, text_of_document: str) -> str:
        return text_of_document


def _read_as_format_3(file: InputFile) -> Iterable[Document]:
    format = _format_of(file)
    if format is json_table.FORMAT and jsonl.has_our_keys(file):
        format = format if jsonl.has_foreign_opinions(file) or jsonl.has_target_key(file) else jsonl.FORMAT
    if format.read_table is None:
        return format.read(file)
    table = with_signs_spelt(file, with_answers_applied(file, format.read_table(file)))
    return _RowsOfFormat3(file, *spelt_out(file, table, columns_of_format_3(file, table))).gold_documents()


class _FileBeforeFormat3(_FileOfFormat3):
    mends_offsets_by_words = narrows_letters = False


class _RowsBeforeFormat3(_RowsOfFormat3):
    def is_of_label_studio(self) -> bool:
        return "annotation_id" in self.columns.names

    def time_made(self, row: Row) -> tuple[str, int]:
        return "", row.line


def _read_before_format_3(file: InputFile, sweep_format: int) -> Iterable[Document]:
    format = _format_of(file)
    if format is json_table.FORMAT and jsonl.has_our_keys(file):
        return jsonl.read(file)
    if format is conll.FORMAT:
        return conll.read_tagged_words(file, lambda _, line: conll.columns_of(line)[0])
    if format.read_table is None:
        return format.read(file)
    readers = {
        csv_table.FORMAT: _csv_table,
        json_table.FORMAT: lambda file: json_table.table_of(file, _objects_without_times(file)),
        parquet.FORMAT: _parquet_table,
        xlsx.FORMAT: xlsx.read,
    }
    table = with_signs_spelt(file, readers[format](file))
    return _RowsBeforeFormat3(file, table, columns_before_format_3(file, table, sweep_format)).gold_documents()


def _csv_table(file: InputFile) -> Table:
    """Any table lost the apostrophes that `predict` puts on, and the end of a Markdown fence was a row."""
    table = csv_table.read(file)
    rows = [Row(line, [_unguarded(file, cell) for cell in cells]) for line, cells in table.rows]
    *_, (number, last_line) = ((number, line) for number, line in file.lines() if line.strip())
    if file.first_text.startswith("```") and last_line.startswith("```"):
        rows.append(Row(number, [last_line, *[None] * (len(table.header.cells) - 1)]))
    return Table(table.header, rows)


def _unguarded(file: InputFile, cell: Any) -> Any:
    written = file.as_written.get(cell, cell)
    return written[1:].replace("\r\n", "\n") if written and csv_table.GUARDED.match(written) else cell


def _objects_without_times(file: InputFile) -> Iterator[tuple[int, dict[str, Any]]]:
    """Label Studio's last annotation counted, and not its latest."""
    for line, record in json_table.objects(file):
        for key in ("annotations", "completions") if isinstance(record.get("data"), dict) else ():
            if isinstance(record.get(key), list):
                record[key] = [annotation | {"created_at": None, "id": None} for annotation in record[key]]
        yield line, record


def _parquet_table(file: InputFile) -> Table:
    """Classes kept their numbers."""
    from pyarrow.parquet import read_table  # slow to import

    stored = read_table(file.path)
    rows = [Row(line, list(record.values())) for line, record in enumerate(stored.to_pylist(), 1)]
    return Table(Row(1, stored.column_names), rows)
