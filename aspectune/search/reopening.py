"""Checking that a sweep can go on: with the same data, encoders and objective, wherever they now lie."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from aspectune.errors import InputError
from aspectune.files import require_space
from aspectune.models.encoder import Encoder, resolve
from aspectune.planning.inputs import Inputs, inputs_of
from aspectune.search.locking import Work, driving, for_each_task
from aspectune.search.runners.connect import Connection
from aspectune.search.session import Session
from aspectune.search.state import attributes, suite
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import require_resumable
from aspectune.search.state.migrate import migrate
from aspectune.search.state.same_data import moved_along, with_data_found
from aspectune.search.state.study import Study
from aspectune.search.tracking.ownership import claim_runs
from aspectune.spaces.overrides import Override
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks.objective import Objective
from aspectune.units import format_duration

_DATA_PATHS = ("data.train", "data.dev", "data.test", "data.weak")  # only where the files lie
_MAY_CHANGE = ("budget", "resources", "precision", "finish", "storage", *_DATA_PATHS)


@dataclass(frozen=True)
class Reopening:
    """What a user says when going on with a sweep."""

    overrides: Sequence[Override] = ()
    objective: Objective | None = None  # the user's function, if the sweep has one
    address: str | None = None  # by default, where it last ran
    _ray: Connection = field(default_factory=Connection)

    def for_each_task(self, path: Path, work: Work, started: float) -> None:
        self._require_possible(path)
        with self._ray:
            for_each_task(path, work, started)

    def store_budgets(self, path: Path) -> None:
        """Give all tasks of a suite their new budget at once, so that an interruption loses none."""
        if self.overrides and suite.members(path):
            self._require_possible(path)
            for folder in map(SweepFolder, suite.members(path)):
                with driving(folder) as study:
                    folder.save_spec(folder.spec.replace(budget=self._changed_spec(folder, study).budget))

    def session(self, folder: SweepFolder, study: Study, *, new_models: int = 1, trials: int | None = None) -> Session:
        """Check the inputs, find the resources, and store the changed settings.

        Args:
            new_models: How many more models the folder's disk must have room for.
            trials: How many trials to find resources for, where that is not the sweep's budget.
        """
        migrate(folder, self._changed_spec(folder, study), study)
        spec = self._changed_spec(folder, study)  # anew, as the migration may have stated the precision
        address = self.address or folder.manifest.address
        inputs = same_inputs(folder, spec, self.objective)
        spec = spec.replace(space=folder.spec.space)  # an encoder keeps its first name wherever it now lies
        has_left_gpus = study.read(attributes.RAN_ON_GPUS) and not spec.resources.allows_gpu
        is_precision_given = any(override.key == "precision" for override in self.overrides)
        if has_left_gpus and spec.precision != "fp32" and not is_precision_given:
            spec = spec.replace(precision="auto")
        require_space(folder.path, inputs.model_bytes * new_models)
        budgeted = spec.replace(budget=spec.budget.replace(trials=trials)) if trials else spec
        runner, limits = self._ray.runner_at(address), study.read(attributes.MEASURED_LIMITS)
        session = Session.prepare(budgeted, inputs, runner, limits)
        if spec.resources.gpus is None and study.read(attributes.RAN_ON_GPUS) and not session.resources.gpus:
            raise InputError("the sweep ran on GPUs, and there is none now. Add one, or --set resources.gpus=0.")
        claim_runs(folder)
        folder.save_spec(session.frozen(spec))
        folder.save_manifest(replace(folder.manifest, address=address))
        return session

    def _require_possible(self, path: Path) -> None:
        """Check every task's folder before any is changed."""
        for folder in map(SweepFolder, suite.sweeps_in(path)):
            require_resumable(folder)
            folder.spec.search.objective_with(self.objective)

    def _changed_spec(self, folder: SweepFolder, study: Study) -> SweepSpec:
        spec = changed_spec(folder, self.overrides)
        require_budget_left(spec, folder.spec, study)
        return spec


def changed_spec(folder: SweepFolder, overrides: Sequence[Override]) -> SweepSpec:
    """The sweep's spec with these overrides, and with its data files where they now lie."""
    for override in overrides:
        if not any(f"{override.key}.".startswith(f"{key}.") for key in (*_MAY_CHANGE, "space.model")):
            raise InputError(
                f"{override.location}: trials would no longer compare. A resume can change "
                f"{', '.join(_MAY_CHANGE)}; for anything else, start a new sweep."
            )
    spec = folder.load_spec(overrides)
    if _outline(spec) != _outline(folder.spec):
        raise InputError("--set: a resume can say where a file or an encoder now lies, but cannot add or remove one.")
    return with_data_found(folder, spec)


def require_budget_left(spec: SweepSpec, before: SweepSpec, study: Study) -> None:
    """Refuse a new budget that the sweep has already used up."""
    budget = spec.budget
    trials_spent = len([trial for trial in study.trials() if trial.is_in_budget])
    seconds_spent = study.read(attributes.SECONDS_SPENT) or 0
    if budget.trials and budget.trials < trials_spent:
        raise InputError(
            f"--trials counts the whole sweep, which has {trials_spent} already. "
            f"For {budget.trials} more, pass --trials {trials_spent + budget.trials}."
        )
    is_changed = (budget.trials, budget.time) != (before.budget.trials, before.budget.time)
    if is_changed and budget.time and budget.time <= seconds_spent:
        raise InputError(
            f"the sweep has run for {format_duration(seconds_spent)}, and its time in all is "
            f"{format_duration(budget.time)}. Pass a longer --time."
        )


def same_inputs(folder: SweepFolder, spec: SweepSpec, objective: Objective | None = None) -> Inputs:
    """The inputs that the sweep began with. `spec` may name other paths for the encoders."""
    paths = dict(zip(folder.spec.encoder_names, spec.encoder_names, strict=True))
    return inputs_of(
        spec.replace(space=folder.spec.space),
        folder.read_splits(),
        folder.manifest.data,
        spec.search.objective_with(objective),
        find_encoder=lambda name: _same_encoder(folder, name, paths[name]),
    )


def _same_encoder(folder: SweepFolder, name: str, path: str) -> Encoder:
    identity = folder.manifest.encoders[name]
    if "revision" in identity:
        if path != name:
            raise InputError(f"--set space.model: the sweep's encoder is {name}. For another, start a new sweep.")
        return resolve(name, revision=identity["revision"])
    has_moved = path == name and not Path(name).exists()
    encoder = resolve(str(moved_along(folder, name)) if has_moved else path)
    present = encoder.identity()
    if any(present.get(file) != checksum for file, checksum in identity.items()):
        raise InputError(f"{encoder.folder} has changed since the sweep began. Restore it, or start a new sweep.")
    return replace(encoder, name=name)


def _outline(spec: SweepSpec) -> tuple[object, ...]:
    return len(spec.data.train), len(spec.data.dev), list(spec.data.test), len(spec.data.weak), len(spec.encoder_names)
