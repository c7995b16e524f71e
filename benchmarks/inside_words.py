"""What tags on characters gain over tags on words, where spans begin or end inside words.

Each file is split five ways. A run learns four fifths, and is scored on the spans of the fifth.
"""

import argparse
import random
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

from kept_results import RESULTS, KeptResults
from label_curve import without_first_run

import aspectune
from aspectune.data.read import read_labelled
from aspectune.tasks.opinions import examples

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FOLDS = 5


def measure(path, model, tags_characters, fold, most_texts):
    documents = read_labelled(path, log_reading=False).documents
    documents = random.Random(0).sample(documents, min(most_texts, len(documents)))
    train, gold = [one for number, one in enumerate(documents) if number % FOLDS != fold], documents[fold::FOLDS]
    settings = {"resources.cpus": 1, "seed": fold + 1}
    with (
        tempfile.TemporaryDirectory() as folder,
        without_first_run(),
        patch.object(examples, "needs_characters", lambda _: tags_characters),
    ):
        aspectune.train(out=Path(folder, "model"), train=train, model=model, settings=settings, progress=False)
        return aspectune.evaluate(Path(folder, "model"), gold)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--model", default=MULTILINGUAL)
    parser.add_argument("--folds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--most-texts", type=int, default=400)
    parser.add_argument("--results", default=RESULTS / "inside_words.jsonl")
    args = parser.parse_args()
    for fold in args.folds:
        for file in args.files:
            for units in ("words", "characters"):
                run = partial(measure, file, args.model, units == "characters", fold, args.most_texts)
                scores = KeptResults(args.results).scores(run, file=file.stem, units=units, fold=fold)
                print(file.stem, units, fold, scores, flush=True)
