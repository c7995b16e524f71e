"""Tables in their authors' own layouts: read right, or refused with flags that work."""

import json
import random
import re
import shlex
from itertools import permutations

import pytest
from helpers import opinions_in_words, read
from hypothesis import given
from hypothesis import strategies as st
from sample_files import as_csv

from aspectune import InputError

TEXT = "The soup was lovely but the waiter sulked."
WHOLE = ["food positive soup", "service negative waiter"]
CATEGORIES, TERMS = ["food positive", "service negative"], ["positive soup", "negative waiter"]
PARTS = [("food", "positive", "soup"), ("service", "negative", "waiter")]
DISHES = [
    f"{first}{second}" for first in ("rye", "oat", "pea", "fig", "egg") for second in ("loaf", "cake", "pie", "bun")
]


def with_cells(**cells):
    return as_csv([["text", *cells], [TEXT, *cells.values()]])


def said(content, **reading):
    return opinions_in_words(read(content, **reading).documents)


def doubts(content):
    return " ".join(read(content).origin.warnings)


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
@pytest.mark.parametrize(
    "write", [json.dumps, repr, lambda cell: repr(cell).replace("'", "")], ids=["JSON", "Python", "bare"]
)
@pytest.mark.parametrize("name", ["labels", "annotation"])
def test_triples_in_any_order(order, write, name):
    assert said(with_cells(**{name: write([tuple(parts[n] for n in order) for parts in PARTS])})) == [WHOLE]


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        ({"label": "{food, positive}, {service, negative}"}, CATEGORIES),
        ({"label": "(food, positive); (service, negative)"}, CATEGORIES),
        ({"label": "{food: positive, service: negative}"}, CATEGORIES),
        ({"label": "{('food', 'positive'), ('service', 'negative')}"}, CATEGORIES),
        ({"label": [("food", "good"), ("service", "bad")]}, ["food good", "service bad"]),
        ({"label": [["food", 1], ["service", -1]]}, ["food 1", "service -1"]),
        ({"label": {"positive": ["food"], "negative": ["service"]}}, CATEGORIES),
        ({"label": {"food": {"sentiment": "positive", "term": "soup"}}}, WHOLE[:1]),
        ({"sentiment": {"food": "positive", "service": "negative"}}, CATEGORIES),
        ({"gold": "food:positive; service:negative"}, CATEGORIES),
        ({"label": [{"aspect": "food", "label": "positive"}]}, CATEGORIES[:1]),
        ({"label": [{"aspect": "soup", "category": "food", "sentiment": "positive"}]}, WHOLE[:1]),
        (
            {"label": [["food", ["soup", 4, 8], "positive"], ["price", [None, 0, 0], "neutral"]]},
            [WHOLE[0], "price neutral"],
        ),
        ({"label": ["soup", "food", "positive"]}, WHOLE[:1]),
        ({"quads": [("soup", "food", "lovely", "positive"), ("waiter", "service", "sulked", "negative")]}, WHOLE),
        ({"triplets": [([1], [3], "positive"), ([6], [7], "negative")], "category": "Dining"}, TERMS),
        ({"aspectTerms": [{"term": "soup", "polarity": "positive"}]}, TERMS[:1]),
        (
            {"aspectTerms": [{"term": "noaspectterm", "polarity": "none"}, {"term": "soup", "polarity": "positive"}]},
            TERMS[:1],
        ),
        ({"aspects": {"term": ["soup", "waiter"], "polarity": ["positive", "negative"]}}, TERMS),
        ({"terms": "soup; waiter", "polarities": "positive; negative"}, TERMS),
        ({"terms": ["soup", "waiter"], "categories": ["food", "service"], "tones": ["positive", "negative"]}, WHOLE),
        ({"category": "food", "aspect": "soup", "polarity": "positive"}, WHOLE[:1]),
        ({"category": "food", "target": "implicit", "polarity": "positive"}, CATEGORIES[:1]),
        ({"aspect": "soup", "from": 4, "to": 8, "polarity": "positive"}, TERMS[:1]),
        ({"word": "soup", "a": 4, "b": 8, "sentiment": "positive"}, TERMS[:1]),
        ({"word": "soup", "a": 4, "b": 8, "polarity": "positive"}, TERMS[:1]),
        ({"word": "soup", "polarity": "positive"}, TERMS[:1]),
        ({"thing": "soup", "a": 4, "b": 8, "polarity": "positive"}, TERMS[:1]),
        ({"term": "soup", "polarity": "positive"}, TERMS[:1]),
        ({"entity": "soup", "label": "\N{MINUS SIGN}1"}, ["\N{MINUS SIGN}1 soup"]),
        ({"aspek": "food", "sentimen": "positive"}, CATEGORIES[:1]),
        ({"tags": "O B-positive O O O O B-negative O"}, TERMS),
    ],
    ids=str,
)
def test_layouts(cells, meant):
    assert said(with_cells(**cells)) == [meant]
    assert said(json.dumps({"text": TEXT, **cells})) == [meant]


