import pytest

from aspectune import InputError
from aspectune.data.document import Document, Opinion
from aspectune.data.prepare import Preparation

TEXT = "the very late train was full"


def document(*opinions, id=1, text=TEXT, **fields):
    return Document(id, text, opinions=tuple(Opinion(*opinion) for opinion in opinions), **fields)


@pytest.mark.parametrize(
    ("name", "left"), [("A", ["B:neutral"]), ("neutral", ["A:positive"]), ("A:neutral", ["A:positive", "B:neutral"])]
)
def test_dropping(name, left):
    gold = document(["A", "positive"], ["A", "neutral"], ["B", "neutral"], polarity="neutral")
    (found,) = Preparation(drop=(name,)).apply([gold])
    assert [f"{o.category}:{o.polarity}" for o in found.opinions] == left
    assert found.polarity == (None if name == "neutral" else "neutral")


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
