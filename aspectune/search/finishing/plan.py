"""Settling the plan of `finish`, or taking up that of an interrupted one."""

import hashlib
import logging
import math
from collections.abc import Collection

from aspectune.errors import InputError
from aspectune.planning.inputs import Inputs
from aspectune.search.finishing.approaches import promising_approaches
from aspectune.search.finishing.schedule import Scheduler
from aspectune.search.state import notes
from aspectune.search.state.final import FinishPlan
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.ranking import standings
from aspectune.search.state.study import Study
from aspectune.search.strategy.time_limit import TimeLimit
from aspectune.units import format_duration

log = logging.getLogger(__name__)

_RAY_START_SECONDS = 20.0


def settle_plan(
    folder: SweepFolder, study: Study, inputs: Inputs, scheduler: Scheduler, limit: TimeLimit, allowed: Collection[str]
) -> FinishPlan:
    """The stored plan if nothing that it follows from has changed; else a new one, which is stored."""
    trials, stored = study.trials(), study.read(notes.FINISH_PLAN)
    lessons = _hash([document.text for document in inputs.data.unlabelled])
    basis = _hash([[trial.number for trial in trials if trial.state == "complete"], lessons, sorted(allowed)])
    if stored and (stored.basis, stored.seconds) == (basis, limit.seconds):
        return stored

    within_limits = [trial for trial in trials if trial.config.model in allowed]
    if not standings(within_limits):
        raise InputError(
            f"{folder.path}: no trial of an encoder within the limits has finished. Run more with `aspectune resume`."
        )
    groups = promising_approaches(
        inputs, trials, scheduler.costs, allowed=allowed, default=folder.default_config, given=folder.spec.space
    )
    approaches, fold_count = scheduler.choose(groups, limit.training_left - _RAY_START_SECONDS)
    saved = (candidate.model_trial for candidate in standings(within_limits))
    plan = FinishPlan(
        basis=basis,
        seconds=limit.seconds,
        approaches=approaches,
        fold_count=fold_count,
        fallback=next(trial.number for trial in saved if folder.models.of(trial).exists),
        lessons=lessons,
        after_trial=max(trial.number for trial in (*trials, *study.finishing_runs())),
    )
    study.write(notes.FINISH_PLAN, plan)
    _announce(plan, scheduler, limit, has_left_out=len(approaches) < sum(map(len, groups)))
    return plan


def _announce(plan: FinishPlan, scheduler: Scheduler, limit: TimeLimit, has_left_out: bool) -> None:
    duration = format_duration(min(scheduler.duration(plan.approaches, plan.fold_count), max(limit.training_left, 0)))
    names = "; ".join(approach.name for approach in plan.approaches)
    if plan.fold_count:
        log.info("Finishing, in about %s: on %d fold(s) it tries %s", duration, plan.fold_count, names)
    else:
        log.info("Finishing, in about %s: it trains %s again on all labelled texts", duration, names)
    if has_left_out and limit.training_left < math.inf and scheduler.data.has_folds:
        log.info("With more time it would try further ways")


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
