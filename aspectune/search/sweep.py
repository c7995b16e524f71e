"""A sweep from start to end, and from wherever it was interrupted."""

import logging
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any, Protocol

from aspectune.data.read import read_labelled
from aspectune.errors import InputError, SweepError, is_disk_full
from aspectune.files import require_space, require_unused
from aspectune.models.cards import release_cards
from aspectune.models.encoder import resolve
from aspectune.search import reopening, store, suite
from aspectune.search.driver import SECONDS_SPENT, Driver, Observer
from aspectune.search.finale import score_finalists
from aspectune.search.folder import SweepFolder
from aspectune.search.integrity import open_study, require_resumable
from aspectune.search.launch import joined_ray
from aspectune.search.local import ThisMachine
from aspectune.search.mirror import Mirror
from aspectune.search.results import describe_best
from aspectune.search.selection import wanted_reruns
from aspectune.search.study import Study
from aspectune.search.trial import Trial, ranked
from aspectune.search.warm_start import read_earlier
from aspectune.spaces.fit import Fit
from aspectune.spaces.inputs import Inputs, read_inputs
from aspectune.spaces.sweep_file import Override, SweepSpec
from aspectune.trainables.job import Job
from aspectune.trainables.timing import closing_seconds
from aspectune.units import format_duration

log = logging.getLogger(__name__)

LOCAL = "local"
_ON_GPUS = "on_gpus"


class Site(Protocol):
    """Where the trials run."""

    def fit(self, spec: SweepSpec, inputs: Inputs) -> Fit: ...

    def run(self, driver: Driver, job: Job) -> None: ...


@contextmanager
def _site(address: str) -> Iterator[Site]:
    if address == LOCAL:
        yield ThisMachine()
        return
    with joined_ray(address):
        from aspectune.search.cluster import Cluster  # Ray must be imported under our settings

        yield Cluster()


def run_sweep(
    specs: Sequence[SweepSpec],
    out: Path,
    observers: Sequence[Observer] = (),
    address: str | None = None,
    started: float | None = None,
) -> dict[str, Any]:
    """Search each task in turn, and return what `best` would. All input is checked before a folder is made.

    The first task's time counts from `started`, by `time.monotonic`.
    """
    started = started or time.monotonic()
    require_unused(out)
    tracking_uri, address, find = store.chosen_uri(), address or LOCAL, cache(resolve)
    read = cache(partial(read_labelled, reading=specs[0].reading))
    checked = [(spec, read_inputs(spec, find, read)) for spec in specs]
    earlier = {spec.task: read_earlier(spec, inputs) for spec, inputs in checked}
    require_space(out, sum(inputs.model_bytes * (spec.models_kept + 1) for spec, inputs in checked))
    with _site(address) as site:
        fits = [site.fit(spec, inputs) for spec, inputs in checked]
        for fit in fits:
            fit.require_some()
        sweeps, is_suite = {}, len(specs) > 1
        for spec, fit in zip(specs, fits, strict=True):
            path, name = (out / spec.task, f"{out.resolve().name}-{spec.task}") if is_suite else (out, "")
            sweeps[path] = (
                SweepFolder.create(
                    path, _frozen(spec, fit), fit.inputs, tracking_uri, address, name, earlier[spec.task]
                ),
                fit,
            )
        if is_suite:
            suite.create(out, [spec.task for spec in specs])

        def search(path: Path, started: float) -> dict[str, Any]:
            folder, fit = sweeps[path]
            with _driving(folder, wait=60) as study:
                return _search(folder, study, site, fit, observers, started)

        return _in_turn(out, search, started)


