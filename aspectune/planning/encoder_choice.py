"""Choosing encoders from the shortlist, by the texts' language, the hardware and the time."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from aspectune.data.document import Document, categories_in
from aspectune.data.read import LabelledData
from aspectune.errors import InputError, cause
from aspectune.inference.metadata import is_saved_model
from aspectune.models.encoder import BYTES_PER_WEIGHT, Encoder
from aspectune.planning.kept_starts import kept_folders, suggest_a_start, suitable_start
from aspectune.planning.known_script import can_read, require_known_script
from aspectune.planning.resources import Machine, TrialResources
from aspectune.planning.speed import TRAINING_PASSES, rough_speed
from aspectune.spaces.defaults import USUAL_BATCH_SIZE, usual_epochs
from aspectune.spaces.dimensions import Choice
from aspectune.spaces.shortlist import SHORTLISTS, Listed, language_of, shortlist_name
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks import get_task
from aspectune.units import format_duration

log = logging.getLogger(__name__)

_CHARACTERS_PER_TOKEN = 3.8
_CLEARLY = 3  # the ratio of sizes from which an encoder is another trade-off than a start
_ENOUGH_TO_RIVAL_A_START = 200  # labelled texts; with fewer, a start leads far, and dev could not tell
_PAIRS_PER_TEXT = 6  # at most, after undersampling
_BYTES_PER_TRAINED_WEIGHT = 26  # with its gradient, its moments, and the copies and activations that go with it
_BASE_SIZE = 100e6  # body parameters, at most
# How many runs an encoder needs the time for, one after another and with their overhead.
_RUNS_IN_A_ROW = 3.5  # one in the search, one on a fold and a refit
_RUNS_IN_A_ROW_IN_AUTO = 2.3  # a first fold and a refit

FindMachine = Callable[[], Machine]
"""Gives the machine that trains: this one, one of a cluster's workers, or one that is only assumed."""


def with_encoders(
    spec: SweepSpec,
    find_encoder: Callable[[str], Encoder],
    read_file: Callable[[Path], LabelledData],
    find_machine: FindMachine | None = None,
    *,
    documents: Sequence[Document] = (),
) -> SweepSpec:
    """The spec with encoders, if it names none. A kept start that suits the texts comes before one of its size.

    The texts are the `documents`, or else those of the training files. Without a machine, it is the quickest alone.
    """
    documents = documents or [document for path in spec.data.train for document in read_file(path).documents]
    if "model" in spec.space:
        require_known_script(spec.encoder_names, documents, find_encoder)
        if not kept_folders() and not any(is_saved_model(Path(name)) for name in spec.encoder_names):
            suggest_a_start(documents)
        return spec
    language = language_of([document.text for document in documents] or [""])
    start = suitable_start(language, documents)
    if start and not can_read(find_encoder(str(start.resolve())), documents):
        start = None
    reasons = {} if start and not find_machine else shortlisted(spec, documents, language, find_encoder, find_machine)
    if start:
        names = _with_start(list(reasons), find_encoder(str(start.resolve())), len(documents))  # as it is stored
    else:
        names = [listed.name for listed in reasons]
        suggest_a_start(documents)
    by_name = {listed.name: reason for listed, reason in reasons.items()}
    for name in names:
        log.info("Encoder %s: %s", name, by_name.get(name, "your start for this language. --model names another"))
    return spec.replace(space={**spec.space, "model": Choice(tuple(names))})


def _with_start(chosen: Sequence[Listed], start: Encoder, text_count: int) -> list[str]:
    """The start among the chosen encoders that are clearly smaller or larger, from the quickest to the best."""
    smaller = [one.name for one in chosen if one.body_parameters * _CLEARLY < start.body_parameters]
    larger = [one.name for one in chosen if one.body_parameters > start.body_parameters * _CLEARLY]
    return [*smaller, start.name, *(larger if text_count >= _ENOUGH_TO_RIVAL_A_START else ())]


