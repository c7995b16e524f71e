"""The two Python entry points. Each imports what it needs only when it is called."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aspectune.models.predictor import Predictor

File = str | Path


def sweep(
    sweep_file: File | None = None,
    *,
    out: File,
    task: str | None = None,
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
    from aspectune.search.sweep import run_sweep
    from aspectune.spaces.sweep_file import Override, load_spec, shortcuts

    overrides = shortcuts("", task=task, train=train, dev=dev, test=test, model=model, trials=trials, time=time)
    overrides += [Override(key, value, "settings") for key, value in (settings or {}).items()]
    spec = load_spec(Path(sweep_file) if sweep_file else None, overrides)
    return run_sweep(spec, Path(out).expanduser(), address=address)


def load(path: File) -> "Predictor":
    """Load a saved model, or the winner of the sweep in that folder. Call `.predict(texts)` on the result."""
    from aspectune.search.folder import is_sweep

    folder = Path(path).expanduser()
    if is_sweep(folder):
        from aspectune.search.results import best

        folder = Path(best(folder)["model"])
    from aspectune.models.predictor import Predictor

    return Predictor(folder)