def _in_turn(path: Path, search: Callable[[Path, float], dict[str, Any]], started: float) -> dict[str, Any]:
    """Search a sweep, or each of a suite's, and say how to go on if that ends early."""

    failures = []

    def announced(member: Path) -> dict[str, Any] | None:
        nonlocal started
        if member == path:
            return search(member, started)
        log.info("Task %s", member.name)
        try:
            return search(member, started)
        except SweepError as error:  # the other tasks may do better
            failures.append(f"{member.name}: {error}")
            return None
        finally:
            started = time.monotonic()  # each task gets the whole time

    command = f"aspectune resume {shlex.quote(str(path.resolve()))}"
    try:
        found = suite.each(path, announced)
        if failures:
            raise SweepError("\n".join(failures))
        return found
    except KeyboardInterrupt:
        log.info("Every finished trial is kept. To go on: %s", command)
        raise
    except Exception as error:
        if is_disk_full(error):
            advice = f"Every finished trial is kept. Free some space, then run: {command}"
            raise SweepError(f"the disk is full. {advice}") from None
        raise


def resume_sweep(
    path: Path,
    overrides: Sequence[Override] = (),
    observers: Sequence[Observer] = (),
    address: str | None = None,
    started: float | None = None,
) -> dict[str, Any]:
    """Finish the budget, which `overrides` may raise. By default it runs where the sweep last ran."""
    started = started or time.monotonic()
    _require_resumable(path)
    for folder in map(SweepFolder, suite.members(path) if overrides else ()):  # so that an interruption loses no change
        with _driving(folder, wait=2) as study:
            spec = reopening.changed_spec(folder, overrides)
            _check_budget(spec, folder.spec, study)
            folder.revise(replace(folder.spec, trials=spec.trials, time=spec.time), folder.manifest.address)
    return _in_turn(path, partial(_resume, overrides=overrides, observers=observers, address=address), started)


def confirm_sweep(
    path: Path,
    top: int,
    seeds: int,
    overrides: Sequence[Override] = (),
    observers: Sequence[Observer] = (),
    address: str | None = None,
) -> dict[str, Any]:
    """Run the `top` configs and the baseline again on fresh seeds. Runs that exist are not repeated."""
    _require_resumable(path)
    confirm = partial(_resume, overrides=overrides, observers=observers, address=address, confirming=(top, seeds))
    return _in_turn(path, confirm, time.monotonic())


def _require_resumable(path: Path) -> None:
    """Check every task's folder before any is changed."""
    for member in suite.members(path) or [path]:
        require_resumable(SweepFolder(member))


def _add_reruns(folder: SweepFolder, study: Study, top: int, seeds: int) -> None:
    study.repair()
    started = time.time()
    for trial, seed in wanted_reruns(study.trials(), top, seeds):
        rerun = Trial(0, "waiting", trial.params, seed, started, objective=trial.objective, confirms=trial.number)
        study.add(rerun, folder.spaces)


def _resume(
    path: Path,
    started: float,
    overrides: Sequence[Override],
    observers: Sequence[Observer],
    address: str | None,
    confirming: tuple[int, int] | None = None,
) -> dict[str, Any]:
    folder = SweepFolder(path)
    with _driving(folder, wait=2) as study:
        if confirming and not (ranked(study.trials()) and all(t.ended for t in study.trials() if t.confirms is None)):
            raise InputError(f"{folder.path}: the search is not finished. Run `aspectune resume` first.")
        spec, address = reopening.changed_spec(folder, overrides), address or folder.manifest.address
        _check_budget(spec, folder.spec, study)
        inputs = reopening.same_inputs(folder, spec)
        spec = replace(spec, space=folder.spec.space)  # an encoder keeps its first name wherever it now lies
        require_space(folder.path, inputs.model_bytes * (confirming[0] + 2 if confirming else 1))
        with _site(address) as site:
            fit = site.fit(replace(spec, trials=(confirming[0] + 1) * confirming[1]) if confirming else spec, inputs)
            fit.require_some()
            if spec.gpus is None and study.note(_ON_GPUS) and not fit.share.gpus:
                raise InputError("the sweep ran on GPUs, and there is none now. Add one, or --set resources.gpus=0.")
            folder.claim()
            folder.revise(_frozen(spec, fit), address)
            if confirming:
                _add_reruns(folder, study, *confirming)
            return _search(folder, study, site, fit, observers, started, searches=not confirming)


