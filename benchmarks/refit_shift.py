"""How far a refit's mean probability of a label lies from that of the five runs on folds, on the same new texts.

`summarize` corrects a final model by the errors of those runs, so its intervals must allow for this shift.
"""

import argparse
import math
import tempfile
from pathlib import Path

import numpy as np
from common import MINILM
from label_curve import FEW_LABELS, shuffled_texts

from aspectune.api.arguments import specs_of
from aspectune.data.split import fold_numbers, group_numbers
from aspectune.inference.predictor import Predictor
from aspectune.planning.inputs import read_inputs
from aspectune.spaces.defaults import centre
from aspectune.trainables.in_process import run_to_the_end, worker_here
from aspectune.trainables.job import Finishing, Run

SETTINGS = {"precision": "bf16", "resources.cpus": 1}


def cross_fit(labelled, new, model):
    """For each fold and then the refit: its held-out texts with their answers, and its answers on the new texts."""
    with specs_of(None, SETTINGS, None, train=labelled, dev=None, test=None, model=model) as (spec,):
        inputs = read_inputs(spec)
    run = Run(centre(inputs.spaces[spec.encoder_names[0]]).replace(threshold=0.3), 1, Finishing(None, head_seed=1))
    documents = inputs.data.labelled
    folds = list(zip(documents, fold_numbers(group_numbers(documents), 5), strict=True))
    for held in (*range(5), None):
        with tempfile.TemporaryDirectory() as scratch, worker_here(run, spec, inputs) as worker:
            learnt = [document for document, fold in folds if fold != held]
            run_to_the_end(worker.for_finishing(learnt), run, Path(scratch), lambda update: None)
            predictor, gold = Predictor(Path(scratch)), [document for document, fold in folds if fold == held]
            schema = predictor.metadata.schema
            yield gold, *(predictor.annotate(texts, schema, with_probabilities=True) for texts in (gold, new))


def relative_shifts(runs):
    """For each label of at least 2% of the texts, in standard deviations of its probability."""
    *on_folds, refit = (answers for _, _, answers in runs)
    for label in refit[0].probabilities:
        own, others = ([one.probabilities.get(label, 0) for one in part] for part in (refit, sum(on_folds, [])))  # noqa: RUF017
        if np.mean(own) >= 0.02:
            yield (np.mean(own) - np.mean(others)) / np.std(own)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", nargs="+", choices=FEW_LABELS, default=FEW_LABELS)
    parser.add_argument("--model", default=MINILM, help="an encoder or a start, in which {data_set} is filled in")
    args = parser.parse_args()
    for name in args.data_sets:
        texts = shuffled_texts(name, 1)
        shifts = list(relative_shifts(list(cross_fit(texts[:500], texts[500:], args.model.format(data_set=name)))))
        print(f"{name}: root mean square {math.sqrt(np.mean(np.square(shifts))):.3f} over {len(shifts)} labels")
