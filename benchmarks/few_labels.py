"""Data sets with 500 labelled texts, and the rest of their training texts unlabelled."""

import random
from collections import defaultdict
from typing import NamedTuple

from common import DATA

from aspectune.data.document import Document
from aspectune.data.read import read_labelled

LABELLED, MOST_UNLABELLED = 500, 780
FOR_DESIGN = {
    "restaurants": "semeval2016/ABSA16_Restaurants_Train_SB1_v2.xml",
    "mams": "mams/MAMS-ACSA/train.xml",
}
"""These are scored on a further 720 of their training texts, so that their test files play no part in the design."""

HELD_OUT = ("food-en", "phone-en", "coursera-de")


class FewLabels(NamedTuple):
    labelled: list[Document]
    unlabelled: list[dict[str, str]]
    test: list[Document]


def few_labels(name, seed=0):
    reviews = defaultdict(list)
    for document in read(FOR_DESIGN.get(name, f"m-absa/{name}/train.txt")):
        reviews[document.group or document.text].append(document)
    shuffled = list(reviews.values())
    random.Random(seed).shuffle(shuffled)
    documents = [document for review in shuffled for document in review]
    labelled, others = documents[:LABELLED], documents[LABELLED:]
    test = others[MOST_UNLABELLED:][:720] if name in FOR_DESIGN else read(f"m-absa/{name}/test.txt")
    return FewLabels(labelled, [{"text": document.text} for document in others[:MOST_UNLABELLED]], test)


def read(file):
    return read_labelled(DATA / file, log_reading=False).documents
