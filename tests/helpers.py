import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aspectune
from aspectune.data.read import read_labelled
from aspectune.data.read_options import ReadOptions

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "aspectune" / "data" / "sample"
TINY = "google/bert_uncased_L-2_H-128_A-2"
SMALLEST = ROOT / "tests" / "encoder"  # untrained, with the sample's words
COMMAND = [sys.executable, "-m", "aspectune"]

_DEBERTA = {
    "relative_attention": True,
    "pos_att_type": ["p2c", "c2p"],
    "position_buckets": 8,
    "norm_rel_ebd": "layer_norm",
}
FAST_FAMILIES = {  # the model type, and the settings in which the published models differ
    **{kind: (kind, {}) for kind in ("bert", "distilbert", "roberta", "xlm-roberta", "camembert", "mpnet")},
    "electra": ("electra", {"embedding_size": 16}),
    "modernbert": ("modernbert", {"local_attention": 8, "num_hidden_layers": 3, "global_attn_every_n_layers": 2}),
    "deberta-v2": ("deberta-v2", _DEBERTA | {"conv_kernel_size": 3, "conv_act": "gelu", "type_vocab_size": 2}),
    "deberta-v3": ("deberta-v2", _DEBERTA | {"share_att_key": True, "position_biased_input": False}),
}


def sample(split):
    return read_labelled(SAMPLE / f"{split}.jsonl").documents


def read(content, encoding="utf-8", read_as=None, **reading):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")  # no extension: the content tells the format
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return read_labelled(path, ReadOptions(encoding=read_as, **reading))


def opinions_in_words(documents):
    """Each document's opinions, as their category, polarity and target."""

    def words(opinion, text):
        target = opinion.end and text[opinion.start : opinion.end]
        return " ".join(filter(None, (opinion.category.replace("(term)", ""), opinion.polarity, target)))

    return [[words(opinion, document.text) for opinion in document.opinions or ()] for document in documents]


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


def best_of(path, **constraints):
    return dict(aspectune.open(path).best(**constraints))


def status_of(path):
    """What `aspectune status --json` prints, after its repair of MLflow's record."""
    sweep = aspectune.open(path)
    sweep.sync_mlflow()
    return dict(sweep.status())


def worker_cache(encoder, task="aspects", train=None, dev=None, gpus=0, memory=8 * 2**30, precision="auto"):
    from aspectune.planning.resources import TrialResources
    from aspectune.planning.training_data import TrainingData
    from aspectune.spaces.spec import SweepSpec
    from aspectune.tasks import get_task
    from aspectune.trainables.job import Job
    from aspectune.trainables.worker_cache import WorkerCache

    train, dev = (get_task(task).select(part, "test") for part in (train or sample("train"), dev or sample("dev")))
    data = TrainingData.of(SweepSpec(task=task), train, dev, folds=[])
    resources = TrialResources(cpus=1, gpus=gpus, memory=memory, parallel=1)
    return WorkerCache(Job(data=data, encoders={encoder.name: encoder}, resources=resources, precision=precision))


def saved(path):
    """The one model in a folder, with its metadata and its `evaluate`."""
    return aspectune.load(path).stages[0]


def epochs_of(cache, config, out, seed=1):
    from aspectune.trainables.fine_tune import fine_tune
    from aspectune.trainables.job import Run

    return [update.epoch for update in fine_tune(cache, Run(config, seed), out) if update.epoch]


def new_driver(path, **settings):
    """The driver of a new sweep on the sample, with no trial in it."""
    from aspectune.planning.inputs import read_inputs
    from aspectune.planning.memory_check import MemoryCheck, resources_on
    from aspectune.planning.resources import Machine
    from aspectune.search.state.folder import SweepFolder
    from aspectune.search.state.study import Study
    from aspectune.search.strategy.warm_start import read_earlier
    from aspectune.search.tracking.uri import chosen_uri
    from aspectune.spaces.overrides import Override
    from aspectune.spaces.sweep_file import load_spec

    overrides = [
        Override(key, value, "test") for key, value in {"task": "aspects", "space.model": TINY, **settings}.items()
    ]
    spec = load_spec(SAMPLE / "demo.yaml", overrides)
    inputs = read_inputs(spec)
    earlier = read_earlier(spec, inputs)
    folder = SweepFolder.create(path, spec, inputs, tracking_uri=chosen_uri(), address="local", earlier=earlier)
    memory_check = MemoryCheck.of(inputs, spec.precision, resources_on(Machine(2, 2**34), spec, inputs))
    return driver_of(folder, Study(folder.study_file), memory_check)


def driver_of(folder, study, memory_check, policy=None, costs=None, started=None):
    """A driver for the search, or with another `policy` class."""
    from aspectune.search.driver import Driver
    from aspectune.search.policies.search import SearchPolicy
    from aspectune.search.strategy.time_limit import budget_limit

    limit = budget_limit(folder.spec, study, started or time.monotonic())
    return Driver(folder, study, memory_check, [], (policy or SearchPolicy)(folder, study, memory_check, limit, costs))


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


def play(driver, request, scores, per_label=None, done=True, seconds=1.0, memory=2**20, files=None):
    """Stands in for a worker whose epochs have these dev scores. Its model's file `weights` names the trial."""
    from aspectune.trainables.job import Epoch, TrialUpdate

    def fetch(folder):
        copy_small_model(folder)
        (folder / "weights").write_text(str(request.number))

    driver.on_start(request.number)
    for number, score in enumerate(scores, 1):
        epoch = Epoch(
            number,
            1 - score,
            {"f1": score, "f1_macro": 1 - score, "per_label": per_label or {}},
            seconds,
            memory,
            1e9 + number,
        )
        update = TrialUpdate(number / len(scores), epoch, done=done and number == len(scores), files=files or {})
        driver.on_update(request.number, update, fetch)
        if driver.trials[request.number].ended:
            return


def finish(driver, objective):
    """Plays every trial that is left. `objective` gives a request's score, or its curve."""
    requests = []
    while request := driver.next_trial():
        found = objective(request)
        play(driver, request, found if isinstance(found, list) else [found])
        requests.append(request)
    return requests


def reopened(driver):
    """The driver that a resume would make."""
    from aspectune.search.state.folder import SweepFolder
    from aspectune.search.state.study import Study

    folder = SweepFolder(driver.folder.path)
    return driver_of(folder, Study(folder.study_file), driver.memory_check)
