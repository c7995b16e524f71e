"""What each candidate of `auto` adds to the default config from a start, with 500 labelled texts.

Each run learns all 500 on one thread, and is scored on 700 further training texts. `make_start.py` makes the starts.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from label_curve import FEW_LABELS, shuffled_texts

from aspectune.api.arguments import specs_of
from aspectune.inference.averaging import average_weights
from aspectune.inference.predictor import Predictor
from aspectune.planning.inputs import read_inputs
from aspectune.spaces.defaults import centre
from aspectune.trainables.in_process import run_to_the_end, worker_here
from aspectune.trainables.job import Finishing, Run

SETTINGS = {"precision": "bf16", "resources.cpus": 1}
THRESHOLD = 0.3  # for all, so that only the weights differ


def compare(data_set, model, folder, only_default):
    texts = shuffled_texts(data_set, 1)
    with specs_of(None, SETTINGS, None, train=texts[:500], dev=None, test=None, model=model) as (spec,):
        inputs = read_inputs(spec)
    config = centre(inputs.spaces[spec.encoder_names[0]]).replace(threshold=THRESHOLD)

    def show(title):
        scores = Predictor(folder / title).evaluate(inputs.task.select(texts[500:][-700:], data_set))
        print(f"{data_set}, {title}: f1 {scores['f1']:.3f}, with polarity {scores['f1_aspect_polarity']:.3f}")

    def train(title, config, seed=0):
        run = Run(config, seed, Finishing(None, head_seed=1))
        (folder / title).mkdir()
        with worker_here(run, spec, inputs) as worker:
            run_to_the_end(worker.for_finishing(inputs.data.labelled), run, folder / title, lambda update: None)
        show(title)
        return folder / title

    refits = [train(f"seed {seed}", config, seed) for seed in range(1 if only_default else 3)]
    if not only_default:
        average_weights(refits, shutil.copytree(refits[0], folder / "their mean"))
        show("their mean")
        train("adversarial", config.replace(adversarial=1.0))
        train("twice the epochs", config.replace(epochs=2 * config.epochs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an encoder or a start, in which {data_set} is filled in")
    parser.add_argument("--data-sets", nargs="+", choices=FEW_LABELS, default=FEW_LABELS)
    parser.add_argument("--only-default", action="store_true")
    args = parser.parse_args()
    for name in args.data_sets:
        with tempfile.TemporaryDirectory() as scratch:
            compare(name, args.model.format(data_set=name), Path(scratch), args.only_default)
