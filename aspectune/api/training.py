"""The functions that take a sweep file's settings: `sweep`, `auto`, `train`, `pretrain` and `plan`.

Each imports torch, Ray and Optuna only after its input is parsed, so that a mistake shows at once.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from time import monotonic
from time import time as unix_time
from typing import TYPE_CHECKING, Any

from aspectune.api.arguments import (
    Categories,
    File,
    SettingsArgument,
    as_path,
    checked,
    objective_of,
    overrides_of,
    specs_of,
)
from aspectune.api.progress import sweep_progress, training_progress
from aspectune.data.in_memory import Data
from aspectune.errors import InputError
from aspectune.result import ByTask
from aspectune.settings import Bytes, Settings
from aspectune.spaces.overrides import Override
from aspectune.spaces.spec import FinishSettings, SweepSpec
from aspectune.spaces.sweep_file import only_spec
from aspectune.tasks.objective import ScoreFunction

if TYPE_CHECKING:
    from aspectune.models.config import Config
    from aspectune.planning.inputs import Inputs
    from aspectune.planning.plan import Plan
    from aspectune.planning.resources import TrialResources
    from aspectune.planning.speed import Speed
    from aspectune.trainables.in_process import TrainedModel
    from aspectune.trainables.pretraining import Start


def sweep(
    sweep_file: File | None = None,
    *,
    out: File,
    task: str | Sequence[str] | None = None,
    train: Data | Sequence[Data] = None,
    dev: Data | Sequence[Data] = None,
    test: Data | Mapping[str, Data] = None,
    weak: Data | Sequence[Data] = None,
    categories: Categories = None,
    model: File | Sequence[File] | None = None,
    trials: int | None = None,
    time: str | None = None,
    objective: ScoreFunction | str | None = None,
    settings: SettingsArgument = None,
    address: str | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Run a sweep into the new folder `out`, and return what `aspectune best --json` prints.

    Args:
        sweep_file: A YAML file of settings. The other arguments win over it.
        task: By default "opinions", which learns all that the data is labelled with.
        train: A file, a DataFrame, a Hugging Face data set, a list of `Document`, or a list of any of them.
        dev: The same. By default it is held out of `train`.
        test: The same, or a dict that names each test set.
        weak: The same as `train`, with labels that a model has made. They are learnt first, and never scored on.
        categories: A list of names, `{category: description}`, or a YAML file of either. They need no example.
        model: An encoder, or a saved model or sweep to go on from. By default a start that you have kept, or an
            encoder for the texts' language, the hardware and the time.
        time: When to end, counted from this call, such as "90min".
        objective: The score that ranks the trials: a built-in one's name, or a function of the predicted and the
            gold documents.
        settings: Any keys of the sweep file, as in `{"space.epochs": [2, 3], "seed": 1}`.
        address: A Ray cluster's HOST:PORT, or "auto". By default the trials run on this machine.
        progress: Whether to show the trials on stderr.

    Raises:
        InputError: For bad input, before any trial runs.
        SweepError: When the trials keep failing.

    Example:
        >>> best = aspectune.sweep(out="s", task="aspects", train=frame, model=name, trials=8)
        >>> best["dev"]["f1"]
    """
    started, folder = monotonic(), as_path(out)
    data = {"train": train, "dev": dev, "test": test, "weak": weak, "categories": categories}
    given = {"task": task, **data, "model": model, "trials": trials, "time": time}
    with sweep_progress(progress) as observers, specs_of(sweep_file, settings, objective, **given) as specs:
        from aspectune.api.stored_sweep import Sweep
        from aspectune.search.sweep import start_sweep

        function = objective_of(objective)
        start_sweep(specs, folder, objective=function, address=address, observers=observers, started=started)
    return dict(Sweep(folder).best())


def auto(
    train: Data | Sequence[Data] = None,
    *,
    out: File,
    time: str | None = None,
    unlabelled: Data = None,
    max_size: str | None = None,
    max_latency: str | None = None,
    format: str | None = None,
    sweep_file: File | None = None,
    task: str | None = None,
    dev: Data | Sequence[Data] = None,
    test: Data | Mapping[str, Data] = None,
    weak: Data | Sequence[Data] = None,
    categories: Categories = None,
    model: File | Sequence[File] | None = None,
    objective: ScoreFunction | str | None = None,
    settings: SettingsArgument = None,
    address: str | None = None,
    progress: bool = True,
) -> dict[str, Any]:
    """Check, sweep, finish and report within `time`, and return what `aspectune best --json` prints.

    The arguments are those of `sweep` and of `Sweep.finish`. With `weak` and no `train` there is nothing to compare
    by. It then saves one model to `out`, and returns what `aspectune train --json` prints.

    Example:
        >>> best = aspectune.auto(frame, time="30min", out="s", weak="model-labelled.jsonl")
        >>> best["final"]["estimate"]["score"]
    """
    started, folder = monotonic(), as_path(out)
    data = {"train": train, "dev": dev, "test": test, "weak": weak, "categories": categories}
    given = {"task": task, **data, "model": model, "time": time}
    limits = {"max_size": max_size, "max_latency": max_latency, "format": format}
    overrides = [Override("finish.auto", True, "auto"), Override("baseline", False, "auto"), *overrides_of(settings)]
    with sweep_progress(progress) as observers, specs_of(sweep_file, overrides, objective, **given, **limits) as specs:
        if not specs[0].data.train:
            return dict(_auto_on_weak_labels(specs[0], objective, folder, unlabelled, progress, started))
        from aspectune.api.stored_sweep import Sweep
        from aspectune.search.sweep import start_sweep

        start_sweep(
            specs,
            folder,
            objective=objective_of(objective),
            address=address,
            unlabelled=unlabelled,
            observers=observers,
            started=started,
        )
    Sweep(folder).report()
    return dict(Sweep(folder).best())


