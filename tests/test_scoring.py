"""`score`, the preparation of gold, and the submission formats."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aspectune import InputError
from aspectune.data.document import Document, Opinion
from aspectune.data.jsonl import to_line
from aspectune.data.prepare import Preparation
from aspectune.data.read import read_labelled
from aspectune.data.write import WRITERS

TEXT = "the very late train was full"


def document(*opinions, id=1, text=TEXT, **fields):
    return Document(id, text, opinions=tuple(Opinion(*opinion) for opinion in opinions), **fields)


@pytest.fixture
def score(cli, tmp_path):
    def run(predicted, gold, task, *flags):
        for name, documents in (("predicted", predicted), ("gold", gold)):
            (tmp_path / name).write_text("\n".join(map(to_line, documents)))
        code, out, err = cli("score", tmp_path / "predicted", tmp_path / "gold", "--task", task, "--json", *flags)
        return (json.loads(out) if code == 0 else None), err

    return run


def test_germeval_is_not_f1_and_skips_documents_without_gold_opinions(score):
    gold = [document(["A"], ["B"]), document(id=2)]
    metrics, _ = score([document(["A"], ["C"]), document(["A"], id=2)], gold, "aspects")
    assert (metrics["f1"], metrics["semeval_slot1"], metrics["germeval"]) == pytest.approx((2 / 5, 2 / 5, 1 / 3))


@pytest.mark.parametrize(("span", "exact", "overlap"), [((9, 19), 1, 1), ((4, 23), 1 / 3, 1), ((0, 19), 1 / 3, 1 / 3)])
def test_germeval_targets_ignore_polarity_and_count_null_targets(score, span, exact, overlap):
    gold = document(["A", "negative", 9, 19], ["B", "neutral"])
    metrics, _ = score([document(["A", "positive", *span], ["B", "positive"])], [gold], "targets")
    assert (metrics["f1"], metrics["germeval"], metrics["germeval_overlap"]) == (0, exact, overlap)


def test_predictions_are_matched_by_id_and_absent_ones_are_misses(score):
    gold = [document([name], id=name, text=name) for name in "abc"]
    metrics, warnings = score([gold[2], gold[0], document(["z"], id="z")], gold, "aspects")
    assert (metrics["precision"], metrics["recall"]) == (1, 2 / 3)
    assert "1 documents, such as 'b', are absent" in warnings
    assert "no document has an id of the gold" in score([document(["z"])], gold, "aspects")[1]


def test_the_option_to_keep_only_documents_with_a_span(score):
    gold = [document(["A", "neutral", 0, 3]), document(["A", "neutral"], id=2)]
    assert score([gold[0]] * 2, gold, "targets")[0]["precision"] == 0.5
    assert score([gold[0]] * 2, gold, "targets", "--only-with-spans")[0]["precision"] == 1


@pytest.mark.parametrize(
    ("name", "left"), [("A", ["B:neutral"]), ("neutral", ["A:positive"]), ("A:neutral", ["A:positive", "B:neutral"])]
)
def test_dropping(name, left):
    gold = document(["A", "positive"], ["A", "neutral"], ["B", "neutral"], polarity="neutral")
    (found,) = Preparation(drop=(name,)).apply([gold])
    assert [f"{o.category}:{o.polarity}" for o in found.opinions] == left
    assert found.polarity == (None if name == "neutral" else "neutral")


def test_predictions_for_sentences_are_scored_at_text_level(score):
    gold = [document(["A"], id="r:0", group="r"), document(["B"], id="r:1", group="r")]
    assert score([document(["B"], id="r:0"), document(["A"], id="r:1")], gold, "aspects", "--level=text")[0]["f1"] == 1


def test_a_misspelt_drop_is_refused():
    with pytest.raises(InputError, match="Did you mean 'FOOD#QUALITY'"):
        Preparation(drop=("food#qualty",)).require_known([document(["FOOD#QUALITY"])])


def test_text_level_joins_sentences_and_merges_polarities():
    sentences = [
        document(["A", "positive", 0, 1], ["B", "neutral"], ["C", "neutral"], text="One.", group="r", relevant=True),
        document(["A", "neutral"], text="Alone.", id="x"),
        document(["A", "negative"], ["B", "positive"], text="Two.", group="r", relevant=True),
    ]
    merged = ["A", "conflict"], ["B", "positive"], ["C", "neutral"]
    expected = document(*merged, id="r", text="One. Two.", group="r", relevant=True)
    assert Preparation("text").apply(sentences) == [expected, sentences[1]]


@pytest.mark.parametrize("name", ["germeval-xml", "semeval-xml", "germeval-tsv", "jsonl"])
@given(text=st.text("a <&>\"'😊ü\t\r\n\x01\u2028]", max_size=20), data=st.data())
def test_what_is_written_reads_back(tmp_path_factory, name, text, data):
    start = data.draw(st.integers(0, len(text)))
    text = text[:start] + "<b>" + text[start:]
    found = document(["A&B", "negative", start, start + 3], ["C", "neutral"], id='"1', text=text, relevant=True)
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes("\n".join(WRITERS[name]([(found, found)])).encode())
    if name == "germeval-tsv":
        found = replace(found, opinions=(Opinion("A&B", "negative"), Opinion("C", "neutral")))
    blanked = {"jsonl": "", "germeval-tsv": "\t\r\n\u2028"}.get(name, "\x01")
    (read,) = read_labelled(path).documents
    assert replace(read, group=None) == replace(found, text="".join(" " if c in blanked else c for c in text))


def test_semeval_xml_keeps_reviews_and_their_level(tmp_path):
    documents = [
        document(["A", "neutral"], id="r:0", group="r", relevant=True),
        document(id="r:1", group="r", relevant=False),
        document(["A", "conflict"], id="s", group="s", relevant=True),
    ]
    (tmp_path / "out").write_text("\n".join(WRITERS["semeval-xml"](zip(documents, documents, strict=True))))
    assert read_labelled(tmp_path / "out").documents == documents
