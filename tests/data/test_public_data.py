import json

import pytest

from aspectune.data.prepare import join_reviews
from aspectune.data.public_sets import DATA_SETS
from aspectune.data.read import read_labelled
from aspectune.files import sha256

SYN, RESTAURANTS = "germeval2017/test_syn-2017-09-15.xml", "semeval2016/EN_REST_SB1_TEST.xml.gold"


@pytest.mark.parametrize(
    ("name", "documents", "opinions"),
    [
        ("germeval2017/dev-2017-09-15.xml", 2369, 2514),
        ("germeval2017/test_syn-2017-09-15.xml", 2566, 3261),
        ("germeval2017/test_dia-2017-09-15.xml", 1842, 2080),
        ("germeval2017/test_TIMESTAMP1.tsv", 2566, 3261),
        ("germeval2017/dev_v1.4.tsv", 2584, 2763),
        ("m-absa/food-en/dev.txt", 312, 338),
        ("m-absa/phone-en/dev.txt", 307, 710),
        ("asqp/rest16-dev.txt", 316, 459),
        ("aste/14lap-dev.txt", 219, 296),
        ("casa/train_preprocess.csv", 810, 6 * 810),
        ("mams/MAMS-ACSA/train.xml", 3149, 7090),
        ("mams/MAMS-ATSA/train.xml", 4297, 11186),
        ("semeval2014/Laptops_Test_Gold.xml", 800, 654),
        ("semeval2015/ABSA15_Hotels_Test.xml", 266, 339),
        ("semeval2016/ABSA16_Restaurants_Train_SB1_v2.xml", 2000, 2507),
        ("semeval2016/ABSA16_Laptops_Train_SB1_v2.xml", 2500, 2909),
        ("semeval2016/EN_LAPT_SB1_TEST_.xml.gold", 808, 801),
        ("semeval2016/EN_REST_SB1_TEST.xml.gold", 676, 859),
        ("semeval2016/EN_REST_SB1_TEST.xml.B", 676, 859),
        ("semeval2016/EN_REST_SB2_TEST.xml.gold", 90, 404),
        ("semeval2016/SP_REST_SB1_TEST.xml.gold", 881, 1072),
    ],
)
def test_files_load_whole(public_data, name, documents, opinions):
    found = read_labelled(public_data / name).documents
    assert len(found) == documents
    assert sum(len(document.opinions) for document in found) == opinions
    spans = [(o.start, o.end, len(d.text)) for d in found for o in d.opinions if o.start is not None]
    assert all(0 <= start < end <= length for start, end, length in spans)


@pytest.mark.parametrize(
    ("name", "task", "expected"),
    [
        ("syn-aspects.tsv", "aspects", {"f1": 0.6922, "germeval": 0.5293}),
        ("syn-aspects.tsv", "aspect-polarity", {"f1": 0.5941, "germeval": 0.4225}),
        ("syn-targets.xml", "targets", {"f1": 0.2880, "germeval": 0.3684, "germeval_overlap": 0.3749}),
    ],
)
def test_a_published_system_gets_its_reference_scores(public_data, cli, name, task, expected):
    predicted = public_data / "germeval2017/predictions" / name
    scores = json.loads(cli("score", predicted, public_data / SYN, "--task", task, "--json")[1])
    assert {key: round(scores[key], 4) for key in expected} == expected


@pytest.mark.parametrize(
    ("task", "slot", "count"), [("aspects", 1, 743), ("targets", 2, 612), ("pair-polarity", 3, 859)]
)
def test_semevals_gold_counts(public_data, cli, task, slot, count):
    scores = json.loads(cli("score", *[public_data / RESTAURANTS] * 2, "--task", task, "--json")[1])
    assert (scores[f"semeval_slot{slot}"], scores[f"semeval_slot{slot}_gold"]) == (1, count)


def test_joined_sentences_have_the_texts_of_the_text_level_file(public_data):
    joined = join_reviews(read_labelled(public_data / RESTAURANTS).documents)
    whole = read_labelled(public_data / RESTAURANTS.replace("SB1", "SB2")).documents
    assert {d.id: d.text for d in joined} == {d.id: d.text for d in whole}
    assert join_reviews(whole) == whole


def test_the_hashes_of_fetch_are_those_of_the_files(public_data):
    for name, data_set in DATA_SETS.items():
        for file, expected in data_set.files.items():
            path = public_data / name / data_set.local_path(file)
            assert file == "train-2017-09-15.xml" or sha256(path) == expected