def test_words_with_their_tags_and_a_marked_text():
    assert said(json.dumps({"tokens": ["Hot", "pea", "soup"], "tags": ["O", "B-POS", "I-POS"]})) == [["pos pea soup"]]
    (document,) = read("text,aspect,sentiment\ntea or $T$,tea,negative").documents
    assert (document.text, document.opinions[0].start) == ("tea or tea", 7)


@pytest.mark.parametrize("values", [("positiva", "negativa"), ("正面", "负面"), ("olumlu", "olumsuz")], ids=str)
@pytest.mark.parametrize("name", ["hasil", "label", "情感"])
def test_a_lone_column_of_polarities(values, name):
    documents = read(as_csv([["text", name], *zip("ab", values, strict=True)])).documents
    assert [(document.polarity, document.opinions) for document in documents] == [(value, None) for value in values]


def test_many_names_from_the_texts_are_targets_and_few_are_categories():
    def table(names):
        return as_csv([["text", "aspect", "polarity"], *([f"Fine {name}.", name, "positive"] for name in names)])

    assert read(table(DISHES)).documents[0].opinions[0].category == "(term)"
    assert said(table(DISHES), columns={"category": ("aspect",)})[0] == ["ryeloaf positive"]
    assert said(table(DISHES[:2]))[0] == ["ryeloaf positive"]


def test_a_key_that_is_not_used_is_named():
    assert "the key 'holder' is not used" in doubts(with_cells(labels=[{"category": "food", "holder": "me"}]))


