"""Starting a sweep."""

import logging
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from aspectune.data.in_memory import Data
from aspectune.data.read import file_reader
from aspectune.data.unlabelled import read_unlabelled
from aspectune.files import require_space, require_unused
from aspectune.models.encoder import resolve
from aspectune.planning.encoder_choice import with_encoders
from aspectune.planning.inputs import read_inputs
from aspectune.planning.resources import Machine
from aspectune.search.driver import Observer
from aspectune.search.finishing.unused_texts import USE_LABEL
from aspectune.search.locking import for_each_task
from aspectune.search.runners.connect import LOCAL, Connection
from aspectune.search.session import Session, phases_of_sweep
from aspectune.search.state import suite
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.study import Study
from aspectune.search.strategy.warm_start import read_earlier
from aspectune.search.tracking.uri import chosen_uri
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks.objective import Objective

log = logging.getLogger(__name__)

_LOCK_SECONDS = 60  # a `status` may have found the new folder first


def start_sweep(
    specs: Sequence[SweepSpec],
    out: Path,
    *,
    objective: Objective | None,
    address: str | None,
    unlabelled: Data = None,
    observers: Sequence[Observer],
    started: float,
) -> None:
    """Search each spec's task in turn. All input is checked before a folder is made.

    The first task's time counts from `started`, by `time.monotonic`.
    """
    require_unused(out)
    if objective:
        from aspectune.trainables.shipping import pack_objective  # Ray

        pack_objective(objective)  # raises if no worker could be sent it
    tracking_uri, address, is_suite = chosen_uri(), address or LOCAL, len(specs) > 1
    find_encoder, read_file = cache(resolve), file_reader(specs[0].data.read_options)
    data = specs[0].data
    texts = [] if unlabelled is None else read_unlabelled(unlabelled, data.read_options, data.preparation)

    with Connection() as ray:
        specs = [with_encoders(spec, find_encoder, read_file, partial(_machine, ray, address, spec)) for spec in specs]
        checked = [
            (spec, read_inputs(spec, objective, find_encoder=find_encoder, read_file=read_file)) for spec in specs
        ]
        earlier = {spec.task: read_earlier(spec, inputs) for spec, inputs in checked}
        require_space(out, sum(inputs.model_bytes * (spec.models_kept + 1) for spec, inputs in checked))
        sessions = {spec.task: Session.prepare(spec, inputs, ray.runner_at(address)) for spec, inputs in checked}
        for task, session in sessions.items():
            SweepFolder.create(
                out / task if is_suite else out,
                session.frozen(session.spec),
                session.inputs,
                tracking_uri=tracking_uri,
                address=address,
                name=f"{out.resolve().name}-{task}" if is_suite else "",
                earlier=earlier[task],
                unlabelled=[document.text for document in texts],
            )
        if texts:
            _warn_of_idle_texts(specs[0])
        if is_suite:
            suite.create(out, [spec.task for spec in specs])

        def search(folder: SweepFolder, study: Study, started: float) -> None:
            sessions[folder.spec.task].run(folder, study, observers, phases_of_sweep(folder.spec, study, started))

        for_each_task(out, search, started, _LOCK_SECONDS)


def _machine(ray: Connection, address: str, spec: SweepSpec) -> Machine:
    return ray.runner_at(address).machine(spec)


def _warn_of_idle_texts(spec: SweepSpec) -> None:
    if not (spec.finish.max_size or spec.finish.max_latency):
        log.warning("without --max-size or --max-latency, no encoder labels the unlabelled texts. %s", USE_LABEL)
