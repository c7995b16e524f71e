"""`predict --address` on two nodes, of which one is killed mid-way, against a local run; and the driver's memory."""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import RESTAURANTS

from aspectune.bulk.input_parts import TEXTS_IN_A_PART
from aspectune.data.read import read_labelled
from aspectune.search.runners.ray_session import LOOPBACK_RAY, QUIET_RAY

os.environ.update(QUIET_RAY | LOOPBACK_RAY)
sys.path.append(str(Path(__file__).parents[1] / "tests"))
from ray_nodes import ray_nodes


def write_texts(path, count):
    """Runs of four to eight words from restaurant reviews."""
    words = " ".join(one.text for one in read_labelled(RESTAURANTS, log_reading=False).documents).split()
    rng = random.Random(0)
    starts = (rng.randrange(len(words) - 8) for _ in range(count))
    rows = ((rng.choice("ABC"), " ".join(words[start : start + rng.randint(4, 8)])) for start in starts)
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(["shop", "text"])
        writer.writerows(rows)


def predict(title, *args, meanwhile=lambda: None):
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "aspectune", "predict", *map(str, args)])
    meanwhile()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(f"{title}: {time.perf_counter() - started:.0f} s, peak {usage.ru_maxrss / 1024:.0f} MiB", flush=True)


def on_two_nodes(model, source, count, out):
    with ray_nodes() as nodes:
        nodes.add(1)
        doomed = nodes.add(1)

        def kill_mid_way():
            while 2 * TEXTS_IN_A_PART * len(list(out.glob("part-*"))) < count:
                time.sleep(0.2)
            nodes.kill(doomed)

        predict(
            f"{count:,} texts on Ray", model, source, "--address", nodes.address, "--out", out, meanwhile=kill_mid_way
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="such as an ONNX export of BERT-tiny")
    parser.add_argument("--texts", type=int, default=1_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for count in (args.texts // 10, args.texts):
            source, parts = Path(scratch, f"{count}.csv"), Path(scratch, str(count))
            write_texts(source, count)
            on_two_nodes(args.model, source, count, parts)
        predict(f"{count:,} texts here", args.model, source, "--out", Path(scratch, "local.parquet"))
        from pyarrow.parquet import read_table

        on_ray, local = read_table(parts), read_table(Path(scratch, "local.parquet"))
        print(f"{on_ray.num_rows:,} rows on Ray and {local.num_rows:,} here; the same: {on_ray.equals(local)}")
