"""The errors and intervals of `summarize` over random draws of labelled texts, against counting and labels alone.

A model learns 400 texts of a public set. Each draw takes the reviews of 400 others as labelled, and sums up the rest.
"""

import argparse
import pickle
import random
import re
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from common import DATA, MINILM, RESTAURANTS, RESTAURANTS_TEST

import aspectune
from aspectune.data.document import labels_of
from aspectune.data.read import read_labelled
from aspectune.shares.labelled import LabelledTexts
from aspectune.shares.summary import sum_up

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LEARNT = LABELLED = 400
COMMON = 0.05  # the least share of all texts that a common label has
SMALL = 30  # a small group has fewer labelled texts


def site_of(document):
    site = re.search(r"twitter|facebook|gutefrage|google|youtube", document.id)
    return site[0] if site else "other"


def length_of(document):
    return str(min(len(document.text) // 50, 5))


DATA_SETS = {
    "germeval": ([f"germeval2017/{part}-2017-09-15.xml" for part in ("dev", "test_dia")], MULTILINGUAL, site_of),
    "mams": ([f"mams/MAMS-ACSA/{part}.xml" for part in ("train", "val", "test")], MINILM, length_of),
    "restaurants": ([RESTAURANTS, RESTAURANTS_TEST], MINILM, length_of),
}


def shuffled_reviews(documents, seed):
    reviews = defaultdict(list)
    for document in documents:
        reviews[document.group or document.text].append(document)
    return random.Random(seed).sample(list(reviews.values()), len(reviews))


def predictions(name):
    """The texts that the model has not learnt, each with its answer."""
    files, encoder, _ = DATA_SETS[name]
    documents = [one for file in files for one in read_labelled(DATA / file, log_reading=False).documents]
    texts = [document for review in shuffled_reviews(documents, 0) for document in review]
    with tempfile.TemporaryDirectory() as out:
        aspectune.train(train=texts[:LEARNT], model=encoder, out=out, progress=False, settings={"resources.cpus": 1})
        (model,) = aspectune.load(out).stages
        learnt = set(map(id, model.learnt_among(texts)))
        new = [text for text in texts if id(text) not in learnt]
    return list(zip(new, model.annotate(new, model.metadata.schema, with_probabilities=True), strict=True))


def true_shares(documents):
    """By group and label. The group None is all texts."""
    members = [(group, document) for document in documents for group in (None, document.cells["group"])]
    sizes = Counter(group for group, _ in members)
    counts = Counter((group, label) for group, document in members for label in labels_of(document))
    return defaultdict(float, {(group, label): count / sizes[group] for (group, label), count in counts.items()})


def one_draw(answers, texts, seed):
    """For each share: which kinds it is of, whether its interval holds, its errors, and the widths."""
    reviews = shuffled_reviews(texts, seed)
    count = sum(size < LABELLED for size in accumulate(map(len, reviews))) + 1
    gold, others = ([one for review in part for one in review] for part in (reviews[:count], reviews[count:]))
    labelled = LabelledTexts(name="", gold=gold, predicted=[answers[id(one)] for one in gold], rows=gold)
    summary = sum_up(others, ((one, answers[id(one)]) for one in others), ["group"], labelled)
    if not summary.is_corrected:
        yield ["taken for a mismatch"], {"draws": 1}
        return
    truth, alone = true_shares(others), true_shares(gold)
    blind = replace(labelled, predicted=[replace(one, polarity=None, opinions=()) for one in gold])
    for share, plain in zip(summary.shares, without_model(others, answers, blind), strict=True):
        key = share.group.get("group"), share.label
        scope = "by group" if share.group else "overall"
        kinds = [scope, *([f"{scope}, common labels"] if truth[None, share.label] >= COMMON else [])]
        kinds += ["small groups"] if share.labelled < SMALL else []
        errors = {
            "corrected": share.share,
            "counted": share.counted,
            "labels alone": alone[key if share.labelled else (None, share.label)],
        }
        errors = {f"error, {name}": abs(value - truth[key]) for name, value in errors.items()}
        yield (
            kinds,
            {
                "held": share.low - 1e-6 <= truth[key] <= share.high + 1e-6,
                **errors,
                "width": share.high - share.low,
                "width, labels alone": plain.high - plain.low,
            },
        )


def without_model(texts, answers, labelled):
    """The shares where the model has said nothing of the labelled texts, so that it gets no weight."""
    with patch("aspectune.shares.summary.plain_mismatch", return_value=None):
        return sum_up(texts, ((one, answers[id(one)]) for one in texts), ["group"], labelled).shares


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", nargs="+", choices=DATA_SETS, default=list(DATA_SETS))
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--cache", type=Path, help="a folder of your own, which keeps the predictions between runs")
    args = parser.parse_args()
    for name in args.data_sets:
        kept = args.cache and args.cache / f"pool-{name}.pickle"
        pairs = pickle.loads(kept.read_bytes()) if kept and kept.exists() else predictions(name)
        if kept:
            kept.write_bytes(pickle.dumps(pairs))
        texts = [replace(text, cells={"group": DATA_SETS[name][2](text)}) for text, _ in pairs]
        answers, by_kind = {id(text): answer for text, (_, answer) in zip(texts, pairs, strict=True)}, defaultdict(list)
        for seed in range(args.first_seed, args.first_seed + args.draws):
            for kinds, figures in one_draw(answers, texts, seed):
                for kind in kinds:
                    by_kind[kind].append(figures)
        for kind, rows in sorted(by_kind.items()):
            means = (f"{figure} {100 * fmean(row[figure] for row in rows):.2f}" for figure in rows[0])
            print(f"{name}, {kind} ({len(rows)}): {'; '.join(means)}", flush=True)
