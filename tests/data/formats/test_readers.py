import json

import pytest
from helpers import read
from hypothesis import given
from hypothesis import strategies as st
from sample_files import germeval

from aspectune import InputError
from aspectune.data.document import Document, Opinion
from aspectune.data.formats.jsonl import to_line


@pytest.mark.parametrize(
    ("text", "attributes", "span", "repair"),
    [
        ("Zug zu spät", {"target": "zu spät", "from": 4, "to": 11}, "zu spät", None),
        ("Zug zu spät", {"target": "NULL", "from": 0, "to": 0}, None, None),
        ("Zug zu spät", {"target": "NULL", "from": 4, "to": 6}, None, "NULL target"),
        ("Zug zu spät", {"target": "ug", "from": 1, "to": 3}, "ug", None),
        ("alle 10 min", {"target": "alle * min", "from": 0, "to": 11}, "alle 10 min", None),
        ("alle 10 min", {"target": "alle * min", "from": 0, "to": 4}, "alle", "first part"),
        ("alle 10 min", {"target": "alle * min", "from": 0, "to": 4, "from2": 8, "to2": 11}, "alle 10 min", "two seg"),
        ("Zug zu spät", {"target": "zu spät", "from": 11, "to": 4}, "zu spät", "nearest"),
        ("Zug zu spät", {"target": "ZUG", "from": 0, "to": 3}, "Zug", "case"),
        ("😊😊 Zug fährt", {"target": "Zug", "from": 5, "to": 8}, "Zug", "UTF-16"),
        ("Zug zu spät", {"target": "Bus", "from": 0, "to": 3}, "Zug", "offsets kept"),
        ("", {"target": "Bus", "from": 40, "to": 43}, None, "without a span"),
    ],
)
def test_offsets_are_checked_and_repairs_counted(text, attributes, span, repair, caplog):
    file = read(germeval(text, **attributes))
    (opinion,) = file.documents[0].opinions
    assert opinion.category == "Zugfahrt"
    assert (None if opinion.start is None else text[opinion.start : opinion.end]) == span
    assert [repair in what for what in file.origin.repairs.counts] == ([True] if repair else [])
    assert ("first at line 3" in caplog.text) == bool(repair)


@pytest.mark.parametrize(("written", "meant"), [(" negative", "negative"), ("positve", "positive")])
def test_misspelt_polarities(written, meant):
    file = read(germeval("x", polarity=written))
    assert file.documents[0].opinions[0].polarity == meant
    assert sum(file.origin.repairs.counts.values()) == 1


def test_tsv_has_no_quoting_and_a_varying_number_of_columns():
    rows = ['a\t"Bahn\tfalse\tneutral', "", 'b\tsagt "ok\ttrue\tnegative\tA#Haupt:negative B:neutral \t', ""]
    assert read("\n".join(rows)).documents == [
        Document("a", '"Bahn', False, "neutral", ()),
        Document("b", 'sagt "ok', True, "negative", (Opinion("A", "negative"), Opinion("B", "neutral"))),
    ]


