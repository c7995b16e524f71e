"""Test scores of the default `opinions` model, counted as Hoang and Bihorac (2019) count theirs, and on MobASA.

Models that are not yet in the folder are trained on one thread in bf16. For the hotels it needs the start that
`make_start.py flight FOLDER` makes. At text level, a review's categories are those that are found in its sentences,
and polarities are read from the whole review. That was chosen on held-out training reviews.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

from common import DATA, RESTAURANTS, RESTAURANTS_TEST, SEMEVAL_HOTELS
from kept_results import RESULTS, KeptResults

import aspectune
from aspectune.data.document import categories_in
from aspectune.data.prepare import join_reviews
from aspectune.data.read import read_labelled
from aspectune.tasks.label_sets import ASPECTS

ROBERTA, GBERT = "FacebookAI/roberta-base", "deepset/gbert-base"
LAPTOPS_TEST, MOBASA = DATA / "semeval2016" / "EN_LAPT_SB1_TEST_.xml.gold", DATA / "mobasa"
TRAINING = {
    "restaurants": {"train": RESTAURANTS, "model": ROBERTA},
    "laptops": {"train": DATA / "semeval2016" / "ABSA16_Laptops_Train_SB1_v2.xml", "model": ROBERTA},
    "mobasa": {"train": MOBASA / "train.json", "dev": MOBASA / "dev.json", "model": GBERT},
}
TESTS = {"restaurants": RESTAURANTS_TEST, "laptops": LAPTOPS_TEST, "hotels": SEMEVAL_HOTELS}
REVIEWS = {"restaurants": DATA / "semeval2016" / "EN_REST_SB2_TEST.xml.gold"}  # the others are joined from sentences
CASES = {  # the model, and the test set
    "restaurants": ("restaurants", "restaurants"),
    "laptops": ("laptops", "laptops"),
    "hotels by restaurants": ("restaurants", "hotels"),
    "hotels by a start": ("flight", "hotels"),
    "mobasa": ("mobasa", "mobasa"),
}


def model_folder(name, seed, models):
    if name not in TRAINING:
        return models / name
    folder, settings = models / f"{name}-{seed}", {"precision": "bf16", "resources.cpus": 1, "seed": seed}
    if not folder.exists():
        aspectune.train(out=folder, settings=settings, progress=False, **TRAINING[name])
    return folder


def read(file):
    return read_labelled(file, log_reading=False).documents


def semeval_scores(model, test, is_own_domain):
    sentences = [one for one in read(TESTS[test]) if one.relevant is not False]
    reviews = read(REVIEWS[test]) if test in REVIEWS else join_reviews(sentences)
    asked = set() if is_own_domain else categories_in(sentences)
    (predictor,) = aspectune.load(model).with_categories(dict.fromkeys(sorted(asked))).stages

    found = []
    for sentence, answer in zip(sentences, predictor.answer(sentences), strict=True):
        opinions = [one for one in answer.opinions if is_own_domain or one.category in asked]
        found.append(replace(answer, opinions=opinions, group=sentence.group))
    by_review = {review.id: review for review in join_reviews(found)}

    def accuracy(gold):
        return predictor.evaluate(predictor.task.select(gold, test))["accuracy"]

    return {
        "aspects": ASPECTS.scorer.score(found, sentences)["f1"],
        "aspects_text": ASPECTS.scorer.score([by_review[review.id] for review in reviews], reviews)["f1"],
        "polarity": accuracy(join_reviews(replace(one, group=None) for one in sentences)),  # each category once
        "polarity_text": accuracy(reviews),
        "polarity_official": accuracy(sentences),
    }


def measure(case, seed, models):
    name, test = CASES[case]
    model = model_folder(name, seed, models)
    if test == "mobasa":
        return aspectune.evaluate(model, MOBASA / "test.json")
    return semeval_scores(model, test, is_own_domain=name == test)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="a folder that keeps the models")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    results = KeptResults(RESULTS / "published.jsonl")
    for case in args.cases:
        print(case, results.scores(partial(measure, case, args.seed, args.models), case=case, seed=args.seed))
