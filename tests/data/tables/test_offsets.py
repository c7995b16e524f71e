"""Right offsets stay on their words, whatever reading or writing does to the text."""

import csv
import io
import json

import pytest
from helpers import ROOT, opinions_in_words, read
from hypothesis import given
from hypothesis import strategies as st
from sample_files import as_csv, as_xlsx

from aspectune.data.read import read_labelled

CRLF = (ROOT / "tests/cases/crlf-offsets.csv").read_bytes()
HEADER, *ROWS = csv.reader(io.StringIO(CRLF.decode(), newline=""))
MODEL = ROOT / "tests/stored/format-3-auto/onnx"


def with_line_ends(spelling):
    return [HEADER, *([text.replace("\r\n", spelling), *cells] for text, *cells in ROWS)]


@pytest.mark.parametrize(
    "content",
    [CRLF, CRLF.replace(b"\r", b""), as_xlsx(with_line_ends("\r\n")), as_xlsx(with_line_ends("_x000D_\n"))],
    ids=["CSV", "CSV converted since", "XLSX", "XLSX by Excel"],
)
def test_offsets_that_count_carriage_returns(content):
    meant = [text[int(start) : int(end)] for text, _, _, start, end in ROWS]
    documents = read(content).documents
    assert [document.text[o.start : o.end] for document in documents for o in document.opinions] == meant
    assert (len(meant), meant[0]) == (12, "soup")


def test_offsets_from_before_a_file_got_its_carriage_returns():
    content = as_csv([HEADER, ["Late.\nThe soup was cold.", "food", "negative", 10, 14]]).replace("\n", "\r\n")
    assert opinions_in_words(read(content).documents) == [["food negative soup"]]


GAPS = st.lists(st.sampled_from([" ", "  ", "\t", "\r\n", " \r\n\r\n"]), min_size=5, max_size=5)


@given(st.lists(st.tuples(GAPS, st.integers(0, 4)), min_size=1, max_size=3), st.booleans())
def test_rows_of_one_text_each_count_their_own_spaces(rows, has_targets):
    words, cells = ["soup", "tea", "bread", "tea", "waiter"], []
    for number, (gaps, index) in enumerate(rows):
        text = "".join(gap + word for gap, word in zip(gaps, words, strict=True))
        end = sum(map(len, [*gaps[: index + 1], *words[: index + 1]]))
        cells.append([text, f"c{number}", "positive", end - len(words[index]), end, words[index] * has_targets])
    (document,) = read(as_csv([[*HEADER, "target"], *cells], quoting=csv.QUOTE_ALL)).documents
    found = [(len(document.text[: o.start].split()), document.text[o.start : o.end]) for o in document.opinions]
    assert found == [(index, words[index]) for _, index in rows]


@pytest.mark.parametrize("flags", [[], ["--per-opinion"]], ids=str)
def test_in_csv_output_the_offsets_count_the_apostrophe(cli, tmp_path, flags):
    (tmp_path / "in.txt").write_text(
        "@shop Our server remembered my nut allergy.\nOur server remembered my nut allergy."
    )
    records = map(json.loads, cli("predict", MODEL, tmp_path / "in.txt")[1].splitlines())
    meant = [own["text"][o["start"] : o["end"]] for own in records for o in own["opinions"] if "end" in o]
    assert cli("predict", MODEL, tmp_path / "in.txt", "--out", tmp_path / "out.csv", *flags)[0] == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    spans = [
        (row["text"], span.get("start"), span.get("end"))
        for row in rows
        for span in json.loads(row.get("predicted_spans", "[]"))
    ]
    spans += [(row["text"], row.get("opinion_start"), row.get("opinion_end")) for row in rows]
    assert [text[int(start) : int(end)] for text, start, end in spans if end] == meant
    assert (rows[0]["text"][:2], len(meant) > 1) == ("'@", True)
    if not flags:
        documents = read_labelled(tmp_path / "out.csv", purpose="predictions").documents
        assert [own.text[o.start : o.end] for own in documents for o in own.opinions if o.end] == meant
