"""A sweep under `resources.memory=2GiB`: MiniLM-L6 at batch 64 and length 512 on GermEval's longest documents."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import MINILM, SYN

from aspectune.data.formats.jsonl import to_line
from aspectune.data.read import read_labelled


def main(folder):
    documents = [document for document in read_labelled(SYN).documents if document.relevant]
    longest = sorted(documents, key=lambda document: -len(document.text))[:152]
    (folder / "longest.jsonl").write_text("\n".join(map(to_line, longest)), encoding="utf-8")
    settings = ["resources.memory=2GiB", "space.batch_size=64", "space.max_length=512", "space.epochs=1"]
    flags = ["--task=aspects", "--train=longest.jsonl", f"--model={MINILM}", "--trials=2"]
    flags += [f"--set={setting}" for setting in settings]

    def run(*args):
        env = {**os.environ, "ASPECTUNE_HOME": str(folder)}
        command = [sys.executable, "-m", "aspectune", *args, "--json"]
        return json.loads(subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE, check=True).stdout)

    (shape,) = run("plan", *flags)["shapes"]
    run("sweep", *flags, "--out=sweep")
    peaks = [trial["peak_memory"] >> 20 for trial in run("status", "sweep")["trials"]]
    print(f"limit 2048 MiB, predicted {shape['peak_memory'] >> 20}, the workers' peak RSS {peaks}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
