"""Test scores and CPU time of the default `opinions` model, and of the separate models that it stands for.

Each run trains one config on one thread in bf16, picks its epoch and threshold on dev, and is then scored on test.
"""

import argparse
import json
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from common import DATA, DISTILBERT, MINILM
from kept_results import RESULTS, KeptResults

import aspectune

DATA_SETS = {  # train, dev and test; without a dev file, one is held out
    "restaurants": ("semeval2016/ABSA16_Restaurants_Train_SB1_v2.xml", None, "semeval2016/EN_REST_SB1_TEST.xml.gold"),
    "laptops": ("semeval2016/ABSA16_Laptops_Train_SB1_v2.xml", None, "semeval2016/EN_LAPT_SB1_TEST_.xml.gold"),
    "mams-terms": tuple(f"mams/MAMS-ATSA/{split}.xml" for split in ("train", "val", "test")),
    "mams-categories": tuple(f"mams/MAMS-ACSA/{split}.xml" for split in ("train", "val", "test")),
    "germeval": ("germeval2017/dev-2017-09-15.xml", None, "germeval2017/test_syn-2017-09-15.xml"),
    "food": tuple(f"m-absa/food-en/{split}.txt" for split in ("train", "dev", "test")),
    "phone": tuple(f"m-absa/phone-en/{split}.txt" for split in ("train", "dev", "test")),
}
SEPARATE = ["aspects", "aspect-polarity", "pair-polarity", "targets"]
GERMEVAL = {"space.epochs": 2, "space.max_length": 128, "space.learning_rate": 7e-5}  # with DistilBERT


def run(data_set, task, model, seed, settings):
    train, dev, test = (name and DATA / name for name in DATA_SETS[data_set])
    settings = {"precision": "bf16", "resources.cpus": 1, "seed": seed, **settings}
    if data_set == "germeval":
        settings = GERMEVAL | settings
    if task == "targets":  # as a sweep's priors have it
        settings["space.crf"] = True
    if task in ("aspects", "aspect-polarity"):  # the best threshold on dev, as each has just one score to serve
        settings["space.threshold"] = "fit"
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        trained = aspectune.train(
            out=Path(folder, "model"), task=task, train=train, dev=dev, model=model, settings=settings, progress=False
        )
        seconds = time.process_time() - started
        scores = aspectune.evaluate(trained.model, test)
    return scores | {"seconds": round(seconds)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_set", choices=DATA_SETS)
    parser.add_argument("--model", help="default: MiniLM-L6, and DistilBERT German for germeval")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--tasks", nargs="+", default=["opinions"], help=f"the separate ones are {' '.join(SEPARATE)}")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    args = parser.parse_args()
    model = args.model or (DISTILBERT if args.data_set == "germeval" else MINILM)
    results, settings = KeptResults(RESULTS / "opinions.jsonl"), dict(flag.split("=") for flag in args.set)
    for task in args.tasks:
        case = {"data_set": args.data_set, "task": task, "model": model, "settings": settings}
        runs = [results.scores(partial(run, seed=seed, **case), seed=seed, **case) for seed in args.seeds]
        means = {name: round(statistics.fmean(scores[name] for scores in runs), 4) for name in runs[0]}
        print(args.data_set, task, f"seeds {args.seeds}", json.dumps(means), flush=True)