def _frozen(spec: SweepSpec, fit: Fit) -> SweepSpec:
    """A CPU's thread count moves the last digits of a score, so the frozen file and the best config state it."""
    return spec if fit.share.gpus else replace(spec, cpus=fit.share.cpus)


def _check_budget(spec: SweepSpec, before: SweepSpec, study: Study) -> None:
    spent, seconds = sum(trial.is_in_budget for trial in study.trials()), study.note(SECONDS_SPENT) or 0
    if spec.trials and spec.trials < spent:
        raise InputError(
            f"--trials counts the whole sweep, which has {spent} already. "
            f"For {spec.trials} more, pass --trials {spent + spec.trials}."
        )
    if (spec.trials, spec.time) != (before.trials, before.time) and spec.time and spec.time <= seconds:
        raise InputError(
            f"the sweep has run for {format_duration(seconds)}, and its time in all is "
            f"{format_duration(spec.time)}. Pass a longer --time."
        )


@contextmanager
def _driving(folder: SweepFolder, wait: float) -> Iterator[Study]:
    """Be the folder's one driver."""
    with folder.lock(wait) as is_ours:
        if not is_ours:
            raise InputError(
                f"{folder.path} is in use by another aspectune process, or cannot be written. "
                "Watch it with `aspectune status`, or stop that process first."
            )
        with closing(open_study(folder)) as study:
            yield study


def _search(
    folder: SweepFolder,
    study: Study,
    site: Site,
    fit: Fit,
    observers: Sequence[Observer],
    started: float,
    searches: bool = True,
) -> dict[str, Any]:
    study.set_note("status", "KILLED")  # stays so unless the sweep gets to say otherwise
    study.set_note(_ON_GPUS, bool(fit.share.gpus))
    mirror, status = Mirror(folder), "FAILED"
    driver = Driver(folder, study, fit, [mirror, *observers], searches, started)
    try:
        if folder.spec.time:
            driver.limit.closing_seconds = closing_seconds(fit.inputs, folder.spec.gpus != 0, fit.share.parallel)
        driver.give_up_overdue()
        if driver.has_work:
            log.info("Running %s", fit.share)
            storage = (folder.spec.storage, folder.manifest.id) if folder.spec.storage else None
            site.run(driver, replace(Job.of(fit), storage=storage, version=metadata.version("aspectune")))
        driver.give_up_overdue()
        if searches and driver.strategy.is_exhausted:
            log.info("Every config of the space has been tried, so the search ends here")
        score_finalists(folder, study, fit.inputs, allow_gpu=folder.spec.gpus != 0)
        release_cards()
        if driver.failing or not ranked(driver.trials.values()):
            raise SweepError(_why_it_failed(driver))
        if driver.storage:
            driver.storage.remove()
        status = "FINISHED"
    except KeyboardInterrupt:
        status = "KILLED"
        raise
    finally:
        with suppress(Exception):  # `status` and `resume` make up for this, and the first error matters more
            driver.interrupt()
            study.set_note("status", status)
            mirror.close(status, study.trials(), describe_best(folder, study))
    best = describe_best(folder, study)
    assert best is not None
    return best


def _why_it_failed(driver: Driver) -> str:
    failed = [trial for trial in driver.trials.values() if trial.error and not trial.cut_short]
    if failed and (driver.failing or driver.limit.training_left > 0):
        last = max(failed, key=lambda trial: trial.finished or 0)
        return f"the sweep stopped because its trials keep failing. Trial {last.number}: {last.error}"
    return (
        f"the time ran out after {format_duration(driver.limit.spent)}, before any trial had a model. "
        f"Give the sweep more: aspectune resume {shlex.quote(str(driver.folder.path))} --time DURATION"
    )