def _auto_on_weak_labels(
    spec: SweepSpec, objective: ScoreFunction | str | None, out: Path, unlabelled: Data, progress: bool, started: float
) -> "TrainedModel":
    if unlabelled is not None or spec.finish != FinishSettings(auto=True):
        raise InputError(
            "on weak labels alone, `auto` trains the quickest encoder once. "
            "Leave out --unlabelled, --max-size, --max-latency and --format, or add labels of your own."
        )
    from aspectune.trainables.single import train_one

    deadline = unix_time() + (spec.budget.time or 0) - (monotonic() - started)
    with training_progress(progress, spec.search.objective_name) as on_update:
        return train_one(spec, objective_of(objective), out, on_update, deadline)


def train(
    sweep_file: File | None = None,
    *,
    out: File,
    task: str | None = None,
    train: Data | Sequence[Data] = None,
    dev: Data | Sequence[Data] = None,
    test: Data | Mapping[str, Data] = None,
    weak: Data | Sequence[Data] = None,
    categories: Categories = None,
    model: File | None = None,
    objective: ScoreFunction | str | None = None,
    settings: SettingsArgument = None,
    progress: bool = True,
) -> "TrainedModel":
    """Fine-tune one config in this process, and save it to the new folder `out`.

    The arguments are those of `sweep`. What `settings` leaves open is the centre of the default space.

    Example:
        >>> trained = aspectune.train(out="m", task="aspects", train=frame, model=name, settings={"space.epochs": 5})
        >>> trained.dev["f1"]
    """
    given = {
        "task": task,
        "train": train,
        "dev": dev,
        "test": test,
        "weak": weak,
        "categories": categories,
        "model": model,
    }
    with specs_of(sweep_file, settings, objective, **given) as specs:
        spec = only_spec(specs)
        from aspectune.trainables.single import train_one

        with training_progress(progress, spec.search.objective_name) as on_update:
            return train_one(spec, objective_of(objective), as_path(out), on_update)


def pretrain(
    *domains: Data,
    model: File | None = None,
    out: File | None = None,
    categories: Categories = None,
    settings: SettingsArgument = None,
    progress: bool = True,
) -> "Start":
    """Make a start from labelled data of other domains. A model with few labels gains most by going on from one.

    Args:
        domains: For each a file, a folder of files, a table or a list of `Document`.
        model: The encoder. By default the quickest for the texts' language.
        out: A new folder. By default the start is kept where `train`, `sweep` and `auto` find it.
        categories: Descriptions, for categories whose names say little.

    Example:
        >>> start = aspectune.pretrain("data/m-absa")
        >>> aspectune.train(out="m", train=frame, model=start.model)
    """
    if not domains:
        raise InputError("pretrain needs labelled data. Pass a file, a folder or a table for each domain.")
    given = {"train": list(domains), "dev": None, "test": None, "categories": categories, "model": model}
    with specs_of(None, settings, None, **given) as specs:
        from aspectune.trainables.pretraining import pretrain_start

        with training_progress(progress, "f1") as on_update:
            return pretrain_start(only_spec(specs), as_path(out) if out else None, on_update)


class _PlanArguments(Settings):
    gpu: Bytes


def plan(
    sweep_file: File | None = None,
    *,
    task: str | Sequence[str] | None = None,
    train: Data | Sequence[Data] = None,
    dev: Data | Sequence[Data] = None,
    test: Data | Mapping[str, Data] = None,
    weak: Data | Sequence[Data] = None,
    categories: Categories = None,
    model: File | Sequence[File] | None = None,
    trials: int | None = None,
    time: str | None = None,
    settings: SettingsArgument = None,
    gpu: str | None = None,
) -> "Plan | ByTask[Plan]":
    """Say what a sweep would search, what fits in memory, and how long it would take.

    The arguments are those of `sweep`. `gpu` is the memory of a GPU that is not here, such as "16GiB".
    """
    gpu_memory = checked(_PlanArguments, "gpu", gpu)
    data = {"train": train, "dev": dev, "test": test, "weak": weak, "categories": categories}
    given = {"task": task, **data, "model": model, "trials": trials, "time": time}
    with specs_of(sweep_file, settings, None, **given) as specs:
        from aspectune.planning.plan import make_plan

        plans = {spec.task: make_plan(spec, _measure_speed, gpu_memory) for spec in specs}
    return ByTask(plans) if len(plans) > 1 else plans[specs[0].task]


def _measure_speed(inputs: "Inputs", resources: "TrialResources", precision: str, config: "Config") -> "Speed":
    from aspectune.models.torch_settings import restored_afterwards  # torch
    from aspectune.trainables.timing import measure_speed

    with restored_afterwards(uses_gpu=bool(resources.gpus)):
        return measure_speed(inputs, resources, precision, config)
