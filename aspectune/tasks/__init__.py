"""Tasks turn documents into examples and model outputs into annotations, and score them."""

from aspectune.errors import InputError, brief, suggest
from aspectune.tasks.aspects import AspectPolarity, Aspects, PerAspect
from aspectune.tasks.base import Task
from aspectune.tasks.document_label import Polarity, Relevance
from aspectune.tasks.pairs import PairAspect, PairCombined, PairPolarity
from aspectune.tasks.targets import Targets

_GERMEVAL = (Relevance(), Polarity(), Aspects(), AspectPolarity(), Targets())
_SEMEVAL = (PairAspect(), PairPolarity(), PairCombined(), PerAspect())
TASKS: dict[str, Task] = {task.name: task for task in (*_GERMEVAL, *_SEMEVAL)}


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"unknown task {brief(name)}. {suggest(name, TASKS)}")
    return TASKS[name]
