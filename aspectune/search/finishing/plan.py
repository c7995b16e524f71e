"""Settling the plan of `finish`, or taking up that of an interrupted one."""

import hashlib
import logging
import math
from collections.abc import Collection
from dataclasses import replace

from aspectune.errors import InputError
from aspectune.planning.cost import START_SECONDS
from aspectune.planning.inputs import Inputs
from aspectune.planning.weak_labels import unpack_documents
from aspectune.search.finishing.candidates import as_searched, promising_candidates, with_teacher_bias
from aspectune.search.finishing.final_model import is_worth_keeping
from aspectune.search.finishing.schedule import Scheduler
from aspectune.search.state import attributes
from aspectune.search.state.final import FinishPlan
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.ranking import ranking_of
from aspectune.search.state.study import Study
from aspectune.search.strategy.time_limit import TimeLimit
from aspectune.units import format_duration

log = logging.getLogger(__name__)


def settle_plan(
    folder: SweepFolder, study: Study, inputs: Inputs, scheduler: Scheduler, limit: TimeLimit, allowed: Collection[str]
) -> FinishPlan:
    """The stored plan if nothing that it follows from has changed; else a new one, which is stored."""
    trials, stored = study.trials(), study.read(attributes.FINISH_PLAN)
    weak_file = folder.weak_file
    more_texts = _hash([*(document.text for document in inputs.data.unlabelled), *filter(None, [weak_file])])
    basis = _hash([[trial.number for trial in trials if trial.state == "complete"], more_texts, sorted(allowed)])
    final = study.read(attributes.FINAL)
    has_lost_its_model = final and final.plan == stored and not folder.models.final(final.number).exists
    if stored and (stored.basis, stored.seconds) == (basis, limit.seconds) and not has_lost_its_model:
        return stored

    within_limits = [trial for trial in trials if trial.config.model in allowed]
    if not ranking_of(within_limits):
        raise InputError(
            f"{folder.path}: no trial of an encoder within the limits has finished. Run more with `aspectune resume`."
        )
    groups = promising_candidates(
        inputs,
        trials,
        scheduler.costs,
        allowed=allowed,
        default=folder.default_config,
        weak_file=weak_file,
        weak=unpack_documents(folder.read_weak_labels(weak_file)) if weak_file else [],
    )
    candidates, fold_count = scheduler.choose(groups, limit.training_left - START_SECONDS)
    saved = (entry.model_trial for entry in ranking_of(within_limits))
    fallback = next(trial for trial in saved if folder.models.of(trial).exists)
    if not fold_count:  # dev is then all there is to go by, and the estimate and the threshold are this trial's
        candidates = [with_teacher_bias(as_searched(fallback), inputs)]
    plan = FinishPlan(
        basis=basis,
        seconds=limit.seconds,
        shares_budget=limit.is_budget,
        candidates=candidates,
        fold_count=fold_count,
        fallback=fallback.number,
        more_texts=more_texts,
        after_trial=max(trial.number for trial in (*trials, *study.finishing_runs())),
    )
    study.write(attributes.FINISH_PLAN, plan)
    _announce(plan, scheduler, limit, has_left_out=len(candidates) < sum(map(len, groups)))
    return plan


def unfinished_plan(study: Study) -> FinishPlan | None:
    """The plan of a `finish` that was interrupted."""
    plan, final = study.read(attributes.FINISH_PLAN), study.read(attributes.FINAL)
    return None if final and final.plan == plan else plan


def is_outdone_already(folder: SweepFolder, study: Study, plan: FinishPlan) -> bool:
    """Whether the plan is done, or has no news for the final model and less time than the plan that made it.

    Such a plan is then recorded as carried out.
    """
    final = study.read(attributes.FINAL)
    if final is None or unfinished_plan(study) is None:
        return final is not None
    earlier = final.made_with
    has_same_start = (plan.candidates[0], plan.more_texts) == (earlier.candidates[0], earlier.more_texts)
    lacks_its_candidate = has_same_start and final.candidate not in plan.candidates
    has_fewer_folds = plan.basis == earlier.basis and plan.fold_count < earlier.fold_count
    if not is_worth_keeping(folder, final) or not (lacks_its_candidate or has_fewer_folds):
        return False
    study.write(attributes.FINAL, replace(final, plan=plan))
    return True


def _announce(plan: FinishPlan, scheduler: Scheduler, limit: TimeLimit, has_left_out: bool) -> None:
    duration = format_duration(min(scheduler.duration(plan.candidates, plan.fold_count), max(limit.training_left, 0)))
    names = "; ".join(candidate.name for candidate in plan.candidates)
    if plan.fold_count:
        log.info("Finishing, in about %s: on %d fold(s) it tries %s", duration, plan.fold_count, names)
    else:
        log.info("Finishing, in about %s: it trains %s again on all labelled texts", duration, names)
    if has_left_out and limit.training_left < math.inf and scheduler.data.has_folds:
        log.info("With more time it would try more candidates")


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
