"""Spreadsheets in their three shapes, as people really save them."""

import csv
import io
import tracemalloc
import zipfile
from dataclasses import replace

import pyarrow
import pytest
from helpers import read
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet
from sample_files import OPINIONS, SHAPES, TEXTS, as_csv, as_parquet, as_xlsx

from aspectune import InputError
from aspectune.data.document import Document, Opinion
from aspectune.data.formats import detect, plain_text, table_writers
from aspectune.data.formats.files import write_file
from aspectune.data.input_file import InputFile
from aspectune.data.read import read_labelled


def with_labels(rows, change, which=slice(1, None)):
    rows = list(rows)
    rows[which] = [[row[0], *map(change, row[1:])] for row in rows[which]]
    return rows


HABITS = {
    "clean": as_csv,
    "BOM": lambda rows: as_csv(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "UTF-16 unmarked": lambda rows: as_csv(rows).encode("utf-16-le"),
    "Windows-1252": lambda rows: as_csv(rows).encode("cp1252"),
    "CRLF": lambda rows: as_csv(rows).replace("\n", "\r\n"),
    "semicolons": lambda rows: as_csv(rows, delimiter=";"),
    "sep hint": lambda rows: "sep=;\n" + as_csv(rows, delimiter=";"),
    "all quoted": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL),
    "title": lambda rows: as_csv([["Reviews"], ["Exported in May, by hand", "", ""], [], *rows]),
    "empty rows": lambda rows: as_csv(row for given in rows for row in ([], given, [""] * len(given))),
    "empty columns": lambda rows: as_csv(["", *row, ""] for row in rows),
    "pandas' index": lambda rows: as_csv([number - 1 if number else "", *row] for number, row in enumerate(rows)),
    "short rows": lambda rows: as_csv(row[:-1] if not row[-1] else row for row in rows),
    "spaces": lambda rows: as_csv(with_labels([[" text ", *rows[0][1:]], *rows[1:]], " {} ".format, slice(None))),
    "letter case": lambda rows: as_csv(
        with_labels([["TEXT", "Relevant", *rows[0][2:]], *rows[1:]], str.upper, slice(-1, None))
    ),
    "yes": lambda rows: as_csv(with_labels(rows, lambda cell: cell.replace("true", "yes"))),
    "1": lambda rows: as_csv(with_labels(rows, lambda cell: cell.replace("true", "1"))),
    "NA for no label": lambda rows: as_csv(with_labels(rows, lambda cell: cell or "N/A")),
    "XLSX": lambda rows: as_xlsx(with_labels(rows, lambda cell: cell == "true" or cell or None)),
    "XLSX with title and notes": lambda rows: as_xlsx([["Reviews"], [], *rows], notes=[["Ask about row 3"]]),
    "Parquet": as_parquet,
}


def gist(documents):
    return [(d.text, d.relevant, [(o.category, o.polarity) for o in d.opinions]) for d in documents]


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_habit_gives_the_clean_result(shape, habit):
    found = read(HABITS[habit](SHAPES[shape])).documents
    assert gist(found) == [(text, True, opinions) for text, opinions in zip(TEXTS, OPINIONS, strict=True)]


@pytest.mark.parametrize(
    "cell", ["a b;c", "a b | c", "a b,c", "a b\nc", '["a b", "c"]', "['a b', 'c']", "['a b' 'c']", "[a b, c]"]
)
def test_lists_of_labels(cell):
    assert read(as_csv([["review", "tags"], ["x y", cell]])).documents[0].opinions == (Opinion("a b"), Opinion("c"))


@pytest.mark.parametrize(
    ("label", "meant"),
    [
        ("FOOD#QUALITY", ("FOOD#QUALITY",)),
        ("FOOD#QUALITY#Positive", ("FOOD#QUALITY", "positive")),
        ("check-in (neg)", ("check-in", "neg")),
        ("Atmosphäre: gut", ("Atmosphäre", "gut")),
    ],
)
def test_a_label_may_carry_its_polarity(label, meant):
    assert read(f"text,labels\nx,{label}").documents[0].opinions == (Opinion(*meant),)


def test_one_label_is_a_polarity_and_own_names_serve_both_tasks():
    assert [(d.polarity, d.opinions) for d in read("text,label\na,Positive\nb,neg").documents] == [
        ("positive", ()),
        ("neg", ()),
    ]
    assert [(d.polarity, d.opinions) for d in read("text,label\na,5").documents] == [("5", (Opinion("5"),))]


