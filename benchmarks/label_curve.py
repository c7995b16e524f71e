"""Scores of `train` by the number of labelled texts, with and without a start or weak labels.

A seed draws the texts and seeds the training. Each run has one thread and bf16. To measure another version of
Aspectune, put its checkout on PYTHONPATH and give the run another name.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

from common import DATA, MINILM
from kept_results import RESULTS, KeptResults

import aspectune
from aspectune.data.document import categories_in
from aspectune.data.read import read_labelled

FEW_LABELS = ["flight", "coursera", "restaurants"]
DATA_SETS = {name: (f"few-labels/{name}/train.txt", f"few-labels/{name}/test.txt") for name in FEW_LABELS} | {
    "phone-de": ("m-absa/phone-de/train.txt", "m-absa/phone-de/test.txt"),
    "laptops": ("semeval2016/ABSA16_Laptops_Train_SB1_v2.xml", "semeval2016/EN_LAPT_SB1_TEST_.xml.gold"),
}
ALL = 0  # as a size
FOR_DESIGN = 600  # training texts that stand in for the test file


def read(file):
    return read_labelled(DATA / file, log_reading=False).documents


def shuffled_texts(data_set, seed, fifty_first=False):
    """The training texts, with each review's sentences together. The fifty are those that Gemma was shown."""
    reviews = defaultdict(list)
    for document in read(DATA_SETS[data_set][0]):
        reviews[document.group or document.text].append(document)
    shuffled = random.Random(seed).sample(list(reviews.values()), len(reviews))
    fifty = read(f"few-labels/{data_set}/fifty.txt") if fifty_first else []
    known = {document.text for document in fifty}
    return [*fifty, *(document for review in shuffled for document in review if document.text not in known)]


def weak_labels(data_set, seed, gold):
    """Gemma's, for the training texts that are not in the gold. The seed sets their order."""
    from aspectune.data.copies import copy_key  # which an earlier version lacks

    known = {copy_key(document.text) for document in (gold if isinstance(gold, list) else read(gold))}
    weak = [one for one in read(f"few-labels/{data_set}/gemma-50-examples.txt") if copy_key(one.text) not in known]
    return random.Random(seed).sample(weak, len(weak))


def anonymous(all_texts, data):
    """The documents, with categories called A1, A2 and so on."""
    documents = data if isinstance(data, list) else read_labelled(data, log_reading=False).documents
    codes = {category: f"A{number}" for number, category in enumerate(sorted(categories_in(all_texts)), 1)}
    return [
        replace(text, opinions=[replace(one, category=codes.get(one.category, "A0")) for one in text.opinions or ()])
        for text in documents
    ]


def without_first_run():
    """On few texts, `train` first trains a model only for its dev score. The saved model does not depend on it."""
    return patch("aspectune.trainables.single._score_on_dev", return_value=({"f1": 0.0}, []))


def measure(data_set, size, seed, args):
    texts = shuffled_texts(data_set, seed, args.fifty_first or args.weak)
    train = texts[:size] if size != ALL else DATA / DATA_SETS[data_set][0]
    gold = texts[size:][-FOR_DESIGN:] if args.design else DATA / DATA_SETS[data_set][1]
    if args.anonymous:
        train, gold = anonymous(texts, train), anonymous(texts, gold)
    settings = {"precision": "bf16", "resources.cpus": 1, "seed": seed} | dict(flag.split("=") for flag in args.set)
    model = args.model.format(data_set=data_set)
    data = {"train": train} | ({"weak": weak_labels(data_set, seed, gold)} if args.weak else {})
    with tempfile.TemporaryDirectory() as folder, without_first_run() if args.only_refit else nullcontext():
        started = time.process_time()
        trained = aspectune.train(
            out=Path(folder, "model"), task=args.task, model=model, settings=settings, progress=False, **data
        )
        seconds = time.process_time() - started
        return aspectune.evaluate(trained.model, gold) | {"seconds": seconds, "epochs": trained.params.epochs}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="of this series of runs in the results")
    parser.add_argument("--data-sets", nargs="+", choices=DATA_SETS, default=FEW_LABELS)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 200, 500, ALL], help="0 is the whole file")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--task", default="opinions")
    parser.add_argument("--model", default=MINILM, help="an encoder or a start, in which {data_set} is filled in")
    parser.add_argument("--design", action="store_true", help="score on other training texts, not on the test file")
    parser.add_argument("--anonymous", action="store_true", help="give the categories names that say nothing")
    parser.add_argument("--weak", action="store_true", help="learn Gemma's labels first; implies --fifty-first")
    parser.add_argument("--fifty-first", action="store_true", help="begin each draw with Gemma's 50 examples")
    parser.add_argument("--only-refit", action="store_true", help="halve the time on few texts, for the same scores")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--results", default=RESULTS / "label_curve.jsonl")
    args = parser.parse_args()
    results = KeptResults(args.results)
    for size in args.sizes:
        runs = [
            results.scores(
                partial(measure, name, size, seed, args), name=args.name, data_set=name, size=size, seed=seed
            )
            for name in args.data_sets
            for seed in args.seeds
        ]
        shown = [key for key in ("f1", "f1_macro", "f1_aspect_polarity", "seconds") if key in runs[0]]
        means = ", ".join(f"{key} {statistics.fmean(run[key] for run in runs):.3f}" for key in shown)
        print(f"{args.name}, {size or 'all'} texts: {means}", [run["f1"] for run in runs], flush=True)
