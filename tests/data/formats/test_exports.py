"""Labelling tools' exports, in the shapes that their documentation and exporters give."""

import json

import pytest
from helpers import read
from sample_files import as_csv

from aspectune.data.document import NO_CATEGORY, Opinion

TEXT, SOUP = "😊 cold soup", Opinion("food", "negative", 7, 11)
REGION = {"start": 7, "end": 11, "text": "soup"}
MINIMAL = {
    "text": TEXT,
    "id": 3,
    "ner": [{**REGION, "start": 8, "end": 12, "labels": ["food:negative"]}],  # counted in UTF-16
    "sentiment": "Negative",
    "annotator": 1,
    "annotation_id": 9,
    "lead_time": 4.2,
}


def result(name, kind, **value):
    return {"id": "r1", "from_name": name, "to_name": "text", "type": kind, "value": value}


RESULTS = [
    result("aspect", "labels", **REGION, labels=["food"]),
    result("tone", "choices", **REGION, choices=["Negative"]),
    result("sentiment", "choices", choices=["Negative"]),
]
FULL = [
    {
        "id": 3,
        "data": {"text": TEXT, "category": "a product's"},
        "annotations": [{"result": RESULTS}, {"result": [], "was_cancelled": True}],
    },
    {"id": 4, "data": {"text": "not yet labelled"}, "annotations": [], "predictions": [{"result": RESULTS}]},
]
EXPORTS = {
    "Label Studio JSON": json.dumps(FULL, indent=2),
    "Label Studio JSON-MIN": json.dumps([{**MINIMAL, "ner": [], "annotation_id": 8}, MINIMAL]),
    "Label Studio CSV": as_csv([MINIMAL, [json.dumps(v) if isinstance(v, list) else v for v in MINIMAL.values()]]),
    "Label Studio CSV, older": as_csv([MINIMAL, MINIMAL.values()]),
    "doccano spans": json.dumps(
        {"id": 3, "text": TEXT, "label": [[7, 11, "food"], [7, 11, "negative"]], "Comments": []}
    ),
    "doccano relations": json.dumps(
        {
            "id": 3,
            "text": TEXT,
            "relations": [],
            "entities": [{"id": 1, "label": "food#negative", "start_offset": 7, "end_offset": 11}],
        }
    ),
    "doccano intents": json.dumps({"text": TEXT, "cats": ["negative"], "entities": [[7, 11, "food:negative"]]}),
    "CoNLL": "-DOCSTART- -X- O\n\n😊 -X- _ O\ncold -X- _ O\nsoup -X- _ B-food-negative\n",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_opinion(name):
    (document,) = read(EXPORTS[name]).documents
    assert (document.text, document.opinions) == (TEXT, (SOUP,))
    assert document.polarity == ("negative" if "Label Studio" in name or "intents" in name else None)


def test_lists_of_choices():
    expected = (Opinion("food"), Opinion("price"))
    assert read('{"id": 1, "data": "so very good", "label": ["food", "price"]}').documents[0].opinions == expected
    minimal = [{"text": "a", "thema": {"choices": ["food", "price"]}}, {"text": "b", "thema": "food"}]
    assert [d.opinions for d in read(json.dumps(minimal)).documents] == [expected, expected[:1]]


def test_conll_spans():
    first, second = read("hot\tB-POS\ntea\tI-POS\ncake\tB-POS\n#\tO\n\n\nthe\tO\nbar\tI\n").documents
    assert first.opinions == (Opinion(NO_CATEGORY, "pos", 0, 7), Opinion(NO_CATEGORY, "pos", 8, 12))
    assert (first.text, second.opinions) == ("hot tea cake #", (Opinion(NO_CATEGORY, None, 4, 7),))


def test_the_semeval_2014_layout():
    terms = '<aspectTerms><aspectTerm term="soup" polarity="negative" from="7" to="11"/></aspectTerms>'
    categories = '<aspectCategories><aspectCategory category="food" polarity="conflict"/></aspectCategories>'
    (document,) = read(f"<sentences><sentence><text>{TEXT}</text>{terms}{categories}</sentence></sentences>").documents
    assert document.opinions == (Opinion("food", "conflict"), Opinion(NO_CATEGORY, "negative", 7, 11))
