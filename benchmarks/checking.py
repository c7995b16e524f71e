"""The time and memory of `check`, on GermEval syn and on files of up to 200,000 documents made from it."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from common import SYN, spread

from aspectune.data.formats.writers import WRITERS
from aspectune.data.read import read_labelled


def check(path):
    started, command = time.perf_counter(), [sys.executable, "-m", "aspectune", "check", path, "--task", "targets"]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def write(path, count, originals):
    documents = (replace(d, id=n, text=f"{d.text} {n}") for n, d in enumerate(islice(cycle(originals), count)))
    with path.open("w", encoding="utf-8", newline="") as stream:
        if path.suffix == ".xml":
            stream.writelines(f"{line}\n" for line in WRITERS["germeval-xml"]((d, d) for d in documents))
            return
        writer = csv.writer(stream)
        writer.writerow(["id", "text", "category", "polarity", "start", "end"])
        for d in documents:
            writer.writerows(
                [[d.id, d.text, o.category, o.polarity, o.start, o.end] for o in d.opinions] or [[d.id, d.text]]
            )


if __name__ == "__main__":
    print("GermEval syn:", spread([check(SYN)[0] for _ in range(3)]), "s")
    syn = read_labelled(SYN, log_reading=False).documents
    with tempfile.TemporaryDirectory() as folder:
        for name in ("data.xml", "data.csv"):
            for size in (20_000, 200_000):
                write(file := Path(folder, name), size, syn)
                seconds, mebibytes = check(file)
                print(f"{name}, {size} documents: {seconds:.1f} s, {mebibytes:.0f} MiB")
