"""How often the final model's 95% interval holds its test score, over random draws of SemEval restaurant reviews."""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from statistics import fmean

from common import TINY
from few_labels import few_labels

import aspectune

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from in_process import ONE_AT_A_TIME, without_ray

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, nargs="+", default=range(1, 21))
    parser.add_argument("--task", default="aspect-polarity")
    args = parser.parse_args()
    settings, held, widths, errors = {"baseline": False, "space.adversarial": 0, **ONE_AT_A_TIME}, 0, [], []
    with tempfile.TemporaryDirectory() as scratch, without_ray():
        os.environ["ASPECTUNE_HOME"] = scratch
        for draw in args.draws:
            data, out = few_labels("restaurants", draw), Path(scratch, str(draw))
            given = {"task": args.task, "train": data.labelled, "test": data.test, "model": TINY, "trials": 1}
            aspectune.sweep(out=out, settings=settings | {"seed": draw}, progress=False, **given)
            final = aspectune.open(out).finish(progress=False).final
            estimate, score = final.estimate, final.test["test"]["f1"]
            held += estimate.low <= score <= estimate.high
            widths.append(estimate.high - estimate.low)
            errors.append(score - estimate.score)
            print(
                f"{draw}: test {score:.3f}, interval {estimate.low:.3f} to {estimate.high:.3f}",
                flush=True,
            )
    print(f"held {held} of {len(widths)}; mean width {fmean(widths):.3f}; mean error {fmean(errors):+.3f}")
