import pytest
from helpers import sample

from aspectune.scoring.bootstrap import Answers, gain_interval
from aspectune.tasks import BUILT_IN_TASKS


@pytest.mark.parametrize("macro", [False, True])
def test_the_bootstrap_tells_a_real_gap_from_one_document(macro):
    task, gold = BUILT_IN_TASKS["aspects"], [document for document in sample("train") if document.opinions]
    assert gain_interval(task.annotations, Answers(gold, gold), Answers(gold, gold), is_macro=macro) == (0, 0)
    assert (
        gain_interval(task.annotations, Answers(gold, gold), Answers(gold, [gold[-1], *gold[1:]]), is_macro=macro)[0]
        == 0
    )
    shifted = gold[50:] + gold[:50]
    low, high = gain_interval(task.annotations, Answers(gold, gold), Answers(gold, shifted), is_macro=macro)
    assert 0 < low < 1 - task.scorer.score(shifted, gold)["f1_macro" if macro else "f1"] < high < low + 0.2
