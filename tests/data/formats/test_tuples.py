"""`text####tuples`, and the TSV of ACOS."""

import pytest
from helpers import opinions_in_words, read
from hypothesis import given
from hypothesis import strategies as st

from aspectune import InputError, Opinion
from aspectune.data.document import NO_CATEGORY

TEXT = "The hot soup was cold ."
SOUP = Opinion("food", "negative", 4, 12)
TERM = Opinion(NO_CATEGORY, "negative", 4, 12)


@pytest.mark.parametrize(
    ("labels", "opinions", "has_opinion_words"),
    [
        ("####[['hot soup', 'food', 'negative']]", [SOUP], False),
        ("####[('NULL', 'food', 'Negative')]", [Opinion("food", "negative")], False),
        ("####[['hot soup', 'food', 'negative', 'cold'], ['hot soup', 'food', 'negative', 'was']]", [SOUP], True),
        ("####[([1, 2], [4], 'NEG')]", [TERM], True),
        ("####[('hot soup', 'cold', 'negative')]", [TERM], True),
        ("####[([1, 2], 'NEG')]", [TERM], False),
        ("####[]", [], False),
        ("\t1,3 food 0 4,5\t-1,-1 food 2 -1,-1", [SOUP, Opinion("food", "positive")], True),
    ],
)
def test_each_kind_of_line(labels, opinions, has_opinion_words, caplog):
    documents = read(f"{TEXT}{labels}\n" * 3).documents
    assert [(document.text, list(document.opinions)) for document in documents] == [(TEXT, opinions)] * 3
    assert caplog.text.count("opinion words, which are left out") == has_opinion_words


def test_a_category_that_a_text_happens_to_name_stays_a_category():
    lines = ["Good food####[['food', 'food', 'positive']]", "Rude waiter####[['waiter', 'service', 'negative']]"]
    assert [document.opinions[0].category for document in read("\n".join(lines)).documents] == ["food", "service"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{TEXT}####[['soup, 'food', 'negative']]", "is no list of tuples"),
        (f"{TEXT}####The=O hot=T-NEG", "is no list of tuples"),
        (TEXT, "the line has no ####"),
        (f"{TEXT}####[('soup', 'negative', 'food', 'cold')]", "Write the target, the category and the polarity"),
        (f"{TEXT}####[('soup', 'food', 'cold', 'negative')]", "Write the target, the category and the polarity"),
        (f"{TEXT}####[('soup', 'food')]", "Write the target, the category and the polarity"),
        (f"{TEXT}####[([5, 6], 'NEG')]", "words 5 to 6, and the text has 6 words"),
    ],
)
def test_a_bad_line_is_named(line, message):
    with pytest.raises(InputError, match=f":3: .*{message}"):
        read(f"{TEXT}####[]\n{TEXT}####[]\n{line}")


def test_a_bad_acos_polarity_is_named():
    with pytest.raises(InputError, match=r":1: found '1,3 food -1 4,5'.*0, 1 or 2"):
        read(f"{TEXT}\t1,3 food -1 4,5")


@given(words=st.lists(st.text("aü😊#'[\",", min_size=1, max_size=5), min_size=1, max_size=8), data=st.data())
def test_word_numbers_give_those_words(words, data):
    first = data.draw(st.integers(0, len(words) - 1))
    stop = data.draw(st.integers(first + 1, len(words)))
    for labels in (f" ####[({list(range(first, stop))}, [0], 'POS')]", f"\t{first},{stop} food 2 -1,-1"):
        (document,) = read(" ".join(words) + labels).documents
        assert document.text[document.opinions[0].start : document.opinions[0].end] == " ".join(words[first:stop])


@pytest.mark.parametrize("term", ["Ray's", "See ' s Candy", "Rao 's", "l'eau d'ici"])
def test_an_apostrophe_within_single_quotes_is_part_of_the_term(term):
    data = read(f"Wir mögen {term}.####[['{term}', 'food', 'positive'], ['NULL', 'price', 'negative']]\n")
    assert opinions_in_words(data.documents) == [[f"food positive {term}", "price negative"]]
    assert sum(data.origin.repairs.counts.values()) == 1
