"""The sweep file: reading it, merging flags into it, and writing it back."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from aspectune.data.prepare import Preparation
from aspectune.data.reading import Reading
from aspectune.errors import InputError, brief, suggest
from aspectune.redaction import has_secrets, without_secrets
from aspectune.spaces import data_section, tree, values
from aspectune.spaces.dimensions import Choice, Space, names_for, parse_space, plain_space
from aspectune.spaces.tree import Node, parse_all
from aspectune.tasks import TASKS
from aspectune.tasks.base import Task
from aspectune.units import MIB, parse_duration, parse_size

DEFAULT_TRIALS = 20


class Override(NamedTuple):
    key: str
    value: object
    place: str


@dataclass(frozen=True)
class Search:
    objective: str = "f1"
    sampler: str = "tpe"
    priors: bool = True
    prune: bool = True
    warm_start: str | None = None


@dataclass(frozen=True)
class SweepSpec:
    task: str
    train: tuple[Path, ...]
    dev: tuple[Path, ...]
    test: dict[str, Path]
    space: Space  # only what the user gave
    reading: Reading = field(default_factory=Reading)
    preparation: Preparation = field(default_factory=Preparation)
    phrases: dict[str, str] = field(default_factory=dict)
    search: Search = field(default_factory=Search)
    trials: int | None = None
    time: float | None = None
    cpus: int | None = None
    gpus: float | None = None
    memory: int | None = None
    parallel: int | None = None
    storage: str | None = None
    precision: str = "auto"
    seed: int = 42
    baseline: bool = True
    keep: int = 2
    experiment: str = "aspectune"

    @property
    def models(self) -> tuple[str, ...]:
        choice = self.space["model"]
        assert isinstance(choice, Choice)
        return choice.values

    @property
    def files(self) -> tuple[Path, ...]:
        return (*self.train, *self.dev, *self.test.values())

    @property
    def max_trials(self) -> int | None:
        return self.trials or (None if self.time else DEFAULT_TRIALS)

    @property
    def models_kept(self) -> int:
        """The leaders, the baseline, and the best of each other encoder."""
        return self.keep + self.baseline + len(self.models) - 1

    def fixed_to(self, params: dict[str, Any]) -> "SweepSpec":
        """The sweep file of a single config."""
        space: Space = {name: Choice((value,)) for name, value in params.items()}
        search = Search(self.search.objective)
        return replace(self, space=space, search=search, trials=None, time=None, parallel=None, storage=None)

    def to_yaml(self) -> str:
        """A sweep file that reads back to this one from any folder."""
        settings = {name: getattr(self, name) for name in _SETTINGS}
        content = {
            "task": self.task,
            "data": _given(
                train=[str(path.resolve()) for path in self.train],
                dev=[str(path.resolve()) for path in self.dev],
                test={name: str(path.resolve()) for name, path in self.test.items()},
                phrases=self.phrases,
                **data_section.plain(self.reading, self.preparation),
            ),
            "space": plain_space(self.space),
            "search": _given(**asdict(self.search)),
            "budget": _given(trials=self.trials, time=self.time and f"{self.time:.10g}s"),
            "resources": _given(
                cpus=self.cpus,
                gpus=self.gpus,
                parallel=self.parallel,
                memory=self.memory and f"{self.memory / MIB:.15g}MiB",
            ),
            "storage": self.storage,
            **settings,
        }
        return yaml.safe_dump(_given(**content), sort_keys=False, allow_unicode=True)


def _given(**entries: Any) -> dict[str, Any]:
    return {name: value for name, value in entries.items() if value not in (None, [], {})}


def _gpus(value: object) -> float:
    share: float = values.number(0, 1, "0, 1, or a share of one GPU such as 0.5")(value)
    return share


_SETTINGS: dict[str, values.Parser] = {
    "precision": values.one_of("auto", "fp32", "bf16", "fp16"),
    "seed": values.whole(0),
    "baseline": values.switch,
    "keep": values.whole(1),
    "experiment": values.text,
}
_SEARCH: dict[str, values.Parser] = {
    "sampler": values.one_of("tpe", "gp", "random", "grid"),
    "priors": values.switch,
    "prune": values.switch,
}
_SECTIONS: dict[str, dict[str, values.Parser]] = {
    "budget": {"trials": values.whole(1), "time": parse_duration},
    "resources": {"cpus": values.whole(1), "gpus": _gpus, "memory": parse_size, "parallel": values.whole(1)},
}
_SHORTCUTS = {
    "task": "task",
    "train": "data.train",
    "dev": "data.dev",
    "test": "data.test",
    "model": "space.model",
    "trials": "budget.trials",
    "time": "budget.time",
}


def shortcuts(prefix: str, **given: object) -> list[Override]:
    """The overrides that the common flags, or keyword arguments, stand for."""
    return [Override(_SHORTCUTS[name], value, prefix + name) for name, value in given.items() if value is not None]


def parse_assignment(assignment: str) -> Override:
    """`key.path=value`, with the value in YAML."""
    key, equals, value = assignment.partition("=")
    place = f"--set {key}={without_secrets(value)}" if equals else f"--set {key}"
    if not equals or not key.strip():
        raise InputError(f"{place}: write key.path=value, such as space.epochs=3.")
    return Override(key.strip(), tree.from_yaml(value, place, Path()).plain(), place)


def load_spec(path: Path | None, overrides: Iterable[Override] = ()) -> SweepSpec:
    spec, *others = load_specs(path, overrides)
    if others:
        raise InputError(f"{len(others) + 1} tasks are given, and this command takes one. Choose it with --task.")
    return spec


def load_specs(path: Path | None, overrides: Iterable[Override] = ()) -> list[SweepSpec]:
    """One for each task that is listed. Each takes the dimensions that apply to it."""
    root = tree.from_file(path) if path else Node(None, "", "the settings")
    keys = ("task", "data", "space", "search", "storage", *_SECTIONS, *_SETTINGS)
    root.section(keys)  # an override would hide that the file is no mapping
    for override in overrides:
        root.override(*override)
    top = root.section(keys)
    absent = Node(None, "", root.place)

    tasks = list(dict.fromkeys(map(_task, _required(root, top, "task").each())))
    data = top.get("data", absent).section(("train", "dev", "test", "phrases", *data_section.KEYS))
    space = parse_space(top.get("space", absent), *tasks)
    settings = parse_all(top, _SETTINGS)
    for name, parsers in _SECTIONS.items():
        settings |= parse_all(top.get(name, absent).section(parsers), parsers)
    settings["storage"] = _storage(top.get("storage", absent))
    settings["search"] = _search(top.get("search", absent), tasks)
    settings |= {"reading": data_section.parse_reading(data), "preparation": data_section.parse_preparation(data)}
    phrases = _phrases(data.get("phrases", absent), tasks)
    files = _paths(_required(root, data, "train")), _paths(data.get("dev")), _tests(data.get("test"))
    _required(root, space, "model")
    return [
        SweepSpec(
            task.name,
            *files,
            {name: dimension for name, dimension in space.items() if name in names_for(task)},
            phrases=phrases if task.is_paired else {},
            **settings,
        )
        for task in tasks
    ]


def _task(node: Node) -> Task:
    name = node.parse(values.text)
    if name not in TASKS:
        raise node.error(f"unknown task {brief(name)}. {suggest(name, TASKS)}")
    return TASKS[name]


def _search(node: Node, tasks: list[Task]) -> Search:
    shared = [name for name in tasks[0].objectives if all(name in task.objectives for task in tasks)]
    parsers = {**_SEARCH, "objective": values.one_of(*shared)}
    keys = node.section((*parsers, "warm_start"))
    earlier = keys.get("warm_start")
    folder = str(_path(earlier).resolve()) if earlier and earlier.value is not None else None
    return Search(**parse_all(keys, parsers), warm_start=folder)


def _phrases(node: Node, tasks: list[Task]) -> dict[str, str]:
    if node.value is None:
        return {}
    if not isinstance(node.value, dict):
        raise node.error(f"{node.key} is {brief(node.plain())}. Write `CATEGORY: its phrase` for each.")
    if not any(task.is_paired for task in tasks):
        raise node.error(f"{node.key} has no effect on the task '{tasks[0].name}', only on pair tasks. Remove it.")
    return {category: child.parse(values.text) for category, child in node.value.items()}


def _required(root: Node, section: dict[str, Any], name: str) -> Any:
    found = section.get(name)
    if found is None or (isinstance(found, Node) and found.value is None):
        raise root.error(f"no {_SHORTCUTS[name]} is given. Pass --{name}, or put it in a sweep file.")
    return found


def _path(node: Node) -> Path:
    return node.base / Path(node.parse(values.text)).expanduser()


def _storage(node: Node) -> str | None:
    if node.value is None:
        return None
    place: str = node.parse(values.text)
    if has_secrets(place) or re.match(r"\w+://[^/]*@", place):
        raise node.error("storage holds credentials, which would be recorded. Put them in the environment instead.")
    return place if "://" in place else str(_path(node).resolve())


def _paths(node: Node | None) -> tuple[Path, ...]:
    return () if node is None or node.value is None else tuple(map(_path, node.each()))


def _tests(node: Node | None) -> dict[str, Path]:
    if node is not None and isinstance(node.value, dict):
        return {name: _path(child) for name, child in node.value.items()}
    paths = _paths(node)
    named = {"test": paths[0]} if len(paths) == 1 else {path.stem: path for path in paths}
    if node is not None and len(named) < len(paths):
        raise node.error("two test files share a name. Name each: --set data.test.NAME=FILE.")
    return named
