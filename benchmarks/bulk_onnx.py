"""`predict` with an ONNX model on a large file, against another checkout: texts a second, CPU time and test score.

Each checkout exports the same saved model, which the older one must be able to read. Run it on two idle cores.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from common import DATA, spread

from aspectune.data.read import read_labelled

HERE = Path(__file__).parents[1]
ROUNDS = 3


def run(checkout, *args, cores=2):
    """Its stdout, its seconds and its CPU seconds."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "aspectune", *map(str, args)],
        cwd=checkout,
        env={name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "OMP_NUM_THREADS")},
        preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]),
        capture_output=True,
        check=True,
    )
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, seconds, sum(after[:2]) - sum(before[:2])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--test", type=Path, required=True)
    parser.add_argument("--against", type=Path, required=True, help="the other checkout")
    args = parser.parse_args()
    files = [DATA / "m-absa" / f"{domain}-en" / "train.txt" for domain in ("phone", "food", "laptop", "coursera")]
    texts = 3 * [document.text for file in files for document in read_labelled(file, log_reading=False).documents]
    with tempfile.TemporaryDirectory() as scratch:
        source, exports = Path(scratch, "texts.txt"), {HERE: Path(scratch, "new"), args.against: Path(scratch, "old")}
        source.write_text("\n".join(texts), encoding="utf-8")
        for checkout, export in exports.items():
            run(checkout, "export", args.model, "--format=onnx", "--out", export)
            (scores,) = json.loads(run(checkout, "evaluate", export, args.test, "--json")[0]).values()
            print(f"{checkout}: f1 {100 * scores['f1']:.2f}", flush=True)
        timings = {(checkout, cores): [] for checkout, cores in ((args.against, 2), (HERE, 2), (HERE, 1))}
        for _ in range(ROUNDS):
            for (checkout, cores), of_case in timings.items():
                of_case.append(run(checkout, "predict", exports[checkout], source, "--text", cores=cores)[1:])
    for (checkout, cores), of_case in timings.items():
        rates, cpu = [len(texts) / seconds for seconds, _ in of_case], median(cpu for _, cpu in of_case)
        print(
            f"{checkout}, {cores} cores: {spread(rates, 0)} texts a second, {1000 * cpu / len(texts):.2f} CPU ms each"
        )
