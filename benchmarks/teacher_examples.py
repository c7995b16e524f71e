"""Whether a model scores too high on the texts that its teacher was shown as examples.

A MiniLM learns Gemma's labels, without the 50 example texts and 400 other labelled ones. It is scored on both. The
examples may just be easier, so the same is done with a teacher that was shown none. The inflation is the difference.
"""

import argparse
import random
import statistics
from pathlib import Path

from common import DATA, MINILM
from label_curve import FEW_LABELS, read, shuffled_texts

import aspectune
from aspectune.data.document import categories_in

OTHERS, DRAWS = 400, 1000


def answers_on(data_set, examples_shown, gold, models):
    """The predictions for each part of the gold, of a model that has learnt only weak labels."""
    model = models / f"{data_set}-{examples_shown}"
    if not model.exists():
        aspectune.train(
            out=model,
            weak=DATA / f"few-labels/{data_set}/gemma-{examples_shown}-examples.txt",
            test=gold,  # whose texts are left out
            categories=sorted(categories_in(read(f"few-labels/{data_set}/train.txt"))),
            model=MINILM,
            settings={"precision": "bf16", "resources.cpus": 1},
            progress=False,
        )
    predictor = aspectune.load(model).stages[0]
    parts = {name: predictor.task.select(texts, name) for name, texts in gold.items()}
    return {
        name: list(zip(predictor.answer(texts), texts, strict=True)) for name, texts in parts.items()
    }, predictor.task


def inflation(runs, rng=None):
    """The mean over the data sets. With `rng`, on texts that are drawn again with replacement."""
    differences = []
    for (shown, task), (unshown, _) in runs:
        gains = []
        for part in ("examples", "others"):
            indices = range(len(shown[part]))
            indices = rng.choices(indices, k=len(indices)) if rng else indices
            scores = [
                task.scorer.score(*zip(*(one[part][i] for i in indices), strict=True)) for one in (shown, unshown)
            ]
            gains.append(scores[0]["f1"] - scores[1]["f1"])
        differences.append(gains[0] - gains[1])
    return statistics.fmean(differences)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="a folder that keeps the models")
    args, runs = parser.parse_args(), []
    for name in FEW_LABELS:
        texts = shuffled_texts(name, seed=1, fifty_first=True)
        gold = {"examples": texts[:50], "others": texts[-OTHERS:]}
        runs.append([answers_on(name, shown, gold, args.models) for shown in (50, 0)])
        print(f"{name}: {inflation(runs[-1:]):+.3f}", flush=True)
    rng = random.Random(0)
    low, *_, high = statistics.quantiles([inflation(runs, rng) for _ in range(DRAWS)], n=40)
    print(f"inflation of F1: {inflation(runs):+.3f} (95%: {low:+.3f} to {high:+.3f})")
