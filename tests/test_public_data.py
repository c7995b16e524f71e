import pytest

from aspectune.data.read import read_labelled
from aspectune.tasks import TASKS


@pytest.mark.parametrize(
    ("name", "documents", "opinions"),
    [
        ("germeval2017/dev-2017-09-15.xml", 2369, 2514),
        ("germeval2017/test_syn-2017-09-15.xml", 2566, 3261),
        ("germeval2017/test_dia-2017-09-15.xml", 1842, 2080),
        ("germeval2017/test_TIMESTAMP1.tsv", 2566, 3261),
        ("germeval2017/dev_v1.4.tsv", 2584, 2763),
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
    ("name", "task", "f1"),
    [
        ("syn-aspects.tsv", "aspects", 0.6922),
        ("syn-aspects.tsv", "aspect-polarity", 0.5941),
        ("syn-targets.xml", "targets", 0.2880),
    ],
)
def test_a_published_system_gets_its_reference_score(public_data, name, task, f1):
    gold = read_labelled(public_data / "germeval2017/test_syn-2017-09-15.xml").documents
    predicted = read_labelled(public_data / "germeval2017/predictions" / name).documents
    pairs = [pair for pair in zip(predicted, gold, strict=True) if TASKS[task].takes_part(pair[1])]
    assert round(TASKS[task].score(*zip(*pairs, strict=True))["f1"], 4) == f1
