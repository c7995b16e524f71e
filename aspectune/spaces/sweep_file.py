"""Reading a sweep file, with flags and arguments merged into it."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from aspectune.errors import InputError, brief
from aspectune.models.config import settings_of
from aspectune.redaction import has_secrets
from aspectune.spaces import yaml_entries
from aspectune.spaces.data_settings import DataSettings, parse_data
from aspectune.spaces.dimensions import parse_space
from aspectune.spaces.entries import Entry
from aspectune.spaces.overrides import SHORTCUTS, Override
from aspectune.spaces.spec import FUNCTION_PREFIX, Budget, FinishSettings, ResourceSettings, SearchSettings, SweepSpec
from aspectune.tasks import DEFAULT_TASK, get_task
from aspectune.tasks.base import Task


def load_spec(path: Path | None, overrides: Iterable[Override] = ()) -> SweepSpec:
    """The spec of a sweep file that has one task."""
    return only_spec(load_specs(path, overrides))


def only_spec(specs: Sequence[SweepSpec]) -> SweepSpec:
    if len(specs) > 1:
        raise InputError(f"{len(specs)} tasks are given, and this command takes one. Choose it with --task.")
    return specs[0]


def load_specs(path: Path | None, overrides: Iterable[Override] = ()) -> list[SweepSpec]:
    """A spec for each task that is listed. Each takes the dimensions and phrases that apply to it."""
    root = yaml_entries.from_file(path) if path else Entry(None, "", "the settings")
    root.as_mapping(SweepSpec.model_fields)  # before an override hides that the file is no mapping
    for override in overrides:
        root.apply(override)
    root.as_mapping(SweepSpec.model_fields)
    if root.child("task").value is None:
        root.apply(Override("task", DEFAULT_TASK, root.location))
    tasks = list({task.name: task for task in map(_task, root.child("task").as_list())}.values())
    shared = root.as_settings(
        SweepSpec,
        task=lambda _: tasks[0].name,
        data=lambda entry: _data(entry, tasks),
        space=lambda entry: parse_space(entry, *tasks),
        search=lambda entry: _search(entry, tasks),
        budget=lambda entry: entry.as_settings(Budget),
        resources=lambda entry: entry.as_settings(ResourceSettings),
        finish=lambda entry: entry.as_settings(FinishSettings),
        storage=_storage,
    )
    if not shared.data.train and not shared.data.weak:
        raise _missing(root, "train")
    if not shared.data.weak and "weak_epochs" in shared.space and shared.space["weak_epochs"].landmarks()[-1]:
        raise _missing(root, "weak")
    if shared.finish.auto and not shared.budget.time:
        raise _missing(root, "time")
    if shared.finish.auto and len(tasks) > 1:
        raise root.error("`auto` makes one model within its time. Name one task; `opinions` learns all labels at once.")
    return [
        shared.replace(
            task=task.name,
            data=_data_for(task, shared.data),
            space={name: dimension for name, dimension in shared.space.items() if name in settings_of(task)},
        )
        for task in tasks
    ]


def _data_for(task: Task, data: DataSettings) -> DataSettings:
    return data.replace(
        phrases=data.phrases if task.examples.is_paired else {},
        categories=data.categories if task.examples.takes_descriptions else {},
    )


def _missing(root: Entry, shortcut: str) -> InputError:
    return root.error(f"no {SHORTCUTS[shortcut]} is given. Pass --{shortcut}, or put it in a sweep file.")


def _task(entry: Entry) -> Task:
    name = entry.as_name()
    try:
        return get_task(name)
    except InputError as error:
        raise entry.error(str(error)) from None


def _data(entry: Entry, tasks: Sequence[Task]) -> DataSettings:
    data, phrases = parse_data(entry), entry.child("phrases")
    if phrases.value is not None and not any(task.examples.is_paired for task in tasks):
        raise phrases.error(
            f"{phrases.key} has no effect on the task '{tasks[0].name}', only on pair tasks. Remove it."
        )
    if data.categories and not any(task.examples.takes_descriptions for task in tasks):
        raise entry.child("categories").error(
            f"the task '{tasks[0].name}' does not read the names of categories. Leave them out, or train `opinions`."
        )
    return data


def _search(entry: Entry, tasks: Sequence[Task]) -> SearchSettings:
    shared = [name for name in tasks[0].scorer.objectives if all(name in task.scorer.objectives for task in tasks)]

    def objective(child: Entry) -> str:
        written = str(child.plain())
        if written.startswith(FUNCTION_PREFIX):
            return written
        if written.lower() not in shared:
            raise child.error(f"{child.key} is {brief(child.plain())}. Write {' or '.join(shared)}.")
        return written.lower()

    return entry.as_settings(
        SearchSettings, objective=objective, warm_start=lambda child: str(child.as_path().resolve())
    )


def _storage(entry: Entry) -> str:
    location = entry.as_name()
    if has_secrets(location) or re.match(r"\w+://[^/]*@", location):
        raise entry.error("storage holds credentials, which would be recorded. Put them in the environment instead.")
    return location if "://" in location else str(entry.as_path().resolve())
