"""How many of the first 50 texts in `review` have a label that was changed, after `auto` on 500 texts."""

import argparse
import os
import random
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

from common import MINILM
from kept_results import RESULTS, KeptResults
from label_curve import FEW_LABELS, shuffled_texts

import aspectune
from aspectune.data.document import categories_in
from aspectune.search.policies import finish

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from in_process import ONE_AT_A_TIME, without_ray


def with_a_tenth_changed(documents, seed):
    """Each changed opinion gets another category or another polarity. Also returns the changed texts."""
    rng, changed = random.Random(seed), list(documents)
    places = [(text, index) for text, document in enumerate(documents) for index in range(len(document.opinions))]
    values = {
        "category": categories_in(documents),
        "polarity": {opinion.polarity for document in documents for opinion in document.opinions},
    }
    for text, index in rng.sample(places, len(places) // 10):
        opinions, part = list(changed[text].opinions), rng.choice(list(values))
        other = rng.choice(sorted(values[part] - {getattr(opinions[index], part)}))
        opinions[index] = replace(opinions[index], **{part: other})
        changed[text] = replace(changed[text], opinions=opinions)
    return changed, {new.text for new, old in zip(changed, documents, strict=True) if new != old}


def measure(data_set, seed):
    documents, changed = with_a_tenth_changed(shuffled_texts(data_set, seed)[:500], seed)
    settings = {"seed": seed, "space.adversarial": 0, "budget.trials": 1, **ONE_AT_A_TIME}
    with tempfile.TemporaryDirectory() as scratch, without_ray(), patch.object(finish, "_MOST_REFITS", 1):
        os.environ["ASPECTUNE_HOME"], sweep = scratch, Path(scratch, "sweep")
        aspectune.auto(documents, out=sweep, model=MINILM, time="1h", settings=settings, progress=False)
        review = aspectune.review(sweep)
    found = sum(text.text in changed for text in review.texts[:50])
    return {"changed": len(changed), "held_out": len(review.texts), "among_first_50": found}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", nargs="+", choices=FEW_LABELS, default=FEW_LABELS)
    parser.add_argument("--seed", type=int, default=11)
    args = parser.parse_args()
    for name in args.data_sets:
        case = {"data_set": name, "seed": args.seed}
        print(name, KeptResults(RESULTS / "review.jsonl").scores(partial(measure, **case), **case))
