"""`score`, and the shared tasks' rules."""

import json

import pytest

from aspectune.data.document import Document, Opinion
from aspectune.data.formats.jsonl import to_line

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


def test_predictions_for_sentences_are_scored_at_text_level(score):
    gold = [document(["A"], id="r:0", group="r"), document(["B"], id="r:1", group="r")]
    assert score([document(["B"], id="r:0"), document(["A"], id="r:1")], gold, "aspects", "--level=text")[0]["f1"] == 1


def test_predictions_with_a_row_for_each_opinion(cli, tmp_path):
    rows = ["a b,food,positive", "c d,food,negative", "a b,tea,negative"]
    (tmp_path / "gold").write_text("\n".join(["text,category,polarity", *rows]))
    (tmp_path / "judged").write_text("text,predicted_labels\na b,food:positive\nc d,food:negative\na b,tea:negative")
    for task in ("opinions", "pair-polarity"):
        assert json.loads(cli("score", tmp_path / "judged", tmp_path / "gold", "--task", task, "--json")[1])["f1"] == 1