def shortlisted(
    spec: SweepSpec,
    documents: Sequence[Document],
    language: str | None,
    find_encoder: Callable[[str], Encoder],
    find_machine: FindMachine | None = None,
) -> dict[Listed, str]:
    """The quickest encoder for a first model, and the best that the time allows, each with that reason in words."""
    languages = shortlist_name(language)
    shortlist, failed = SHORTLISTS[languages], set[Listed]()

    def first_available(candidates: Iterable[Listed]) -> Listed | None:
        for listed in candidates:
            if listed in failed:
                continue
            try:
                if can_read(find_encoder(listed.name), documents):
                    return listed
                log.warning("%s reads much of these texts as unknown pieces, and is passed over", listed.name)
            except InputError as error:
                log.warning("%s cannot be downloaded, and is passed over (%.80s)", listed.name, cause(error))
            failed.add(listed)
        return None

    quickest = first_available(shortlist)
    if quickest is None:
        raise InputError(
            f"no listed encoder for {languages} can be had that reads these texts. Pass --model with the name or the "
            "folder of one."
        )
    reasons = {quickest: f"the quickest for {languages}"}
    if find_machine:
        larger, why = _affordable(spec, documents, shortlist[shortlist.index(quickest) + 1 :], find_machine())
        if best := first_available(reversed(larger)):
            if spec.finish.auto and best.body_parameters > _BASE_SIZE and (base := first_available(larger[-2:-1])):
                reasons[base] = "of base size, as a large encoder may fail on few texts"
            reasons[best] = f"the best that {why} allows"
        most_weights = (spec.finish.max_size or math.inf) / (1 if spec.finish.format == "onnx" else BYTES_PER_WEIGHT)
        if small := first_available(one for one in reversed(larger) if one.parameters < most_weights):
            reasons.setdefault(small, "the best within the size")
    return reasons


def _affordable(
    spec: SweepSpec, documents: Sequence[Document], larger: Sequence[Listed], machine: Machine
) -> tuple[list[Listed], str]:
    """Those that the machine has the memory and the time for, and that budget in words."""
    time = spec.budget.time
    memory = spec.resources.memory or machine.gpu_memory or machine.ram / min(machine.cores, 2)
    fitting = [listed for listed in larger if _BYTES_PER_TRAINED_WEIGHT * listed.parameters < memory]
    if not time:
        return [one for one in fitting if machine.gpu_count and one.body_parameters < _BASE_SIZE], "a GPU"
    task, examples_per_text = get_task(spec.task), 1
    if task.examples.is_paired:
        examples_per_text = min(len(categories_in(documents)), _PAIRS_PER_TEXT)
    elif task.task_for_label:
        examples_per_text = len(categories_in(documents))
    tokens = examples_per_text * sum(len(document.text) for document in documents) / _CHARACTERS_PER_TOKEN
    steps = examples_per_text * len(documents) / USUAL_BATCH_SIZE
    cores, gpus = spec.resources.cpus or max(1, machine.cores // 4), min(machine.gpu_count, 1)
    resources = TrialResources(cpus=cores, gpus=gpus, memory=int(memory), parallel=1, core_rates=machine.core_rates)

    def run_seconds(listed: Listed) -> float:
        precision = "bf16" if gpus or machine.cpu_has_bf16 else "fp32"
        speed = rough_speed(listed.layers, listed.body_parameters, precision, resources)
        operations = 2 * TRAINING_PASSES * listed.body_parameters * tokens
        epoch_seconds = operations * speed.seconds_per_operation + steps * speed.seconds_per_step
        return epoch_seconds * usual_epochs(listed.body_parameters, max(len(documents), 1))

    longest = time / (_RUNS_IN_A_ROW_IN_AUTO if spec.finish.auto else _RUNS_IN_A_ROW)
    in_time = [listed for listed in fitting if run_seconds(listed) < longest]
    return in_time, f"{format_duration(time)} on {'a GPU' if gpus else f'{cores} core(s)'}"
