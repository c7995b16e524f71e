"""Small files in several formats, for the tests of the readers."""

import csv
import io
from xml.sax.saxutils import escape, quoteattr

import openpyxl
import pyarrow
from pyarrow import parquet

TEXTS = ['Crème brûlée, "superb";\nslow waiter', "NA", "null", "=cheap"]


OPINIONS = [[("food", "positive"), ("service", "negative")], [("food", "neutral")], [], [("food", "positive")]]


SHAPES = {
    "a row per text": [
        ["text", "relevant", "labels"],
        *([text, "true", ", ".join(map(":".join, found))] for text, found in zip(TEXTS, OPINIONS, strict=True)),
    ],
    "a row per opinion": [
        ["text", "relevant", "category", "polarity"],
        *([text, "true", *pair] for text, found in zip(TEXTS, OPINIONS, strict=True) for pair in found or [("", "")]),
    ],
    "a column per aspect": [
        ["text", "relevant", "food", "service"],
        *(
            [text, "true", *(dict(found).get(name, "") for name in ("food", "service"))]
            for text, found in zip(TEXTS, OPINIONS, strict=True)
        ),
    ],
}


def as_csv(rows, **dialect):
    csv.writer(stream := io.StringIO(), **{"lineterminator": "\n", **dialect}).writerows(rows)
    return stream.getvalue()


def as_xlsx(rows, **other_sheets):
    book = openpyxl.Workbook()
    for sheet, content in [(book.active, rows), *((book.create_sheet(n), c) for n, c in other_sheets.items())]:
        for row in content:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def as_parquet(rows):
    parquet.write_table(
        pyarrow.table(list(map(list, zip(*rows[1:], strict=True))), names=rows[0]), stream := io.BytesIO()
    )
    return stream.getvalue()


def germeval(text, **attributes):
    attributes = {"category": "Zugfahrt#Haupt", "polarity": "negative", **attributes}
    written = " ".join(f"{name.strip('_')}={quoteattr(str(value))}" for name, value in attributes.items())
    return (
        f'<Documents>\n<Document id="1">\n<Opinions><Opinion {written}/></Opinions><relevance>true</relevance>'
        f"<sentiment>negative</sentiment><text>{escape(text)}</text></Document></Documents>"
    )
