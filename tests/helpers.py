import json
import subprocess
import sys
from pathlib import Path

from aspectune.data.read import read_labelled

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "aspectune" / "data" / "sample"
TINY = "google/bert_uncased_L-2_H-128_A-2"
COMMAND = [sys.executable, "-m", "aspectune"]


def sample(split):
    return read_labelled(SAMPLE / f"{split}.jsonl").documents


def sample_flags(task="aspects", model=TINY):
    files = [f"--{split}={SAMPLE / split}.jsonl" for split in ("train", "dev", "test")]
    return ["--task", task, "--model", str(model), *files]


def run(*args, **options):
    """Runs a command in a new process."""
    return subprocess.run([*COMMAND, *map(str, args)], capture_output=True, text=True, timeout=600, **options)


def run_json(*args, **options):
    result = run(*args, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def workshop(encoder, task="aspects", train=None, dev=None, **options):
    from aspectune.tasks import get_task
    from aspectune.trainables.job import Job
    from aspectune.trainables.workshop import Workshop

    train, dev = (get_task(task).select(d, "test") for d in (train or sample("train"), dev or sample("dev")))
    return Workshop(Job(task, train, dev, {encoder.name: encoder}, **{"cpus": 1, "gpus": 0, **options}))


def epochs_of(shop, params, out, seed=1):
    from aspectune.trainables.loop import fine_tune

    return [report.epoch for report in fine_tune(shop, params, seed, out) if report.epoch]


def sweep_folder(path, **settings):
    """A new sweep's folder on the sample, with no trial in it."""
    from aspectune.search import store
    from aspectune.search.folder import SweepFolder
    from aspectune.spaces.inputs import read_inputs
    from aspectune.spaces.sweep_file import Override, load_spec

    overrides = [Override(key, value, "test") for key, value in {"space.model": TINY, **settings}.items()]
    spec = load_spec(SAMPLE / "demo.yaml", overrides)
    return SweepFolder.create(path, spec, read_inputs(spec), store.chosen_uri())


def play(driver, assignment, scores, per_label=None, done=True):
    """Stands in for a worker whose epochs have these dev scores. Its "model" names the trial."""
    from aspectune.trainables.job import Epoch, Report

    def fetch(folder):
        (folder / "weights").write_text(str(assignment.number))

    for number, score in enumerate(scores, 1):
        epoch = Epoch(number, 1 - score, {"f1": score, "per_label": per_label or {}}, 1.0, 2**20, 1e9 + number)
        report = Report(number / len(scores), epoch, done=done and number == len(scores))
        driver.on_report(assignment.number, report, fetch)
