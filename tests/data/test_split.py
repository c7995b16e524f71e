"""A review stays on one side of a split."""

import pytest
from helpers import ROOT, read
from hypothesis import given
from hypothesis import strategies as st

from aspectune.data.document import Document
from aspectune.data.formats.writers import WRITERS
from aspectune.data.split import hold_out

CASES = ROOT / "tests" / "cases"


@pytest.mark.parametrize("name", ["review_id", "reviewId", "doc_id"])
def test_a_reviews_sentences_stay_on_one_side(name):
    documents = read((CASES / "review-id.csv").read_text().replace("review_id", name)).documents
    train, dev = ({document.group for document in side} for side in hold_out(documents))
    assert (len(documents), len(train | dev), train & dev) == (60, 20, set())


def test_a_review_id_that_is_each_texts_own_is_only_its_id():
    documents = read("review_id,text,label\na,Good.,positive\nb,Bad.,negative\n").documents
    assert [(document.id, document.group) for document in documents] == [("a", None), ("b", None)]


def test_a_review_of_one_sentence_is_still_submitted_at_sentence_level():
    from aspectune.data.formats import csv_table
    from aspectune.data.input_file import InputFile

    documents = list(csv_table.FORMAT.read(InputFile(CASES / "review-id.csv", purpose="texts")))[:4]
    assert "".join(WRITERS["semeval-xml"](zip(documents, documents, strict=True))).count("        <Opinions>") == 4


def test_hold_out_is_reproducible_and_keeps_reviews_and_copies_together():
    documents = [Document(n, f"sentence {n}", group=f"review {n // 5}") for n in range(100)]
    documents += [Document(100 + n, f"copy {n % 20}") for n in range(60)]
    train, dev = hold_out(documents)
    assert (train, dev) == hold_out(documents)
    assert sorted(d.id for d in train + dev) == list(range(160))
    assert 15 <= len(dev) <= 35
    assert not {d.group or d.text for d in train} & {d.group or d.text for d in dev}


SPELLINGS = [str, str.upper, lambda text: f" {text.replace(' ', '  ')}", lambda text: text.replace(".", " .")]


@given(st.lists(st.tuples(st.integers(0, 30), st.sampled_from(SPELLINGS), st.booleans()), min_size=20, max_size=60))
def test_copies_in_any_spelling_and_any_review_stay_on_one_side(copies):
    documents = [
        Document(number, spell(f"The soup {number} was café."), group=f"review {index}" if has_review else None)
        for index, (number, spell, has_review) in enumerate([*copies, (31, str, False)])
    ]
    train, dev = ({document.id for document in side} for side in hold_out(documents))
    assert (bool(train), bool(dev), train & dev) == (True, True, set())


def test_reviews_that_a_common_sentence_ties_together_do_not_swallow_dev():
    for count in range(10, 30):
        documents = [Document(n, f"text {n}", group=str(n)) for n in range(count)]
        documents += [Document(n, "Great!", group=str(n)) for n in range(count // 2)]
        assert len(hold_out(documents)[1]) < 0.2 * len(documents)