def test_aspect_columns_of_yes_and_no_and_of_own_words():
    ticked = read("text,stars,wifi,bed\na b,5,TRUE,0\nc d,3,no,x").documents
    assert [d.opinions for d in ticked] == [(Opinion("wifi"),), (Opinion("bed"),)]
    own = read("text,city,wifi,bed\na b,Rome,good,bad\nc d,Oslo,bad,good")
    assert own.documents[0].opinions == (Opinion("wifi", "good"), Opinion("bed", "bad"))
    assert "aspects: 'wifi', 'bed'; not used: 'city'" in own.origin.column_roles


def test_targets_by_offsets_or_by_their_words():
    rows = ["id,sentence,aspect,term,sentiment,from,to", "7,😊 steak and tea and tea,drinks,tea,positive,,"]
    rows += [
        ",,drinks,tea,negative,,",
        "7,😊 steak and tea and tea,food,steak,neutral,3.0,8.0",
        "7,😊 steak and tea and tea,all,NULL,neutral,0,0",
    ]
    (document,) = read("\n".join(rows)).documents
    assert [(o.start, o.end) for o in document.opinions] == [(12, 15), (20, 23), (2, 7), (None, None)]


def test_the_user_names_columns_sheet_and_separator():
    content = as_xlsx([["text", "label"], ["x", "y"]], May=[["Nr", "Antwort", "Thema"], [4, "zu laut", "a#b"]])
    columns = {"text": ("antwort",), "labels": ("Thema",), "id": ("Nr",)}
    found = read(content, columns=columns, sheet="may", separator="#").documents
    assert found == [Document(4, "zu laut", opinions=(Opinion("a"), Opinion("b")))]


@pytest.mark.parametrize(
    ("content", "polarity", "opinions"),
    [
        ("text,food,price\na,+,-", None, ["food:positive", "price:negative"]),
        ("text,food,price\na,very negative,not mentioned\nb,positive,positive", None, ["food:very negative"]),
        ("text,category,food,price\na,Thai,positive,\nb,Thai,,negative", None, ["food:positive"]),
        ("text,aspect,label\na,food,1\na,price,0", None, ["food:1", "price:0"]),
        ("text,sentiment,label\na,positive,1", "positive", []),
        ("text,airline_sentiment,airline\na,negative,X", "negative", []),
        ("text,sentiment,verified,recommend\na,negative,TRUE,no", "negative", []),
        ("text,term\na,a", None, ["(term):None"]),
        ("text,target\na,food", "food", ["food:None"]),
        ("text,label\na,very_positive", "very_positive", []),
        ('text,category\na,"Home, Kitchen"', None, ["Home, Kitchen:None"]),
        ('text,labels\na,"food, drinks"\nb,"food, drinks; price"', None, ["food, drinks:None"]),
        ("text,labels\na,\"{'y', 'x'}\"", None, ["x:None", "y:None"]),
        ('{"text": {"0": "a"}, "label": {"0": "negative"}}', "negative", []),
        ('{"text": "a", "food": "positive", "price": null}', None, ["food:positive"]),
        ('{"data": "a", "text2": 1, "sentence": "a", "label": ["positive"], "Comments": []}', "positive", []),
    ],
)
def test_columns_that_could_be_misread(content, polarity, opinions):
    first = read(content).documents[0]
    assert (first.text, first.polarity) == ("a", polarity)
    assert [f"{o.category}:{o.polarity}" for o in first.opinions or ()] == opinions


def test_lines_of_text_with_commas_are_no_table(tmp_path):
    (tmp_path / "texts").write_text("Great food\nGood content, bad audio\nThanks for the review, feedback, and help")
    assert detect(InputFile(tmp_path / "texts", purpose="texts")) is plain_text.FORMAT


