"""`predict` against a transformers pipeline, and its peak memory on a file and on ten times that file."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import DISTILBERT, SYN, TINY, in_new_process, spread

from aspectune.data.read import read_labelled

ROUNDS = 3
COMMAND = [sys.executable, "-m", "aspectune"]


def timed(predict, texts):
    predict(texts[:8])
    started = time.perf_counter()
    predict(texts)
    return time.perf_counter() - started


def ours(model, texts):
    import aspectune

    return timed(aspectune.load(model).predict, texts)


def pipeline(model, texts, batch_size):
    import transformers

    from aspectune.models.encoder import quiet

    with quiet():
        classify = transformers.pipeline("text-classification", str(model), device="cpu")
    return timed(lambda part: classify(part, batch_size=batch_size, truncation=True, max_length=256), texts)


def train(model, out):
    """A model to time; how good it is does not matter."""
    sample = Path(__file__).parents[1] / "aspectune" / "data" / "sample" / "dev.jsonl"
    flags = ["--task", "polarity", "--train", sample, "--set", "space.epochs=1", "--set", "space.max_length=256"]
    subprocess.run([*COMMAND, "train", *flags, "--model", model, "--out", out], check=True, capture_output=True)
    return out


def peak_mib(model, file):
    process = subprocess.Popen([*COMMAND, "predict", model, file], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


def main(folder):
    texts = [document.text for document in read_labelled(SYN).documents][::10]
    model = train(DISTILBERT, folder / "distilbert")
    by_size = {size: in_new_process(pipeline, model, texts, size) for size in (1, 2, 8)}
    best = min(by_size, key=by_size.get)
    print("pipeline, seconds by batch size:", {size: round(seconds, 1) for size, seconds in by_size.items()})
    pairs = [(in_new_process(ours, model, texts), in_new_process(pipeline, model, texts, best)) for _ in range(ROUNDS)]
    print(f"{len(texts)} texts: Aspectune {spread([len(texts) / own for own, _ in pairs], 1)} a second")
    print(f"pipeline at batch size {best}: {spread([theirs / own for own, theirs in pairs])} x our time")

    head, _, rest = SYN.read_text(encoding="utf-8").partition("<Documents>")
    body = rest.rpartition("</Documents>")[0]
    (tenfold := folder / "tenfold.xml").write_text(f"{head}<Documents>{body * 10}</Documents>", encoding="utf-8")
    model = train(TINY, folder / "tiny")
    print(
        f"peak RSS with BERT-tiny: {peak_mib(model, SYN):.0f} MiB; on ten times the file {peak_mib(model, tenfold):.0f}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
