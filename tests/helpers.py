import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import aspectune
from aspectune.data.read import read_labelled
from aspectune.data.reading import Reading

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "aspectune" / "data" / "sample"
TINY = "google/bert_uncased_L-2_H-128_A-2"
COMMAND = [sys.executable, "-m", "aspectune"]


def sample(split):
    return read_labelled(SAMPLE / f"{split}.jsonl").documents


def read(content, encoding="utf-8", **reading):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")  # no extension: the content tells the format
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return read_labelled(path, Reading(**reading))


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


def workshop(encoder, task="aspects", train=None, dev=None, gpus=0, memory=8 * 2**30, precision="auto"):
    from aspectune.spaces.resources import Share
    from aspectune.tasks import get_task
    from aspectune.trainables.job import Job
    from aspectune.trainables.workshop import Workshop

    train, dev = (get_task(task).select(d, "test") for d in (train or sample("train"), dev or sample("dev")))
    return Workshop(Job(task, train, dev, {encoder.name: encoder}, Share(1, gpus, memory, 1), precision))


def saved(path):
    """The one model in a folder, with its description and its `evaluate`."""
    return aspectune.load(path).stages[0]


def epochs_of(shop, params, out, seed=1):
    from aspectune.trainables.loop import fine_tune

    return [report.epoch for report in fine_tune(shop, params, seed, out) if report.epoch]


def new_driver(path, **settings):
    """The driver of a new sweep on the sample, with no trial in it."""
    from aspectune.search import store
    from aspectune.search.driver import Driver
    from aspectune.search.folder import SweepFolder
    from aspectune.search.study import Study
    from aspectune.search.warm_start import read_earlier
    from aspectune.spaces.fit import fit_machine
    from aspectune.spaces.inputs import read_inputs
    from aspectune.spaces.resources import Machine
    from aspectune.spaces.sweep_file import Override, load_spec

    overrides = [Override(key, value, "test") for key, value in {"space.model": TINY, **settings}.items()]
    spec = load_spec(SAMPLE / "demo.yaml", overrides)
    inputs = read_inputs(spec)
    folder = SweepFolder.create(path, spec, inputs, store.chosen_uri(), "local", earlier=read_earlier(spec, inputs))
    return Driver(folder, Study(folder.study_file), fit_machine(spec, inputs, Machine(2, 2**34), None), [])


def random_encoder(folder, tokenizer, kind, **sizes):
    """A small untrained encoder of some architecture, with BERT-tiny's tokenizer."""
    import transformers

    from aspectune.models.encoder import resolve

    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48, **sizes}
    config = transformers.AutoConfig.for_model(kind, **{"vocab_size": len(tokenizer), "pad_token_id": 0, **sizes})
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return resolve(str(folder))


def copy_small_model(folder):
    shutil.copytree(ROOT / "tests/stored/format-1-kinds/models/aspects", folder, dirs_exist_ok=True)


def play(driver, assignment, scores, per_label=None, done=True, seconds=1.0, memory=2**20):
    """Stands in for a worker whose epochs have these dev scores. Its model's file `weights` names the trial."""
    from aspectune.trainables.job import Epoch, Report

    def fetch(folder):
        copy_small_model(folder)
        (folder / "weights").write_text(str(assignment.number))

    driver.on_start(assignment.number)
    for number, score in enumerate(scores, 1):
        epoch = Epoch(
            number,
            1 - score,
            {"f1": score, "f1_macro": 1 - score, "per_label": per_label or {}},
            seconds,
            memory,
            1e9 + number,
        )
        report = Report(number / len(scores), epoch, done=done and number == len(scores))
        driver.on_report(assignment.number, report, fetch)
        if driver.trials[assignment.number].ended:
            return


def finish(driver, objective):
    """Plays every trial that is left. `objective` gives an assignment's score, or its curve."""
    assignments = []
    while assignment := driver.next_trial():
        found = objective(assignment)
        play(driver, assignment, found if isinstance(found, list) else [found])
        assignments.append(assignment)
    return assignments
