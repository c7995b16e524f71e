from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from helpers import sample
from hypothesis import given
from hypothesis import strategies as st

from aspectune import InputError
from aspectune.data.document import Document, Opinion, categories_in
from aspectune.tasks import TASKS
from aspectune.tasks.base import Output, Scheme
from aspectune.tasks.words import find_words

TARGETS = TASKS["targets"]


def perfect(task, document, scheme):
    """The annotation from outputs that equal the targets."""
    target = task.target(document, scheme)
    if task.kind == "tags":
        output = Output(np.ones(len(target), dtype=np.float32), target)
    elif task.kind == "labels":
        output = Output(np.isin(np.arange(len(scheme.labels)), target).astype(np.float32))
    else:
        output = Output(np.eye(len(scheme.labels), dtype=np.float32)[target])
    return lambda given=document: task.annotate(given, output, scheme)


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
class TestContract:
    @pytest.fixture
    def gold(self, task):
        """Without two polarities on one category, which a pair cannot express."""
        clear = [
            d for d in sample("train") if len({(o.category, o.polarity) for o in d.opinions}) == len(categories_in([d]))
        ]
        return task.select(clear, "sample")

    def test_targets_lead_back_to_the_gold(self, task, gold):
        scheme = task.scheme(gold, {})
        for part in task.parts(scheme) or [task]:
            own = part.scheme(gold, {})
            assert all(0 <= value < task.classes(scheme) for d in gold for value in part.target(d, own))
        metrics = task.score([perfect(task, d, scheme)() for d in gold], gold)
        assert (metrics["f1"], metrics["precision"], metrics["recall"]) == (1, 1, 1)
        assert tuple(metrics["per_label"]) == task.labels(gold)
        assert set(task.objectives) - {"accuracy"} <= set(metrics)

    def test_a_prediction_carries_nothing_over_from_the_gold(self, task, gold):
        scheme = task.scheme(gold, {})
        for document in gold[:20]:
            given = tuple(replace(o, polarity=None) for o in document.opinions) if "given" in task.role else None
            bare, annotate = Document(document.id, document.text, opinions=given), perfect(task, document, scheme)
            assert task.example(document, scheme) == task.example(bare, scheme)
            assert annotate(document) == annotate(bare)

    def test_data_without_its_labels_is_refused(self, task):
        with pytest.raises(InputError, match=f"reviews.jsonl: none of its 1 documents has {task.needs}"):
            task.select([Document(1, "text")], "reviews.jsonl")


def opinions(*items, text="a b c d e f"):
    return Document(1, text, opinions=tuple(Opinion(*item) for item in items))


def test_sets_are_scored_by_micro_f1_and_duplicates_count_once():
    gold = [opinions(["A"], ["A"], ["B"]), opinions(["C"]), opinions()]
    metrics = TASKS["aspects"].score([opinions(["A"]), opinions(["C"]), opinions(["A"], ["B"])], gold)
    assert metrics["precision"] == 2 / 4
    assert metrics["recall"] == 2 / 3
    assert metrics["f1"] == pytest.approx(4 / 7)
    assert metrics["per_label"]["B"] == {"f1": 0, "precision": 0, "recall": 0, "support": 1}


def test_irrelevant_documents_take_part_only_in_document_tasks():
    document = Document(1, "text", relevant=False, polarity="neutral")
    assert [name for name, task in TASKS.items() if task.takes_part(document)] == ["relevance", "polarity"]


def test_a_missing_polarity_names_its_place():
    with pytest.raises(InputError, match=r"f.xml:7: the opinion on A has no polarity"):
        TASKS["aspect-polarity"].select([Document(1, "t", opinions=(Opinion("A"),), place="f.xml:7")], "f.xml")


@pytest.mark.parametrize(
    ("spans", "exact", "overlap"),
    [
        ([("A", "positive", 4, 7)], 1, 1),
        ([("A", "positive", 2, 9)], 0, 1),
        ([("A", "positive", 0, 7)], 0, 0),
        ([("A", "negative", 4, 7)], 0, 0),
        ([("A", "positive", 4, 5), ("A", "positive", 6, 7)], 0, 2 / 3),
    ],
)
def test_exact_and_overlap_f1(spans, exact, overlap):
    gold = opinions(("A", "positive", 4, 7), ("A", "positive", 4, 7), ("B", "neutral"))
    metrics = TARGETS.score([opinions(*spans)], [gold])
    assert (metrics["f1"], metrics["f1_overlap"]) == (exact, overlap)


def test_spans_that_tags_cannot_express_count_as_misses():
    text = "Zugausfall am Gleis"
    gold = opinions(("A", "neutral", 0, 3), ("A", "neutral", 14, 19), ("B", "neutral", 14, 19), text=text)
    labels = TARGETS.labels([gold])
    predicted = perfect(TARGETS, gold, Scheme(labels))()
    assert [text[o.start : o.end] for o in predicted.opinions] == ["Zugausfall", "Gleis"]
    assert TARGETS.score([predicted], [gold])["recall"] == 1 / 3


@pytest.mark.parametrize(
    ("text", "words"),
    [("S-Bahn, spa\u0308t!", ["S", "-", "Bahn", ",", "spa\u0308t", "!"]), ("好吃ok👍🏽", ["好", "吃", "ok", "👍🏽"])],
)
def test_words(text, words):
    assert [text[start:end] for start, end in find_words(text)] == words


@given(st.text("ab ü\n-😊好", min_size=1), st.data())
def test_spans_on_word_boundaries_survive_tagging(text, data):
    words = find_words(text)
    cuts = sorted(data.draw(st.sets(st.integers(0, len(words)))))
    spans = [
        (data.draw(st.sampled_from(["A", "B:c"])), "neutral", words[first][0], words[stop - 1][1])
        for first, stop in pairwise(cuts)
        if data.draw(st.booleans())
    ]
    gold, labels = opinions(*spans, text=text), ("A:neutral", "B:c:neutral")
    predicted = perfect(TARGETS, gold, Scheme(labels))()
    assert TARGETS.items(predicted) == TARGETS.items(gold)


@pytest.mark.parametrize("objective", ["f1", "f1_macro"])
@given(cases=st.lists(st.tuples(st.sets(st.sampled_from("ABZ")), st.integers(1, 9), st.integers(1, 9)), min_size=1))
def test_no_threshold_beats_the_fitted_one(objective, cases):
    task, labels = TASKS["aspects"], ("A", "B")  # Z is a label that training never saw
    gold = [opinions(*categories) for categories, *_ in cases]
    outputs = [Output(np.array(tenths, dtype=np.float32) / 10) for _, *tenths in cases]

    def f1(threshold):
        predicted = [task.annotate(d, o, Scheme(labels, threshold)) for d, o in zip(gold, outputs, strict=True)]
        return task.score(predicted, gold)[objective]

    assert (
        f1(task.fit_threshold(gold, outputs, Scheme(labels), objective))
        >= max(map(f1, np.arange(0.05, 1, 0.1))) - 1e-12
    )
