"""How often the 95% interval of `auto` holds the final model's test score, over random draws of restaurant reviews.

Each draw races three configs and makes two refits. It is bounded by that work, so a slow machine answers all folds too.
"""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from common import TINY
from few_labels import few_labels
from kept_results import RESULTS, KeptResults

import aspectune
from aspectune.search.policies import finish

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from in_process import ONE_AT_A_TIME, without_ray


def measure(draw, task):
    data, settings = few_labels("restaurants", draw), {"seed": draw, "budget.trials": 3, "space.adversarial": 0}
    with tempfile.TemporaryDirectory() as scratch, without_ray(), patch.object(finish, "_MOST_REFITS", 2):
        os.environ["ASPECTUNE_HOME"] = scratch
        given = {"task": task, "test": data.test, "model": TINY, "time": "1h", "settings": settings | ONE_AT_A_TIME}
        final = aspectune.auto(data.labelled, out=Path(scratch, "sweep"), progress=False, **given)["final"]
    texts = next(tried["texts"] for tried in final["tried"] if tried["kept"])
    estimate = {name: final["estimate"][name] for name in ("score", "low", "high")}
    return estimate | {"test": final["test"]["test"]["f1"], "texts": texts, "refits": len(final["runs"])}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, nargs="+", default=range(81, 101))
    parser.add_argument("--task", default="aspect-polarity")
    parser.add_argument("--results", default=RESULTS / "estimate.jsonl")
    args = parser.parse_args()
    results, cases = KeptResults(args.results), [{"draw": n, "task": args.task} for n in args.draws]
    runs = [results.scores(partial(measure, **case), **case) for case in cases]
    held = sum(run["low"] <= run["test"] <= run["high"] for run in runs)
    widths, error = [run["high"] - run["low"] for run in runs], fmean(run["test"] - run["score"] for run in runs)
    print(f"held {held} of {len(runs)}; width {fmean(widths):.3f}, at most {max(widths):.3f}; mean error {error:+.3f}")
