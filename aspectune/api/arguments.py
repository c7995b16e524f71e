"""Turning the arguments of the public functions into sweep specs and objectives."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from aspectune.api.loading import model_of_sweep
from aspectune.data.in_memory import Data, is_file, read_data, split_into_parts, write_copy
from aspectune.data.input_file import COPY_SUFFIX
from aspectune.settings import Settings
from aspectune.spaces.dimensions import Choice
from aspectune.spaces.entries import Entry
from aspectune.spaces.overrides import Override, shortcuts
from aspectune.spaces.spec import FUNCTION_PREFIX, SweepSpec
from aspectune.spaces.sweep_file import load_specs
from aspectune.tasks.objective import Objective, ScoreFunction

File = str | Path

Categories = File | Sequence[str] | Mapping[str, str | None] | None
"""A list of names, `{category: description}`, or a YAML file of either."""

SettingsArgument = Mapping[str, Any] | Sequence[Override] | None
"""Dotted keys of the sweep file with their values. The commands pass overrides, which also name their flag."""


def as_path(file: File) -> Path:
    return Path(file).expanduser()


def overrides_of(settings: SettingsArgument) -> list[Override]:
    if isinstance(settings, Mapping):
        return [Override(key, value, "settings") for key, value in settings.items()]
    return list(settings or ())


def objective_of(function: ScoreFunction | str | None) -> Objective | None:
    """The objective for a user's function. The name of a built-in score is a setting, and gives None."""
    if function is None or isinstance(function, str):
        return None
    return Objective.of_function(function)


def checked(declared_in: type[Settings], name: str, value: object) -> Any:
    """An argument that is no key of the sweep file, parsed by its declaration."""
    if value is None:
        return None
    flag = "--" + name.replace("_", "-")
    return Entry(value, name, flag).parse(partial(declared_in.parse, name))


@contextmanager
def specs_of(
    sweep_file: File | None,
    settings: SettingsArgument,
    objective: ScoreFunction | str | None,
    *,
    train: Data,
    dev: Data,
    test: Data,
    weak: Data = None,
    **others: object,
) -> Iterator[list[SweepSpec]]:
    """Yield a spec for each task. Data from memory lies in temporary files for the length of the block."""
    with TemporaryDirectory() as scratch:
        copies = _Copies(Path(scratch))
        files = {"train": copies.files("train", train), "dev": copies.files("dev", dev), "test": copies.tests(test)}
        files["weak"] = copies.files("weak", weak)
        overrides = [*shortcuts("", **files, **others), *_objective_overrides(objective), *overrides_of(settings)]
        specs = load_specs(as_path(sweep_file) if sweep_file else None, overrides)
        for path, (name, data) in copies.planned.items():  # only now is it known how tables are to be read
            is_weak = path in specs[0].data.weak
            write_copy(read_data(data, name, specs[0].data.read_options, is_weak=is_weak).documents, path)
        yield list(map(_with_models_of_sweeps, specs))


def _with_models_of_sweeps(spec: SweepSpec) -> SweepSpec:
    """Where an encoder is a sweep's folder, it stands for that sweep's model."""
    if "model" not in spec.space:
        return spec
    names = [
        str(model_of_sweep(Path(name)) or name) if Path(name).is_absolute() else name for name in spec.encoder_names
    ]
    return spec.replace(space={**spec.space, "model": Choice(tuple(dict.fromkeys(names)))})


def _objective_overrides(objective: ScoreFunction | str | None) -> list[Override]:
    if objective is None:
        return []
    function = objective_of(objective)
    return [Override("search.objective", FUNCTION_PREFIX + function.name if function else objective, "objective")]


class _Copies:
    """Gives each table or list in memory the name of a file, which is written later."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.planned: dict[Path, tuple[str, Data]] = {}

    def files(self, argument: str, data: Data) -> list[str] | None:
        if data is None:
            return None
        parts = split_into_parts(data)
        if len(parts) == 1:
            return [self._file(argument, parts[0])]
        return [self._file(f"{argument}-{number}", part) for number, part in enumerate(parts, 1)]

    def tests(self, data: Data) -> list[str] | dict[str, str] | None:
        if isinstance(data, Mapping):
            return {name: self._file(f"test-{name}", part) for name, part in data.items()}
        parts = [] if data is None else split_into_parts(data)
        if len(parts) > 1 and not all(map(is_file, parts)):
            return {f"test-{number}": self._file(f"test-{number}", part) for number, part in enumerate(parts, 1)}
        return self.files("test", data)

    def _file(self, name: str, data: Data) -> str:
        if is_file(data):
            return str(data)
        path = self._folder / (quote(name, safe="") + COPY_SUFFIX)
        self.planned[path] = (name, data)
        return str(path)
