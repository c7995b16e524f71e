"""The two Python entry points. Each imports what it needs only when it is called."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aspectune.models.pipeline import Pipeline

File = str | Path


def sweep(
    sweep_file: File | None = None,
    *,
    out: File,
    task: str | Sequence[str] | None = None,
    train: File | Sequence[File] | None = None,
    dev: File | Sequence[File] | None = None,
    test: File | Mapping[str, File] | None = None,
    model: File | Sequence[File] | None = None,
    trials: int | None = None,
    time: str | None = None,
    settings: Mapping[str, Any] | None = None,
    address: str | None = None,
) -> dict[str, Any]:
    """Run a sweep into the new folder `out`, and return what `aspectune best --json` prints.

    The arguments are those of `aspectune sweep`. `settings` stands for `--set`, as in
    `{"space.epochs": [2, 3], "seed": 1}`. Raises `InputError` for bad input, before any
    trial runs, and `SweepError` when the trials keep failing.
    """
    started = monotonic()
    from aspectune.search.sweep import run_sweep
    from aspectune.spaces.sweep_file import Override, load_specs, shortcuts

    overrides = shortcuts("", task=task, train=train, dev=dev, test=test, model=model, trials=trials, time=time)
    overrides += [Override(key, value, "settings") for key, value in (settings or {}).items()]
    specs = load_specs(Path(sweep_file) if sweep_file else None, overrides)
    return run_sweep(specs, Path(out).expanduser(), address=address, started=started)


def load(path: File, *then: File) -> "Pipeline":
    """Load a saved model, or the winner of the sweep in that folder. Call `.predict(texts)` on the result.

    Further paths make a chain, as `--then` does.
    """
    folders = [_model_folder(Path(name).expanduser()) for name in (path, *then)]
    from aspectune.models.pipeline import Pipeline
    from aspectune.models.predictor import Predictor

    return Pipeline([Predictor(folder) for folder in folders])


def _model_folder(path: Path) -> Path:
    from aspectune.search import suite
    from aspectune.search.folder import SweepFolder, looks_like_sweep

    if not looks_like_sweep(path) and not suite.members(path):
        return path
    from aspectune.search.results import best, winning_model

    return winning_model(best(SweepFolder(path).path))
