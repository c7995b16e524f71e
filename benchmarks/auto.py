"""The test score that `auto` reaches in a time, or that of `train`, on 500 labelled texts. Run nothing beside it.

To measure `train` of another version of Aspectune, put its checkout on PYTHONPATH and give the run another name.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
from few_labels import FOR_DESIGN, HELD_OUT, few_labels
from kept_results import RESULTS, KeptResults

import aspectune
from aspectune.data.in_memory import write_copy


def measure(args, flags):
    data, out = few_labels(args.data_set), args.out.resolve()
    (out / "home" / "starts").mkdir(parents=True)
    if args.start:
        (out / "home" / "starts" / "start-1").symlink_to(args.start.resolve())
    write_copy(data.labelled, out / "labelled.jsonl")
    (out / "texts.jsonl").write_text("\n".join(map(json.dumps, data.unlabelled)))
    command = ["auto", "labelled.jsonl", "--time", args.time] if args.time else ["train", "--train=labelled.jsonl"]
    started, _ = time.monotonic(), psutil.cpu_percent()
    subprocess.run(
        [sys.executable, "-m", "aspectune", *command, "--out=result", *flags],
        cwd=out,
        env=os.environ | {"ASPECTUNE_HOME": str(out / "home")},
        check=True,
    )
    costs = {"seconds": time.monotonic() - started, "busy": psutil.cpu_percent() / 100}
    return aspectune.evaluate(out / "result", data.test) | costs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other flags go to the command, such as --max-size 100MB --unlabelled texts.jsonl."
    )
    parser.add_argument("name", help="of this series of runs in the results")
    parser.add_argument("data_set", choices=[*FOR_DESIGN, *HELD_OUT])
    parser.add_argument("--time", help="of `auto`; without it, `train` runs")
    parser.add_argument("--start", type=Path, help="it is kept where the command finds it")
    parser.add_argument("--out", type=Path, required=True, help="a new folder, for the data and the result")
    args, flags = parser.parse_known_args()
    case = {"name": args.name, "data_set": args.data_set, "time": args.time, "flags": flags}
    print(KeptResults(RESULTS / "auto.jsonl").scores(partial(measure, args, flags), **case))
