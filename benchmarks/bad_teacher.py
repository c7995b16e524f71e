"""The test F1 of `auto` without weak labels, with Gemma's, and with Gemma's shuffled among the texts.

A shuffled text has another text's categories and polarities, with words of its own at random for targets.
"""

import argparse
import random
import re
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from common import DATA, TINY
from kept_results import RESULTS, KeptResults
from label_curve import DATA_SETS, FEW_LABELS, shuffled_texts, weak_labels

import aspectune


def shuffled(weak, rng):
    def moved(opinion, text):
        start, end = rng.choice([word.span() for word in re.finditer(r"\S+", text)]) if opinion.end else (None, None)
        return replace(opinion, start=start, end=end)

    donors = rng.sample(weak, len(weak))
    return [
        replace(text, opinions=[moved(opinion, text.text) for opinion in donor.opinions])
        for text, donor in zip(weak, donors, strict=True)
    ]


def measure(data_set, teacher, model, size, time):
    test = DATA / DATA_SETS[data_set][1]
    weak = weak_labels(data_set, 1, test)
    weak = {"none": None, "gemma": weak, "shuffled": shuffled(weak, random.Random(1))}[teacher]
    train = shuffled_texts(data_set, 1, fifty_first=True)[:size]
    with tempfile.TemporaryDirectory() as folder:
        best = aspectune.auto(train, weak=weak, test=test, model=model, time=time, out=Path(folder, "sweep"))
    final = best["final"]
    return {
        "f1": final["test"]["test"]["f1"],
        "estimate": final["estimate"]["score"],
        "weak_epochs": final["params"].get("weak_epochs", 0),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", nargs="+", choices=FEW_LABELS, default=FEW_LABELS)
    parser.add_argument("--teachers", nargs="+", choices=("none", "gemma", "shuffled"), default=["none", "shuffled"])
    parser.add_argument("--model", default=TINY)
    parser.add_argument("--size", type=int, default=200)
    parser.add_argument("--time", default="2min")
    args, results = parser.parse_args(), KeptResults(RESULTS / "bad_teacher.jsonl")
    for name in args.data_sets:
        for teacher in args.teachers:
            case = {"data_set": name, "teacher": teacher, "model": args.model, "size": args.size, "time": args.time}
            print(name, teacher, results.scores(partial(measure, **case), **case), flush=True)
