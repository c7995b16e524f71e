from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aspectune import Document, Opinion
from aspectune.data.document import NO_CATEGORY, Label
from aspectune.data.read import read_labelled
from aspectune.search.review.doubt import doubt_of
from aspectune.search.review.sheet import Entry, write_entries
from aspectune.tasks import get_task
from aspectune.tasks.opinions.kinds import without_copied_labels


def test_a_label_that_the_model_replaces_is_more_in_doubt_than_one_that_it_only_misses():
    def doubt(positive, negative):
        probabilities = {Label("food"): 0.9, Label("food", "positive"): positive, Label("food", "negative"): negative}
        gold = Document(1, "x", opinions=[Opinion("food", "positive")])
        return doubt_of(get_task("opinions").annotations, gold, Document(1, "x", probabilities=probabilities))

    assert doubt(0.01, 0.9) > doubt(0.01, 0.01) > doubt(0.9, 0.01)


def test_a_task_without_probabilities_goes_by_its_confidence():
    annotations, gold = get_task("relevance").annotations, Document(1, "x", relevant=True)
    guesses = [Document(1, "x", relevant=relevant, confidence=0.9) for relevant in (False, True)]
    assert [doubt_of(annotations, gold, guess) for guess in guesses] == [0.9, 0.0]


@st.composite
def labelled_files(draw):
    has_spans, has_polarities, has_text_polarity, has_relevance = (draw(st.booleans()) for _ in range(4))
    categories = draw(st.sampled_from([["food", "a, b#c"], *([[NO_CATEGORY]] if has_spans else [])]))
    polarities, documents = st.sampled_from(["positive", "negative"]), []
    for number in range(draw(st.integers(2, 4))):
        text = draw(st.sampled_from(["=soup and soup", 'soup; "hot"\nsoup', "- soup 😊 soup"])) + f" {number}"
        spans = [(start, start + 4) for start in (text.index("soup"), text.rindex("soup"))]
        opinions = [
            Opinion(draw(st.sampled_from(categories)), draw(polarities) if has_polarities else None, *span)
            for span in (spans if has_spans else [()])[: draw(st.integers(number == 0, 2))]
        ]
        polarity = draw(polarities) if has_text_polarity else None
        relevant = draw(st.booleans()) if has_relevance else None
        documents.append(Document(str(number), text, relevant, polarity, opinions, group=f"r{number // 2}"))
    return documents


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@settings(max_examples=40)
@given(documents=labelled_files())
def test_any_labels_survive_the_sheet(tmp_path_factory, suffix, documents):
    path = tmp_path_factory.mktemp("sheet") / "labels"
    write_entries([Entry(document, ["food:neutral"], 0.5) for document in documents], path, suffix)
    read = [replace(document, id=str(document.id)) for document in read_labelled(path).documents]
    assert without_copied_labels(read) == without_copied_labels(documents)
