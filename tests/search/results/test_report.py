import math
import random

from helpers import play

from aspectune.search.results.report import write_report
from aspectune.search.results.report.importance import stable_importances
from aspectune.search.results.report.marking import gold_and_predicted
from aspectune.search.state.attributes import Mistake
from aspectune.search.state.trial import Trial
from aspectune.search.strategy.sampler import ConfigSampler
from aspectune.tasks.metrics import Item
from aspectune.trainables.job import Run


def test_importance_shows_a_real_effect_and_not_noise(start):
    spaces, chance = start().folder.spaces, random.Random(1)
    configs = [ConfigSampler("random", spaces).draw(seed) for seed in range(50)]

    def shown(effect, count=50):
        scores = (chance.gauss(1, 0.01) + effect * math.log(config.learning_rate) for config in configs[:count])
        trials = [
            Trial(number=number, state="complete", run=Run(configs[number], 1), started=0, dev={"f1": score})
            for number, score in enumerate(scores)
        ]
        return list(stable_importances(spaces, trials))

    assert (shown(0.05), shown(0), shown(0.05, count=10)) == (["learning_rate"], [], [])


def test_a_baseline_that_scores_nothing_is_called_a_failure_and_blames_no_length(start):
    driver = start()
    for score in (0.0, 0.7, 0.71):
        play(driver, driver.next_trial(), [score])
    page = write_report(driver.folder).read_text()
    assert ("failed to learn here (0.000)" in page, "length 256" in page) == (True, False)


def test_spans_are_marked_in_the_review_and_none_is_lost():
    gold = [Item("food:positive", 4, 12), Item("price:negative", 4, 12), Item("food:negative", 8, 12), Item("service")]
    texts = {"confidence": 1.0, "location": "", "text": "The hot soup.", "gold": [], "predicted": []}
    marked, _ = gold_and_predicted(Mistake(**texts, gold_items=gold, predicted_items=gold[:1]))
    assert [piece.text for piece in marked.pieces] == ["The ", "hot soup", "."]
    assert marked.pieces[1].labels == [("food:positive", True), ("price:negative", False)]
    assert [label.name for label in marked.unplaced] == ["service", "soup: food:negative"]
