"""Makes a start from M-ABSA for one data set: without its domain, and without any text of its test file."""

import argparse
import time
from pathlib import Path

from common import DATA, MINILM, SEMEVAL_HOTELS
from few_labels import HELD_OUT
from label_curve import DATA_SETS

import aspectune
from aspectune.data.copies import copy_key
from aspectune.data.read import read_labelled

DOMAINS = ("coursera", "food", "laptop", "phone", "restaurant")
TEST_FILES = {name: DATA / test for name, (_, test) in DATA_SETS.items()}
TEST_FILES |= {name: DATA / "m-absa" / name / "test.txt" for name in HELD_OUT}
MALFORMED = DATA / "m-absa" / "coursera-de" / "dev.txt"


def read(file):
    return read_labelled(file, log_reading=False).documents


def other_domains(data_set, language, test_files):
    in_tests = {copy_key(document.text) for file in test_files for document in read(file)}
    for domain in DOMAINS:
        if not data_set.startswith(domain):
            files = [file for file in sorted((DATA / "m-absa" / f"{domain}-{language}").iterdir()) if file != MALFORMED]
            yield [document for file in files for document in read(file) if copy_key(document.text) not in in_tests]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_set", choices=TEST_FILES)
    parser.add_argument("folder", type=Path, help="it gets a folder with the data set's name")
    parser.add_argument("--model", default=MINILM)
    parser.add_argument("--language", default="en")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    args = parser.parse_args()
    settings = {"precision": "bf16", "resources.cpus": 1} | dict(flag.split("=") for flag in args.set)
    domains = other_domains(args.data_set, args.language, [TEST_FILES[args.data_set], SEMEVAL_HOTELS])
    started = time.process_time()
    start = aspectune.pretrain(*domains, model=args.model, out=args.folder / args.data_set, settings=settings)
    texts = sum(source.texts for source in start.sources)
    print(f"{start.model}: {texts} texts in {time.process_time() - started:.0f} CPU seconds")
