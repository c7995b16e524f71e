"""How often the 95% interval of `auto` holds the final model's test score, over random draws of restaurant reviews."""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean

from common import TINY
from few_labels import few_labels
from kept_results import RESULTS, KeptResults

import aspectune

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from in_process import ONE_AT_A_TIME, without_ray


def measure(draw, task, time):
    data, settings = few_labels("restaurants", draw), {"seed": draw, **ONE_AT_A_TIME}
    with tempfile.TemporaryDirectory() as scratch, without_ray():
        os.environ["ASPECTUNE_HOME"] = scratch
        given = {"task": task, "test": data.test, "model": TINY, "time": time, "settings": settings}
        final = aspectune.auto(data.labelled, out=Path(scratch, "sweep"), progress=False, **given)["final"]
    texts = next(tried["texts"] for tried in final["tried"] if tried["kept"])
    estimate = {name: final["estimate"][name] for name in ("score", "low", "high")}
    return estimate | {"test": final["test"]["test"]["f1"], "texts": texts, "refits": len(final["runs"])}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, nargs="+", default=range(61, 81))
    parser.add_argument("--task", default="aspect-polarity")
    parser.add_argument("--time", default="2min")
    parser.add_argument("--results", default=RESULTS / "estimate.jsonl")
    args = parser.parse_args()
    results, cases = KeptResults(args.results), [{"draw": n, "task": args.task, "time": args.time} for n in args.draws]
    runs = [results.scores(partial(measure, **case), **case) for case in cases]
    held = sum(run["low"] <= run["test"] <= run["high"] for run in runs)
    widths, error = [run["high"] - run["low"] for run in runs], fmean(run["test"] - run["score"] for run in runs)
    print(f"held {held} of {len(runs)}; width {fmean(widths):.3f}, at most {max(widths):.3f}; mean error {error:+.3f}")
