"""From predictions to shares, with a scripted model that finds most complaints in one shop and few in the other."""

import random
from dataclasses import replace

import pytest

from aspectune import Document, Opinion
from aspectune.data.document import Label
from aspectune.shares.labelled import LabelledTexts
from aspectune.shares.summary import sum_up

LATE = Label("delay", "negative")


def texts(count, seed):
    """Each with its true labels, and its prediction."""
    rng, pairs = random.Random(seed), []
    for number in range(count):
        shop = rng.choice("AAB")
        is_late = rng.random() < 0.6
        is_found = is_late and rng.random() < {"A": 0.8, "B": 0.3}[shop]
        text = Document(number, f"{seed:02} {number:05}", cells={"shop": shop}, opinions=[Opinion(*LATE)] * is_late)
        pairs.append((text, replace(text, opinions=[Opinion(*LATE)] * is_found)))
    return pairs


def summary_of(pairs, labelled, by=("shop",), **options):
    gold, predicted = zip(*labelled, strict=True)
    given = LabelledTexts(name="texts", gold=gold, predicted=predicted, **{"rows": gold, **options})
    return sum_up([text for text, _ in pairs], pairs, by, given)


def late(summary):
    return {share.group.get("shop"): share for share in summary.shares if share.label == LATE}


def true_share(pairs, shop=None):
    own = [text for text, _ in pairs if shop in (None, text.cells["shop"])]
    return sum(bool(text.opinions) for text in own) / len(own)


PAIRS, LABELLED = texts(3000, 0), texts(400, 1)


def test_the_intervals_hold_the_true_shares_and_not_the_counted_ones():
    held = []
    for seed in range(1, 21):
        summary = summary_of(PAIRS, texts(400, seed))
        assert (summary.is_corrected, summary.warnings, "random draw" in summary.method) == (True, [], True)
        assert late(summary)["A"].labelled + late(summary)["B"].labelled == 400
        assert all(share.counted < share.share < share.low + 0.1 for share in late(summary).values())
        held += [share.low <= true_share(PAIRS, shop) <= share.high for shop, share in late(summary).items()]
    assert sum(held) >= 0.9 * len(held)


def test_texts_with_known_labels_count_as_they_are_labelled():
    share = late(summary_of(PAIRS[:400], PAIRS[:400], rows=()))["B"]
    assert (share.low, share.share, share.high) == pytest.approx([true_share(PAIRS[:400], "B")] * 3, abs=1e-6)


def test_groups_of_a_column_that_the_labelled_texts_lack_have_no_interval():
    summary = summary_of(PAIRS, LABELLED, rows=())
    assert ([share.low is None for share in late(summary).values()], len(summary.warnings)) == ([False, True, True], 1)


def test_a_kind_of_label_that_the_labelled_texts_lack_is_not_corrected_to_zero():
    without = [(replace(text, opinions=[Opinion("delay")] * len(text.opinions)), guess) for text, guess in LABELLED]
    any_polarity, negative = summary_of(PAIRS, without, by=()).shares
    assert (any_polarity.is_corrected, negative.is_corrected, negative.share) == (True, False, negative.counted)


@pytest.mark.parametrize(
    ("labelled", "message"),
    [
        ([pair for pair in LABELLED if not pair[0].opinions], "seem to the model to say 'delay"),
        ([pair for pair in LABELLED if pair[0].cells["shop"] == "A"], "100% of them have the 'shop' 'A'"),
        ([(replace(text, text=text.text * 2), guess) for text, guess in LABELLED], "100% of them have over 8 char"),
        (LABELLED[:19], "only 19"),
    ],
)
def test_labelled_texts_that_are_plainly_no_random_draw_correct_nothing(labelled, message):
    summary = summary_of(PAIRS, labelled)
    assert message in " ".join([*summary.warnings, summary.method])
    assert (summary.is_corrected, "uncorrected" in summary.method) == (False, True)
    assert all(share.share == share.counted and share.low is None for share in summary.shares)


def test_a_text_with_many_copies_does_not_bias_the_share():
    great = Document(0, "Great!", cells={"shop": "A"}, opinions=[])
    pairs = [*PAIRS, *[(great, great)] * 2000]
    shares = [late(summary_of(pairs, random.Random(seed).sample(pairs, 400), by=()))[None] for seed in range(10)]
    assert all(share.is_corrected for share in shares)
    assert sum(share.share for share in shares) / 10 == pytest.approx(true_share(pairs), abs=0.01)


def test_many_small_groups_are_no_mismatch():
    rng = random.Random(0)
    pairs = [(replace(text, cells={"shop": rng.randrange(500)}), guess) for text, guess in PAIRS[:900]]
    assert summary_of(pairs[:600], pairs[600:]).is_corrected
