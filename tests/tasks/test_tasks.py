from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aspectune import InputError
from aspectune.data.document import Document, Opinion
from aspectune.tasks import BUILT_IN_TASKS
from aspectune.tasks.calibration import fit_threshold
from aspectune.tasks.values import LabelSchema, Output
from aspectune.tasks.words import find_words
from aspectune.testing import TaskContract, perfect_output

TARGETS = BUILT_IN_TASKS["targets"]


def perfect(task, document, schema):
    """The prediction from outputs that equal the targets."""
    return task.decoder.decode(document, perfect_output(task, document, schema), schema)


class TestEveryBuiltInTask(TaskContract):
    @pytest.fixture(autouse=True, params=BUILT_IN_TASKS)
    def choose_task(self, request):
        self.task_name = request.param


def opinions(*items, text="a b c d e f"):
    return Document(1, text, opinions=tuple(Opinion(*item) for item in items))


def test_sets_are_scored_by_micro_f1_and_duplicates_count_once():
    gold = [opinions(["A"], ["A"], ["B"]), opinions(["C"]), opinions()]
    metrics = BUILT_IN_TASKS["aspects"].scorer.score([opinions(["A"]), opinions(["C"]), opinions(["A"], ["B"])], gold)
    assert metrics["precision"] == 2 / 4
    assert metrics["recall"] == 2 / 3
    assert metrics["f1"] == pytest.approx(4 / 7)
    assert metrics["per_label"]["B"] == {"f1": 0, "precision": 0, "recall": 0, "support": 1}


def test_irrelevant_documents_take_part_only_in_document_tasks():
    document = Document(1, "text", relevant=False, polarity="neutral")
    assert [name for name, task in BUILT_IN_TASKS.items() if task.annotations.takes_part(document)] == [
        "opinions",
        "relevance",
        "polarity",
    ]


def test_a_missing_polarity_names_its_place():
    with pytest.raises(InputError, match=r"f.xml:7: the opinion on A has no polarity"):
        BUILT_IN_TASKS["aspect-polarity"].select(
            [Document(1, "t", opinions=(Opinion("A"),), location="f.xml:7")], "f.xml"
        )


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
    metrics = TARGETS.scorer.score([opinions(*spans)], [gold])
    assert (metrics["f1"], metrics["f1_overlap"]) == (exact, overlap)


def test_spans_that_tags_cannot_express_count_as_misses():
    text = "Zugausfall am Gleis"
    gold = opinions(("A", "neutral", 0, 3), ("A", "neutral", 14, 19), ("B", "neutral", 14, 19), text=text)
    labels = TARGETS.annotations.labels([gold])
    predicted = perfect(TARGETS, gold, LabelSchema(labels))
    assert [text[o.start : o.end] for o in predicted.opinions] == ["Zugausfall", "Gleis"]
    assert TARGETS.scorer.score([predicted], [gold])["recall"] == 1 / 3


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
    predicted = perfect(TARGETS, gold, LabelSchema(labels))
    assert TARGETS.annotations.items(predicted) == TARGETS.annotations.items(gold)


@pytest.mark.parametrize("objective", ["f1", "f1_macro"])
@given(cases=st.lists(st.tuples(st.sets(st.sampled_from("ABZ")), st.integers(1, 9), st.integers(1, 9)), min_size=1))
def test_no_threshold_within_three_times_the_labels_beats_the_fitted_one(objective, cases):
    task, labels = BUILT_IN_TASKS["aspects"], ("A", "B")  # Z is a label that training never saw
    gold = [opinions(*categories) for categories, *_ in cases]
    outputs = [Output(np.array(tenths, dtype=np.float32) / 10) for _, *tenths in cases]

    def f1(threshold):
        predicted = [
            task.decoder.decode(d, o, LabelSchema(labels, threshold)) for d, o in zip(gold, outputs, strict=True)
        ]
        answers, labelled = (sum(len(d.opinions) for d in documents) for documents in (predicted, gold))
        return task.scorer.score(predicted, gold)[objective] if answers <= 3 * labelled else 0

    assert (
        f1(fit_threshold(task, outputs, gold, LabelSchema(labels), is_macro=objective == "f1_macro"))
        >= max(map(f1, np.arange(0.05, 1, 0.1))) - 1e-12
    )


@pytest.mark.parametrize(("copies", "expected"), [(1, 0.5), (100, 0.59), (10_000, 0.94)])
def test_a_threshold_is_pulled_toward_half_the_f1_as_far_as_the_data_is_thin(copies, expected):
    gold = [Document(1, "a", opinions=[Opinion("food"), Opinion("price")]), Document(2, "b", opinions=[])] * copies
    outputs = [Output(np.array([[0.99, 0.99]])), Output(np.array([[0.93, 0.1]]))] * copies
    arguments = BUILT_IN_TASKS["aspects"], outputs, gold, LabelSchema(("food", "price"))
    assert fit_threshold(*arguments, is_macro=False) == pytest.approx(0.96)
    assert fit_threshold(*arguments, is_macro=False, has_prior=True) == pytest.approx(expected, abs=0.02)
