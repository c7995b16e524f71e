"""`pretrain`: a start, from labelled files of other domains."""

import logging
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from aspectune.errors import InputError
from aspectune.files import new_folder, require_space, require_unused
from aspectune.inference.metadata import DomainRecord, read_metadata, write_metadata
from aspectune.models.config import Config
from aspectune.models.encoder import resolve
from aspectune.planning.domains import read_domains, training_data_of
from aspectune.planning.encoder_choice import shortlisted
from aspectune.planning.going_on import earlier_models, warn_of_unknown_texts
from aspectune.planning.inputs import inputs_of
from aspectune.planning.kept_starts import folder_for_new_start
from aspectune.planning.known_script import require_known_script
from aspectune.planning.splits import Splits
from aspectune.result import Result
from aspectune.spaces.defaults import centre, enough_epochs
from aspectune.spaces.dimensions import Choice, Space
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks.objective import Objective
from aspectune.trainables.in_process import OnUpdate, require_one_config, run_to_the_end, without_scores, worker_here
from aspectune.trainables.job import Run

log = logging.getLogger(__name__)

_BATCH_SIZE, _EPOCHS = 32, 3
_RATE_OVER_FINE_TUNING = 1.5  # for the larger batch
_THRESHOLD = 0.15  # for categories that it has never met, whose probabilities run low


@dataclass(frozen=True, eq=False, kw_only=True)
class Start(Result):
    model: Path
    is_kept: bool  # in the user's Aspectune folder, where other commands find it
    params: Config
    sources: list[DomainRecord]


def pretrain_start(spec: SweepSpec, out: Path | None, on_update: OnUpdate) -> Start:
    """Without `out`, it is kept in the user's Aspectune folder."""
    require_one_config(spec, "pretrain")
    if spec.task != "opinions" or spec.data.files != spec.data.train:
        raise InputError(
            "`pretrain` learns whole opinions from all its files. Leave out task, data.dev, data.test and data.weak."
        )
    require_unused(out or folder_for_new_start())
    domains, find_encoder = read_domains(spec), cache(resolve)
    sources, data = [domain.record for domain in domains], training_data_of(domains, spec)
    space: Space = {"batch_size": Choice((_BATCH_SIZE,)), "threshold": Choice((_THRESHOLD,))}
    if "model" not in spec.space:
        languages = {source.language for source in sources}
        language = languages.pop() if len(languages) == 1 else None
        ((listed, reason),) = shortlisted(spec, data.train, language, find_encoder).items()
        log.info("Encoder %s: %s", listed.name, reason)
        space["model"] = Choice((listed.name,))
    else:
        require_known_script(spec.encoder_names, data.train, find_encoder)
    given, spec = spec.space, spec.replace(space=space | spec.space)
    for earlier in earlier_models(spec.encoder_names):
        warn_of_unknown_texts(earlier)
    inputs = inputs_of(spec, Splits(data, {}), [], Objective(), find_encoder)
    require_space(out or folder_for_new_start(), inputs.model_bytes)

    config = centre(inputs.spaces[spec.encoder_names[0]])
    enough = enough_epochs(inputs.encoders[config.model].body_parameters, len(data.train), config.batch_size)
    own = {"epochs": max(_EPOCHS, enough), "learning_rate": config.learning_rate * _RATE_OVER_FINE_TUNING}
    run = Run(config.replace(**{name: value for name, value in own.items() if name not in given}), spec.seed)
    counts = len(data.train), len(domains), len(data.schema.categories), run.config.epochs
    log.info("Learning %d texts of %d domains, with %d categories, for %d epochs", *counts)
    path = (out or folder_for_new_start()).resolve()
    with worker_here(run, spec, inputs) as worker, new_folder(path, is_output=True) as folder:
        run_to_the_end(worker.keeping_the_last_epoch(), run, folder, lambda update: on_update(without_scores(update)))
        metadata = read_metadata(folder)
        sources = [*metadata.sources, *sources]
        write_metadata(folder, replace(metadata, dev={}, sources=tuple(sources)))
    return Start(model=path, is_kept=out is None, params=run.config, sources=sources)
