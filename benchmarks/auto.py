"""The test score that `auto` reaches in a time, beside that of the default config on the quickest encoder."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

from few_labels import FOR_DESIGN, HELD_OUT, few_labels

from aspectune.data.in_memory import write_copy

SCORES = ("f1", "f1_aspect_polarity")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other flags go to `auto`, such as --max-size 100MB --unlabelled texts.jsonl."
    )
    parser.add_argument("data_set", choices=[*FOR_DESIGN, *HELD_OUT])
    parser.add_argument("--time", required=True)
    parser.add_argument("--out", type=Path, required=True, help="a new folder, for the data and the sweep")
    args, flags = parser.parse_known_args()
    data = few_labels(args.data_set)
    args.out.mkdir(parents=True)
    write_copy(data.labelled, args.out / "labelled.jsonl")
    write_copy(data.test, args.out / "test.jsonl")
    (args.out / "texts.jsonl").write_text("\n".join(map(json.dumps, data.unlabelled)))
    files = ["labelled.jsonl", "--test=test.jsonl", "--out=sweep"]
    command = [sys.executable, "-m", "aspectune", "auto", *files, "--time", args.time, "--json", *flags]
    started = time.monotonic()
    best = json.loads(subprocess.run(command, cwd=args.out, stdout=subprocess.PIPE, check=True).stdout)
    final, estimate = best["final"], best["final"]["estimate"]
    print(f"{args.data_set}, --time {args.time} {' '.join(flags)}: ended after {time.monotonic() - started:.0f} s")
    for title, model in {"default": best["default"], "winner": best, "final": final}.items():
        print(f"  {title}", *(f"{name} {100 * model['test']['test'][name]:.1f}" for name in SCORES), sep=", ")
    print(
        "  estimate {score:.3f} ({low:.3f} to {high:.3f})".format(**estimate),
        final["made_by"],
        f"{final['size']:,} bytes",
    )
