"""What each step of `finish` adds to the default config of MiniLM-L6, with 500 labelled texts. It takes one thread."""

import argparse
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from common import MINILM
from few_labels import FOR_DESIGN, few_labels

from aspectune.api.arguments import specs_of
from aspectune.inference.averaging import average_weights
from aspectune.inference.predictor import Predictor
from aspectune.planning.inputs import read_inputs
from aspectune.planning.resources import TrialResources
from aspectune.spaces.defaults import centre
from aspectune.trainables.job import Finishing, Job, Run, TrialRequest
from aspectune.trainables.requests import train_request
from aspectune.trainables.worker_cache import WorkerCache

THRESHOLD = 0.3  # for all, so that only the weights differ


def compare(name, seed, folder):
    data = few_labels(name, seed)
    with specs_of(None, None, None, train=data.labelled, dev=None, test=data.test, model=MINILM) as (spec,):
        inputs = read_inputs(spec)
    cache = WorkerCache(Job.of(inputs, TrialResources(1, 0, 2**33, 1), "bf16", in_ray=False))
    config = centre(inputs.spaces[MINILM]).replace(threshold=THRESHOLD)

    def train(title, run):
        for _ in train_request(cache, TrialRequest(0, run), folder / title):
            pass
        return folder / title

    def show(title, model):
        scores = Predictor(model).evaluate(inputs.tests["test"])
        print(
            f"{name} {seed} {title}: f1 {scores['f1']:.3f}, with polarity {scores['f1_aspect_polarity']:.3f}",
            flush=True,
        )

    show("default", train("default", Run(config, seed)))
    on_all = Run(config, seed + 100, Finishing(None, seed))
    refit = train("refit", on_all)
    show("refit", refit)
    folds = [train(f"fold {fold}", Run(config, seed + fold, Finishing(fold, seed))) for fold in range(2)]
    second = train("second", replace(on_all, seed=seed + 101))
    show("second refit", second)
    for title, members in {"two refits": [refit, second], "two refits and two folds": [refit, second, *folds]}.items():
        average_weights(members, shutil.copytree(refit, folder / title))
        show(f"mean of {title}", folder / title)
    show("adversarial refit", train("adversarial", replace(on_all, config=config.replace(adversarial=1.0))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_set", choices=FOR_DESIGN)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2], help="each also draws other texts")
    args = parser.parse_args()
    for seed in args.seeds:
        with tempfile.TemporaryDirectory() as scratch:
            compare(args.data_set, seed, Path(scratch))