def test_semeval_sentences():
    documents = read(
        '<Reviews><Review rid="r"><sentences>'
        '<sentence id="r:0"><text>Good tea</text><Opinions>'
        '<Opinion target="tea" category="DRINKS#QUALITY" polarity="conflict" from="5" to="8"/>'
        '<Opinion category="FOOD#PRICES" polarity=""/></Opinions></sentence>'
        '<sentence id="r:1" OutOfScope="TRUE"><text/><Opinions/></sentence>'
        "</sentences></Review></Reviews>"
    ).documents
    opinions = (Opinion("DRINKS#QUALITY", "conflict", 5, 8), Opinion("FOOD#PRICES"))
    assert documents == [
        Document("r:0", "Good tea", True, None, opinions, "r"),
        Document("r:1", "", False, None, (), "r"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "content",
    [germeval("Tür „zu“"), "a\tTür „zu“\ttrue\tneutral\n", '{"text": "Tür „zu“"}\n\n'],
    ids=["xml", "tsv", "jsonl"],
)
def test_encodings_and_windows_line_ends(content, encoding):
    assert read(content.replace("\n", "\r\n"), encoding).documents == read(content).documents


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", ":1: the file is empty"),
        (b"\x89PNG\x00\x00", "not a text file"),
        (b"PK\x03\x04\x00", "not a readable XLSX"),
        ('[{"text": "a", "label": "b"},', "array is not closed"),
        ('{"text": "a"}\n{"text": ', ":2: not valid JSON"),
        ('{"text": "a"}\n{"id": "a"}', ':2: no "text"'),
        ('{"text": 5}', '"text" is 5'),
        ('{"text": "a", "relevant": "maybe"}', "Write true or false"),
        ('{"text": "a", "opinions": ["food"]}', "Write an object"),
        ('{"text": "a", "opinions": [{"polarity": "positive"}]}', "no category"),
        ('{"text": "a", "opinions": [{"category": "c", "start": 0, "end": 9}]}', "does not lie in the text"),
        ('{"text": "a", "opinions": [{"category": "c", "start": 0}]}', "does not lie in the text"),
        ("a\tx\ttrue\tneutral\nrest of a text", ":2: 1 tab-separated"),
        ("Title\t\t\t\na\tx\ttrue\tneutral", ":1: no relevance"),
        ("a\tx\ttrue\tneutral\tAllgemein", "not category:polarity"),
        ("<Documents>\n<Document><text>a & b</text></Document></Documents>", ":2: broken XML"),
        ("<Documents><Document><text>a<br/>b</text></Document></Documents>", "holds the element <br>"),
        ("<Documents><Document/></Documents>", "has no <text>"),
        ('<?xml version="1.0"?><html><body>Hello</body></html>', "none of the columns 'body'"),
        ('<!DOCTYPE d [<!ENTITY a "aaaa">]><Documents>&a;</Documents>', "the entity 'a'"),
        (germeval("a", target="a", to="one"), ":3: the offset to='one'"),
    ],
)
def test_bad_files_name_the_place(content, message):
    with pytest.raises(InputError) as error:
        read(content)
    assert message in str(error.value)


def test_unknown_keys_and_half_emoji_are_reported():
    file = read(json.dumps({"text": "a\ud83d", "opinions": [], "stars": 5}))
    assert file.documents[0].text == "a\ufffd"
    assert len(file.origin.repairs.counts) == 2


@st.composite
def spanned(draw, alphabet):
    text = draw(st.text(alphabet, min_size=1))
    start = draw(st.integers(0, len(text) - 1))
    return text, start, draw(st.integers(start + 1, len(text)))


@given(st.lists(spanned(st.characters(codec="utf-8")), min_size=1, max_size=4), st.none() | st.booleans())
def test_json_lines_round_trip(cases, relevant):
    documents = [
        Document(number, text, relevant, "neutral", (Opinion("A#b:ü", "positive", start, end, 0.5),))
        for number, (text, start, end) in enumerate(cases)
    ]
    content = "\n".join(map(to_line, documents))
    assert len(content.splitlines()) == len(documents)
    assert read(content).documents == documents


@given(spanned("abü<&😊"))
def test_right_xml_offsets_are_never_moved(case):
    text, start, end = case
    file = read(germeval(text, target=text[start:end], from_=start, to=end))
    assert file.documents[0].opinions == (Opinion("Zugfahrt", "negative", start, end),)
    assert not file.origin.repairs.counts


def test_a_damaged_byte_in_utf_8_is_found():
    content = '{"text": "ü"}\n'.encode() + b'{"text": "\xfc"}'
    for encoding in (None, "utf-8"):
        with pytest.raises(InputError, match=":2: bytes that are not valid utf-8"):
            read(content, read_as=encoding)