def test_a_tsv_without_quoting():
    assert len(read('text\tlabel\n"Great\tpositive\nA screen of 15"\tneutral').documents) == 2
    assert read('text\tlabel\n"Great" food\tpositive').documents[0].text == '"Great" food'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "The soup was far too cold,negative\nWe liked it a lot,positive",
            ":1: 'The soup was far too cold' looks like a text",
        ),
        ("pros,cons,label\nnice bed,loud bar,a", "--column text=cons  (documents 1"),
        ("Great food,positive\nRude staff,negative", "the header seems to be missing"),
        ("Answer,Comments,label\nthe food was great and fast,ok,a", "--column text=Answer"),
        ("text,aspect1,sentiment1,aspect2,sentiment2\na,tea,positive,pie,negative", "--column 'category=aspect*'"),
        ('text,labels\na,"[1, 0, 1]"', "a vector of 0 and 1"),
        ("text,stars\ngood,5", "--column polarity=stars"),
        ("text,label\nok,a\nslow, but good,b", ":3: 3 cells, but the header on line 1 has 2"),
        ('text,label\n"two\nlines",a\n"open,b\nc,d', ":4: a quote is not closed"),
        ("text,Text,label\na,b,c", "two columns are named"),
        ("text,aspects,polarity\na,x;y;z,positive;negative", ":2: 2 polarities stand beside 3 categories"),
        (as_xlsx([["text", "label"]], b=[["text", "label"]]), "Name one with --sheet"),
        (b"\xd0\xcf\x11\xe0", "Save it as XLSX or CSV"),
        ("text,label\n" + "\n".join(f"a,l{n // 2}" for n in range(10002)), ":10002: over 5,000 different labels"),
        ("text,label\n" + "a" * 1_000_001 + ",b", ":2: the text has over"),
        ("text," + "," * 5000 + "label\na,b", "over 5,000 columns"),
        ('[{"text": "a", "label": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_an_unclear_file_names_the_cause_and_the_way_out(content, message):
    with pytest.raises(InputError) as error:
        read(content)
    assert message in str(error.value)


def test_a_parquet_file_with_a_nested_column_in_several_row_groups():
    opinions = [{"category": "food", "polarity": "positive"}]
    table = pyarrow.table({"text": [f"Soup {number}" for number in range(6)], "labels": [opinions] * 6})
    parquet.write_table(table, stream := io.BytesIO(), row_group_size=2)
    assert [document.opinions for document in read(stream.getvalue()).documents] == [(Opinion("food", "positive"),)] * 6


def test_too_many_cells_are_refused_before_they_are_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr("aspectune.data.limits.CELLS", 200_000)
    (tmp_path / "wide.csv").write_text("text,label" + ",ab" * 98 + "\n" + ("ab," * 99 + "ab\n") * 2001)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="200,000 cells"):
            read_labelled(tmp_path / "wide.csv")
        assert tracemalloc.get_traced_memory()[1] < 8 * (tmp_path / "wide.csv").stat().st_size
    finally:
        tracemalloc.stop()


def test_an_entity_in_an_xlsx_file_is_not_expanded():
    original, stream = zipfile.ZipFile(io.BytesIO(as_xlsx([["text", "label"], ["HERE", "b"]]))), io.BytesIO()
    with zipfile.ZipFile(stream, "w") as changed:
        for name in original.namelist():
            content = original.read(name)
            entity = b'<!DOCTYPE x [<!ENTITY e "expanded">]>' + content.replace(b"HERE", b"&e;")
            changed.writestr(name, entity if b"HERE" in content else content)
    with pytest.raises(InputError, match="not a readable XLSX"):
        read(stream.getvalue())


@pytest.mark.parametrize("kind", [",", ";", "\t", "xlsx"])
@given(before=st.text("a =+-@'\",;\t\n😊ü_x0", max_size=12), after=st.text("a ,\n😊", max_size=5))
def test_what_is_written_reads_back(tmp_path_factory, kind, before, after):
    opinions = (Opinion("a, b", "negative", len(before), len(before) + 4), Opinion("=c", "neutral"))
    document, path = (
        Document("r1", f"{before}soup{after}", False, "neutral", opinions),
        tmp_path_factory.getbasetemp() / "table",
    )
    for has_spans in (True, False):
        layout = table_writers.RowLayout(has_spans=has_spans, has_relevance=True, has_polarity=True)
        if kind == "xlsx":
            write_file([(document, document)], "xlsx", path, ",", layout)
        else:
            with path.open("w", encoding="utf-8", newline="") as stream:
                table_writers.write_delimited([(document, document)], layout, stream, kind)
        spanless = replace(document, opinions=tuple(replace(o, start=None, end=None) for o in opinions))
        assert read_labelled(path, purpose="predictions").documents == [document if has_spans else spanless]
