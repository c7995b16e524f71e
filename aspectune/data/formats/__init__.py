"""The file formats. Each has a file here with its `FORMAT`s, and an entry in `FORMATS` below."""

from aspectune.data.formats import (
    acos,
    conll,
    csv_table,
    dollar_t,
    germeval,
    json_table,
    jsonl,
    numbered_blocks,
    parquet,
    plain_text,
    semeval,
    tuples,
    xlsx,
    xml_table,
)
from aspectune.data.formats.base import Format
from aspectune.data.input_file import InputFile

FORMATS: tuple[Format, ...] = (
    xlsx.FORMAT,
    parquet.FORMAT,
    germeval.XML_FORMAT,
    semeval.FORMAT,
    semeval.FORMAT_OF_2014,
    tuples.FORMAT,
    acos.FORMAT,
    jsonl.FORMAT,
    json_table.FORMAT,
    numbered_blocks.FORMAT,
    dollar_t.FORMAT,
    conll.ATEPC_FORMAT,
    conll.FORMAT,
    germeval.TSV_FORMAT,
    xml_table.FORMAT,
    csv_table.FORMAT,
)
"""The first that recognises a file reads it. So those with a distinctive mark come before the looser ones."""

_OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"


def detect(file: InputFile) -> Format:
    """Tell a file's format from its content. What no format recognises is plain text."""
    if file.first_bytes.startswith(_OLD_EXCEL_SIGNATURE):
        raise file.error(1, "this is an old or password-protected Excel file. Save it as XLSX or CSV, without one.")
    return next((format for format in FORMATS if format.recognises(file)), plain_text.FORMAT)
