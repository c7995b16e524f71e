"""How well a model finds a category of which it has no example, by its name alone.

It learns 200 texts that lack one of the commoner categories, which is listed in `categories`.
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from common import MINILM
from kept_results import RESULTS, KeptResults
from label_curve import FEW_LABELS, FOR_DESIGN, shuffled_texts, without_first_run

import aspectune
from aspectune.data.document import categories_in

SIZE, RANK = 200, 3


def measure(data_set, model):
    texts = shuffled_texts(data_set, seed=1)
    new, _ = Counter(category for text in texts for category in sorted(categories_in([text]))).most_common(RANK)[-1]
    train, gold = [text for text in texts if new not in categories_in([text])][:SIZE], texts[-FOR_DESIGN:]
    settings = {"precision": "bf16", "resources.cpus": 1, "seed": 1}
    with tempfile.TemporaryDirectory() as folder, without_first_run():
        out = Path(folder, "model")
        aspectune.train(out=out, train=train, categories=[new], model=model, settings=settings, progress=False)
        predicted = aspectune.load(out).predict([replace(text, opinions=None) for text in gold])
    print(data_set, new)
    return aspectune.score(predicted, gold, task="aspects")["per_label"][new]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="of this series of runs in the results")
    parser.add_argument("--model", default=MINILM, help="an encoder or a start, in which {data_set} is filled in")
    parser.add_argument("--results", default=RESULTS / "new_category.jsonl")
    args = parser.parse_args()
    for name in FEW_LABELS:
        run = partial(measure, name, args.model.format(data_set=name))
        print(args.name, name, KeptResults(args.results).scores(run, name=args.name, data_set=name), flush=True)
