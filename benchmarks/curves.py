"""Records real learning curves of random configs from the default space, for `replay.py`."""

import argparse
import json
import random
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from common import DATA, RESTAURANTS, TINY, worker_cache

from aspectune.models.config import Config
from aspectune.planning.inputs import read_inputs
from aspectune.planning.resources import TrialResources
from aspectune.spaces import defaults
from aspectune.spaces.dimensions import Choice, space_to_json
from aspectune.spaces.overrides import shortcuts
from aspectune.spaces.sweep_file import load_spec
from aspectune.trainables.fine_tune import fine_tune
from aspectune.trainables.job import Run

FOLDER = Path(__file__).with_name("curves")
CASES = {
    "restaurants-aspects": ("aspects", RESTAURANTS, TINY),
    "restaurants-targets": ("targets", RESTAURANTS, TINY),
    "laptops-aspect-polarity": ("aspect-polarity", DATA / "semeval2016" / "ABSA16_Laptops_Train_SB1_v2.xml", TINY),
}


def drawn(space, generator):
    def value(dimension):
        if isinstance(dimension, Choice):
            return generator.choice(dimension.values)
        if isinstance(dimension.low, int):
            return generator.choice(dimension.options())
        low, high, share = dimension.low, dimension.high, generator.random()
        return dimension.rounded(low * (high / low) ** share if dimension.log else low + share * (high - low))

    return {name: value(dimension) for name, dimension in space.items()}


def record(case, count):
    """Adds what the case's file lacks: the baseline, `count` random configs, and the present priors."""
    task, train, model = CASES[case]
    spec = load_spec(None, shortcuts("", task=task, train=train, model=model))
    inputs, path = read_inputs(spec), FOLDER / f"{case}.jsonl"
    space, generator = inputs.spaces[model], random.Random(case)
    wanted = [("baseline", defaults.baseline(inputs.task, inputs.encoders[model], {}).to_json())]
    wanted += [("random", drawn(space, generator)) for _ in range(count)]
    wanted += [("prior", config.to_json()) for config in defaults.priors(space)]
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        path.write_text(json.dumps({"task": task, "space": space_to_json(space)}) + "\n")
    have = [json.loads(line).get("params") for line in path.read_text().splitlines()]
    half = inputs.data.train[::2]  # to make recording affordable; dev stays whole
    cache = worker_cache(task, half, inputs.data.dev, inputs.encoders[model], TrialResources(1, 0, 2**33, 1))
    for kind, config in wanted:
        if config not in have:
            scores, clock = [], [time.process_time()]
            with tempfile.TemporaryDirectory() as out:
                for update in fine_tune(cache, Run(Config(**config), spec.seed), Path(out)):
                    if update.epoch:
                        scores.append(round(update.epoch.dev["f1"], 4))
                        clock.append(time.process_time())
            seconds = [round(end - start, 2) for start, end in pairwise(clock)]
            with path.open("a") as stream:
                print(json.dumps({"kind": kind, "params": config, "scores": scores, "seconds": seconds}), file=stream)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--configs", type=int, default=45)
    args = parser.parse_args()
    for name in args.cases:
        record(name, args.configs)
