"""The task `opinions`, without a network."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import read
from hypothesis import given
from hypothesis import strategies as st

from aspectune import Document, InputError, Opinion
from aspectune.data.document import NO_CATEGORY
from aspectune.tasks import bio
from aspectune.tasks.calibration import fit_threshold
from aspectune.tasks.objective import Objective, score_outputs
from aspectune.tasks.opinions import OPINIONS
from aspectune.tasks.values import Output
from aspectune.tasks.words import find_words
from aspectune.testing import perfect_output

TEXT = "soup good but dear , tea bad"
SOUP, TEA = (0, 4), (21, 24)
WHOLE = [
    ("food", "positive", *SOUP),
    ("price", "negative", *SOUP),
    ("food", "negative", *TEA),
    ("service", "negative"),
]
KINDS_OF_FILE = {
    "whole opinions": WHOLE,
    "categories": [("food", "positive"), ("food", "negative"), ("price", "negative")],
    "categories without polarity": [("food",), ("price",)],
    "terms": [(NO_CATEGORY, "positive", *SOUP), (NO_CATEGORY, "negative", *TEA)],
    "terms without polarity": [(NO_CATEGORY, None, *SOUP)],
    "categories and terms apart": [("food", "negative"), (NO_CATEGORY, "positive", *SOUP)],
    "a target and an implicit one": [("food", "positive", *SOUP), ("food", "positive")],
}


def document(opinions, **labels):
    return Document(1, TEXT, opinions=[Opinion(*opinion) for opinion in opinions], **labels)


def file_of(*documents):
    return OPINIONS.select(documents, "test")


def said(prediction):
    return {replace(opinion, confidence=None) for opinion in prediction.opinions or ()}


@pytest.mark.parametrize(
    "opinions",
    [
        pytest.param(WHOLE[:2], id="a span with two categories"),
        pytest.param([WHOLE[0], *WHOLE[2:]], id="a category with two polarities"),
        *(pytest.param(opinions, id=kind) for kind, opinions in KINDS_OF_FILE.items() if opinions is not WHOLE),
    ],
)
def test_what_is_learnt_by_heart_is_said_again(opinions):
    (gold,) = file_of(document(opinions))
    schema = OPINIONS.examples.schema([gold], {})
    output = perfect_output(OPINIONS, gold, schema)
    assert said(OPINIONS.decoder.decode(gold, output, schema)) == set(gold.opinions)
    assert score_outputs(OPINIONS, [output], [gold], schema, Objective())["f1"] == 1


@pytest.mark.parametrize(
    ("kind", "f1"),
    [
        ("whole opinions", 1),
        ("categories", 6 / 7),  # service is one too many
        ("categories without polarity", 4 / 5),
        ("terms", 4 / 5),  # the soup has a second polarity
        ("terms without polarity", 2 / 3),
    ],
)
def test_f1_compares_as_much_as_the_gold_has(kind, f1):
    metrics = OPINIONS.scorer.score([document(WHOLE)], file_of(document(KINDS_OF_FILE[kind])))
    assert metrics["f1"] == pytest.approx(f1)
    assert ("f1_span" in metrics, "f1_aspect" in metrics) == ("categories" not in kind, "terms" not in kind)


def test_each_part_has_its_own_score():
    guess = document([("food", "negative", *SOUP), ("price", "negative", *SOUP), ("service", "negative", *TEA)])
    metrics = OPINIONS.scorer.score([guess], file_of(document(WHOLE)))
    expected = {"f1": 2 / 7, "f1_aspect": 1, "f1_aspect_polarity": 6 / 7, "f1_span": 1, "f1_labelled_span": 2 / 6}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


def test_an_opinion_whose_polarity_was_left_blank_takes_any():
    gold = file_of(document([("food", "positive"), ("price",)]))
    assert OPINIONS.scorer.score([document([("food", "positive"), ("price", "negative")])], gold)["f1"] == 1


def test_without_opinions_the_texts_own_label_is_scored():
    gold = file_of(Document(1, "a", polarity="positive"), Document(2, "b", polarity="negative"), Document(3, "c"))
    assert OPINIONS.scorer.score([Document(1, "a", polarity="positive")] * 3, gold)["f1"] == 0.5
    gold = file_of(Document(1, "a", relevant=True), Document(2, "b", relevant=False))
    assert OPINIONS.scorer.score([Document(1, "a", relevant=True)] * 2, gold)["f1"] == 0.5


def test_a_kind_of_label_that_a_file_lacks_teaches_nothing():
    with_terms, _ = file_of(document([]), document(KINDS_OF_FILE["terms"]))
    with_categories, _ = file_of(document([]), document(KINDS_OF_FILE["categories"]))
    (irrelevant, _) = file_of(document([], relevant=False), document(WHOLE))
    schema = OPINIONS.examples.schema([document(WHOLE), irrelevant], {})

    def teaches(gold):
        (categories,) = OPINIONS.examples.auxiliary_targets(gold, schema, [7])["categories"]
        return bool(categories.weights.any()), bio.UNKNOWN not in OPINIONS.examples.target(gold, schema)

    assert list(map(teaches, (with_terms, with_categories, irrelevant))) == [
        (False, True),
        (True, False),
        (False, False),
    ]


def test_a_target_is_learnt_in_its_own_window_and_an_implicit_one_is_shared():
    (gold,) = file_of(document([("food", "positive", *TEA), ("price", "negative")]))
    targets = OPINIONS.examples.auxiliary_targets(gold, OPINIONS.examples.schema([gold], {}), [2, 1, 2, 2])[
        "categories"
    ]
    food, price = ([(target.truth[0, column], target.weights[0, column]) for target in targets] for column in (0, 4))
    assert food == [(0, 4), (0, 4), (0, 0), (1, 4)]
    assert price == [(1, 1)] * 4


def test_an_objective_that_the_gold_has_no_labels_for_is_refused():
    with pytest.raises(InputError, match=r"lacks the labels for f1_span\. Write f1 or f1_macro or f1_aspect"):
        Objective("f1_span").require_usable(OPINIONS, file_of(document(KINDS_OF_FILE["categories"])))


def random_output(schema, seed):
    random, word_count = np.random.default_rng(seed), len(find_words(TEXT))
    scale, windows = random.choice([0.5, 3, 200]), random.integers(1, 4)

    def probabilities(*shape):
        return ((1 + np.tanh(scale * random.normal(size=shape))) / 2).astype(np.float32)

    heads = OPINIONS.examples.auxiliary_heads(schema).items()
    further = {
        name: probabilities(word_count if head.per == "word" else windows, head.class_count) for name, head in heads
    }
    return Output(probabilities(word_count), random.integers(3, size=word_count).tolist(), further)


@pytest.mark.parametrize("kind", KINDS_OF_FILE)
@given(seed=st.integers(0, 2**32), threshold=st.floats(0, 1))
def test_the_output_is_consistent_for_any_logits(kind, seed, threshold):
    train = file_of(document(KINDS_OF_FILE[kind], polarity="neutral"), document([], relevant=False))
    schema = replace(OPINIONS.examples.schema(train, {}), threshold=threshold)
    output = random_output(schema, seed)
    prediction = OPINIONS.decoder.decode(train[0], output, schema)
    opinions = prediction.opinions

    assert prediction.relevant or not opinions
    assert len(said(prediction)) == len(opinions)
    assert all(round(threshold, 4) <= opinion.confidence <= 1 for opinion in opinions)
    assert {opinion.polarity for opinion in opinions} <= set(schema.labels or [None])
    assert {opinion.category for opinion in opinions} <= {opinion.category for opinion in train[0].opinions}
    spans = sorted({(opinion.start, opinion.end) for opinion in opinions if opinion.end})
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges) and set(edges) <= {edge for word in find_words(TEXT) for edge in word}
    stricter = OPINIONS.decoder.decode(train[0], output, replace(schema, threshold=(1 + threshold) / 2))
    assert said(stricter) <= said(prediction)
    if schema.labels:  # asked about its own opinions, the model gives each target the same polarity
        with_span = replace(prediction, opinions=[opinion for opinion in opinions if opinion.end])
        assert said(OPINIONS.on_given_aspects.decoder.decode(with_span, output, schema)) == said(with_span)


@given(seed=st.integers(0, 2**32))
def test_no_threshold_up_to_a_half_beats_the_fitted_one(seed):
    gold = file_of(*(document(WHOLE[:count]) for count in range(5)))
    schema = OPINIONS.examples.schema(gold, {})
    outputs = [random_output(schema, [seed, number]) for number in range(len(gold))]

    def f1(threshold):
        predicted = OPINIONS.decoder.decode_all(gold, outputs, replace(schema, threshold=threshold))
        answers = sum(len(OPINIONS.annotations.answers(*pair)) for pair in zip(predicted, gold, strict=True))
        labelled = sum(len(OPINIONS.annotations.items(truth)) for truth in gold)
        return OPINIONS.scorer.score(predicted, gold)["f1"] if answers <= 3 * labelled else 0

    assert f1(fit_threshold(OPINIONS, outputs, gold, schema, is_macro=False)) >= max(map(f1, (0.1, 0.3, 0.49))) - 1e-9


def test_a_blank_polarity_is_no_error_in_the_scores_of_the_parts():
    gold = file_of(document([("food", "positive"), ("price",)]))
    guess = document([("food", "positive"), ("price", "negative")])
    assert OPINIONS.scorer.score([guess], gold)["f1_aspect_polarity"] == 1


def test_a_term_that_has_lost_its_span_is_not_asked_for():
    gold = file_of(document([*KINDS_OF_FILE["terms"], (NO_CATEGORY, "neutral")]))
    assert OPINIONS.scorer.score([document(KINDS_OF_FILE["terms"])], gold)["f1"] == 1


def test_only_the_part_that_had_polarities_gets_one():
    opinions = [("food", "negative"), (NO_CATEGORY, None, *SOUP)]
    (gold,) = file_of(document(opinions))
    schema = OPINIONS.examples.schema([gold], {})
    assert said(OPINIONS.decoder.decode(gold, perfect_output(OPINIONS, gold, schema), schema)) == set(gold.opinions)


@pytest.mark.parametrize(
    ("table", "polarity", "categories"),
    [
        ("text,category,polarity\na,food,positive\nb,food,negative\nb,tea,positive", None, ["food"]),
        ("text,labels,sentiment\na,food:positive;tea:negative,neutral", "neutral", ["food", "tea"]),
        ("text,labels,sentiment\na,food;tea,positive", "positive", ["food", "tea"]),
        ("text,label\na,5\nb,1", "5", []),
        ("text,label\na,food\nb,tea", None, ["food"]),
    ],
)
def test_a_label_that_a_table_gives_twice_counts_once(table, polarity, categories):
    first = file_of(*read(table).documents)[0]
    assert (first.polarity, [opinion.category for opinion in first.opinions or ()]) == (polarity, categories)
