"""Tasks turn documents into examples and a model's outputs into annotations, and score them. They know no torch."""

from functools import cache

from aspectune.errors import InputError, brief, cause, suggest
from aspectune.tasks import document_label, label_sets, opinions, pair_polarity, pairs, spans
from aspectune.tasks.base import Task

DEFAULT_TASK = opinions.OPINIONS.name
ENTRY_POINT_GROUP = "aspectune.tasks"

BUILT_IN_TASKS: dict[str, Task] = {
    task.name: task
    for task in (
        opinions.OPINIONS,
        document_label.RELEVANCE,
        document_label.POLARITY,
        label_sets.ASPECTS,
        label_sets.ASPECT_POLARITY,
        spans.TARGETS,
        pairs.PAIR_ASPECT,
        pair_polarity.PAIR_POLARITY,
        pairs.PAIR_COMBINED,
        label_sets.PER_ASPECT,
    )
}


def get_task(name: str) -> Task:
    """A built-in task, or one that another package declares as an entry point."""
    return BUILT_IN_TASKS.get(name) or _load_outside_task(name)


@cache
def _load_outside_task(name: str) -> Task:
    from importlib import metadata  # slow to import

    entry_points = metadata.entry_points(group=ENTRY_POINT_GROUP)
    if name not in entry_points.names:
        advice = suggest(name, [*BUILT_IN_TASKS, *sorted(entry_points.names)])
        raise InputError(f"unknown task {brief(name)}. {advice} If it is another package's task, install that package.")
    entry_point = entry_points[name]
    try:
        task = entry_point.load()
    except Exception as error:
        raise InputError(
            f"the task '{name}' cannot be loaded from {entry_point.value} ({cause(error)}). Repair its package."
        ) from None
    if not isinstance(task, Task) or task.name != name:
        raise InputError(f"the entry point {entry_point.value} must be an aspectune.plugins.Task named '{name}'.")
    return task
