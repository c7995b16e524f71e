from itertools import chain, count, islice

import torch
from hypothesis import given
from hypothesis import strategies as st

from aspectune.models.encoder import load_weights
from aspectune.models.heads.labels import OneLabelHead
from aspectune.models.network import Network
from aspectune.models.tokens import tokenize
from aspectune.tasks.values import Example
from aspectune.tasks.words import find_words


def rows_of(tokenizer, texts, max_length=64):
    examples = [Example(text, find_words(text)) for text in texts]
    return [row for rows in tokenize(tokenizer, examples, max_length) for row in rows]


@given(text=st.text("abz -,ü😊", max_size=120), max_length=st.integers(8, 40))
def test_each_word_is_tagged_once_at_the_piece_that_holds_its_start(tokenizer, text, max_length):
    rows, (whole,) = rows_of(tokenizer, [text], max_length), tokenizer([text]).encodings
    pieces = [whole.char_to_token(start) for start, _ in find_words(text)]
    tagged = [(row, word) for row in rows for word in row.words]
    assert all(len(row) <= max_length for row in rows)
    for piece, (row, word) in zip(pieces, tagged, strict=True):
        start, context = piece - word + 1, (max_length - 2) // 8
        assert row.ids.tolist() == [whole.ids[0], *whole.ids[start : start + len(row) - 2], whole.ids[-1]]
        assert word > min(context, piece - 1)
        assert len(row) - word - 1 > min(context, len(whole) - piece - 2)


@given(text=st.text("abz ,ü", min_size=1, max_size=120), max_length=st.integers(24, 60))
def test_pairs_are_what_the_tokenizer_makes_of_them(tokenizer, text, max_length):
    phrases = ["food, style options", "price"]
    (rows,) = tokenize(tokenizer, [Example(text, phrases=phrases)], max_length, may_cut=True)
    expected = tokenizer([text] * 2, phrases, truncation="only_first", max_length=max_length).encodings
    for row, encoding in zip(rows, expected, strict=True):
        assert row.ids.tolist() == encoding.ids
        assert [0] * (len(row) - row.second_segment) + [1] * row.second_segment == encoding.type_ids


def test_a_text_and_a_phrase_are_tokenised_once_for_all_their_pairs(tokenizer):
    first, second = tokenize(tokenizer, [Example(text, phrases=["food", "price"]) for text in ("a b", "c")], 64)
    assert first[0].text is first[1].text
    assert first[1].tail is second[1].tail


def test_a_pair_gets_the_encoders_own_states(tiny, tokenizer):
    network = Network(load_weights(tiny.folder), {"head": OneLabelHead(128, 2, "first")}, dropout=0.1).eval()
    (rows,) = tokenize(tokenizer, [Example("Cold soup.", phrases=["food"])], 64)
    states = network.encoder(**tokenizer(["Cold soup."], ["food"], return_tensors="pt")).last_hidden_state
    torch.testing.assert_close(network(rows)[0], network.head(states[:, 0]))


def test_a_special_token_in_a_text_stays_text(tokenizer):
    (row,) = rows_of(tokenizer, ["good [SEP] food"])
    assert list(row.ids).count(tokenizer.sep_token_id) == 1


@given(
    sentences=st.lists(st.integers(1, 50), min_size=1, max_size=6),
    max_length=st.integers(24, 60),
    is_paired=st.booleans(),
    usual=st.sampled_from([None, 1, 40]),
)
def test_windows_cover_a_text_in_order(tokenizer, sentences, max_length, is_paired, usual):
    numbers = count(1)  # each is one token
    text = " ".join(" ".join(map(str, islice(numbers, length))) + "." for length in sentences)
    example, ids = Example(text, phrases=["food"] if is_paired else None), tokenizer([text]).input_ids[0][1:-1]
    (rows,) = tokenize(tokenizer, [example], max_length, usual_characters=usual)
    windows = [row.text[1 : None if is_paired else -1].tolist() for row in rows]
    assert list(dict.fromkeys(chain(*windows))) == list(dict.fromkeys(ids))
    assert [row.continues for row in rows] == [False] + [True] * (len(rows) - 1)
    assert max(map(len, rows)) <= max_length
    if len(rows) > 1 and usual == 1:
        assert not any(ids[-1] in window[:-1] for window in windows)  # none goes on after a full stop
    assert len(tokenize(tokenizer, [example], max_length, may_cut=True)[0]) == 1


def test_a_text_that_is_tokenised_in_parts_gets_the_same_tokens(tokenizer):
    text = " ".join(f"soup{number}, très bon" for number in range(1500))
    (row,), whole = rows_of(tokenizer, [text], max_length=10**6), tokenizer([text], verbose=False).encodings[0]
    assert row.ids.tolist() == whole.ids
    assert row.words.tolist()[::97] == [whole.char_to_token(start) for start, _ in find_words(text)[::97]]