@pytest.mark.parametrize(
    "content",
    [
        "The soup was far too cold.,negative\nWe liked it a lot.,positive",
        "text,rater 1 label,rater 2 label\na b,positive,negative",
        "text,my food,price\na b,1,-2\nc d,-2,-1\ne f,-2,-2",
        "text,a,b,c\na b,0,1,-1\nc d,1,0,0",
        "text,a,b,c\na b,0,1,-1\nc d,1,0,0\ne f,1,1,1",
        "pros,cons,label\nnice bed,loud bar,a",
        "text,Sterne\na b,5\nc d,1",
        "text,facet,sentiment\na b,food,positive\na b,price,negative",
        "text,sentiment,food,price\na b,positive,2,-2\nc d,negative,-2,2",
        "text,product,category,sentiment\na b,lamp,Home,positive",
        as_csv([["text", "labels"], *([f"We had a {dish}.", f"{dish} of note"] for dish in DISHES)]),
    ],
    ids=lambda content: content[:24],
)
def test_each_flag_that_a_refusal_prints_works(cli, tmp_path, content):
    (tmp_path / "data.csv").write_text(content)
    code, out, _ = cli("check", tmp_path / "data.csv", "--json")
    flags = re.findall(r"\n  (--.*)  \(", json.loads(out)["findings"][0]["message"])
    assert (code, bool(flags)) == (2, True)
    assert [flag for flag in flags if cli("check", tmp_path / "data.csv", *shlex.split(flag))[0]] == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *(
            (with_cells(labels=cell), "holds a vector")
            for cell in ("[0 1 0]", "0,1", "[2, 0, 0]", "0110", "[1.0, 0.0]")
        ),
        (with_cells(labels="[('food', 'positive'), ('serv"), "looks like a piece of a list"),
        (with_cells(labels=[["food", "taste"]]), "in which no polarity is known"),
        (with_cells(terms=["soup", "waiter"], polarity=["positive"]), "2 in 'terms', 1 in 'polarity'"),
        (as_csv([["text", "sentiment"], *(["a b", n / 97] for n in range(30))]), "are all different"),
        ("12\nthe food was good [+1]\n[food, good +1], [staff, kind +1]\n\n13\nnil\n", "unknown format"),
        ("<corpus>\n<item>a, b</item></corpus>", "none of the columns 'item' is known to hold labels"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_cannot_be_labels_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_prodigy_may_ask_about_a_text_several_times():
    asked = [("FOOD", "accept"), ("PRICE", "reject"), ("STAFF", "accept")]
    lines = (json.dumps({"text": "a b", "label": label, "answer": answer}) for label, answer in asked)
    assert said("\n".join(lines)) == [["FOOD", "STAFF"]]
    assert said(
        json.dumps({"text": "a", "options": [{"id": "X"}, {"id": "Y"}], "accept": ["Y"], "answer": "accept"})
    ) == [["Y"]]


@given(st.lists(st.sampled_from(["😊", "soup", "tea", "ü"]), min_size=1, max_size=6), st.data())
def test_offsets_that_count_code_points_are_never_moved(words, data):
    text, index = " ".join(words), data.draw(st.integers(0, len(words) - 1))
    start = len(" ".join([*words[:index], ""]))
    span = [start, start + len(words[index])]
    (opinion,) = read(json.dumps({"text": text, "label": [[*span, "x"]]})).documents[0].opinions
    assert [opinion.start, opinion.end] == span


def test_tables_of_random_cells_give_documents_or_a_clear_error():
    chance = random.Random(0)
    names = ["labels", "label", "aspect", "category", "term", "terms", "polarity", "sentiment", "from", "to"]
    names += ["ordinal", "answer", "tags", "note", "id"]
    keys = ["aspect", "category", "term", "text", "polarity", "label", "start", "end", "choices", "food"]
    keys += ["positive", "opinions"]
    atoms = ["soup", "waiter", "food", "positive", "good", "NULL", "accept", "O", "B-x", "$T$", "", "(a"]
    atoms += [0, 1, 4, 8, -1, 1e99, None, True]

    def value(depth):
        kind = chance.random() + 0.25 * depth
        if kind < 0.45:
            return [value(depth + 1) for _ in range(chance.randrange(4))]
        if kind < 0.6:
            return {key: value(depth + 1) for key in chance.sample(keys, chance.randrange(4))}
        return chance.choice(atoms)

    refused = 0
    for _ in range(1500):
        header = chance.sample(names, chance.randint(1, 4))
        rows = [
            {"text": chance.choice([TEXT, "a $T$", ""]), **{name: value(0) for name in header}}
            for _ in range(chance.randint(1, 3))
        ]
        content = json.dumps(rows) if chance.random() < 0.5 else as_csv([rows[0], *(row.values() for row in rows)])
        try:
            documents = read(content).documents
        except InputError:
            refused += 1
            continue
        spans = [(o.start, o.end, len(d.text)) for d in documents for o in d.opinions or () if o.start is not None]
        assert all(0 <= start < end <= length for start, end, length in spans), content
    assert refused < 1200


def test_rows_with_an_annotation_id_are_not_all_label_studios():
    rows = "annotation_id,id,text,aspect,label\n1,r1,a b,food,positive\n2,r1,a b,price,negative"
    assert said(rows) == [["food positive", "price negative"]]


def test_a_repair_is_counted_once_for_each_cell():
    repairs = read("text,aspect,sentiment\na b,food,Positive\nc d,food,Positive").origin.repairs
    assert repairs.counts == {"polarity 'Positive' read as 'positive'": 2}


def test_fields_among_aspects_are_named_with_the_flags_that_drop_them(cli, tmp_path):
    unsaid = dict.fromkeys(("food", "price", "staff", "room"), "sin mención")
    fields = [unsaid | {"food": "positivo", "summary": "all fine"}, unsaid | {"price": "negativo", "churn": True}]
    (tmp_path / "data.json").write_text(json.dumps([{"text": str(own), "labels": own} for own in fields]))
    flags = re.findall(r"--drop (?:'[^']*'|\w+)", cli("check", tmp_path / "data.json")[1])
    assert flags == ["--drop 'sin mención'", "--drop summary", "--drop churn"]
