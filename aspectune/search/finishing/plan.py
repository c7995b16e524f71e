"""Settling the plan of `auto` or `finish`, or taking up that of an interrupted one."""

import hashlib
import logging
import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from aspectune.data.split import FOLDS
from aspectune.errors import InputError
from aspectune.planning.cost import START_SECONDS, Workers
from aspectune.planning.inputs import Inputs
from aspectune.planning.training_data import TrainingData
from aspectune.planning.weak_labels import unpack_documents
from aspectune.search.finishing.candidates import (
    GivenWeakLabels,
    as_searched,
    candidates_after_search,
    candidates_of_auto,
    with_teacher_bias,
)
from aspectune.search.finishing.final_model import best_saved_trial
from aspectune.search.finishing.schedule import Scheduler
from aspectune.search.state import attributes
from aspectune.search.state.final import Candidate, FinishPlan
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.ranking import ranking_of
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial
from aspectune.search.strategy.time_limit import TimeLimit

log = logging.getLogger(__name__)

_ENOUGH_HELD_OUT = 800  # texts; more would narrow the estimate by little


def settle_plan(
    folder: SweepFolder, study: Study, inputs: Inputs, scheduler: Scheduler, limit: TimeLimit, allowed: Collection[str]
) -> FinishPlan:
    """The stored plan if nothing that it follows from has changed; else a new one, which is stored."""
    trials, stored = study.trials(), study.read(attributes.FINISH_PLAN)
    weak_file = folder.weak_file
    more_texts = _hash([*(document.text for document in inputs.data.unlabelled), *filter(None, [weak_file])])
    before_any_race = [trial.number for trial in trials if trial.state == "complete" and not trial.run.finishing]
    basis = _hash([before_any_race, more_texts, sorted(allowed)])
    final = study.read(attributes.FINAL)
    has_lost_its_model = final and final.plan == stored and not folder.models.final(final.number).exists
    is_same = stored and (stored.basis, stored.seconds) == (basis, limit.seconds) and not has_lost_its_model
    if stored and is_same and not _has_ended_in_failures(study):
        return stored

    is_auto = folder.spec.finish.auto
    given = GivenWeakLabels(weak_file, unpack_documents(folder.read_weak_labels(weak_file))) if weak_file else None
    plan = FinishPlan(
        basis=basis,
        seconds=limit.seconds,
        shares_budget=limit.is_budget,
        candidates=[],
        begins_on_dev=is_auto,
        fold_count=0 if is_auto and folder.spec.data.dev else _fold_count(inputs.data, begins_on_dev=is_auto),
        more_texts=more_texts,
        after_trial=max((trial.number for trial in study.all_trials()), default=-1),
    )
    if is_auto:
        others = _others_for_auto(folder, trials, allowed)
        candidates = candidates_of_auto(inputs, folder.spaces, allowed=allowed, others=others, given=given)
        plan = replace(plan, candidates=candidates)
    else:
        plan = _after_search(plan, folder, trials, inputs, scheduler, limit, allowed, given)
    study.write(attributes.FINISH_PLAN, plan)
    _announce(plan, inputs.data)
    return plan


def _has_ended_in_failures(study: Study) -> bool:
    """Whether an unfinished plan has failed runs, which a new one tries again. Their cause may have been mended."""
    plan = unfinished_plan(study)
    return any(plan and trial.number > plan.after_trial and trial.state == "failed" for trial in study.all_trials())


def _fold_count(data: TrainingData, *, begins_on_dev: bool) -> int:
    """How many of train's folds it takes until enough texts are answered."""
    lacking = _ENOUGH_HELD_OUT - (len(data.dev) if begins_on_dev else 0)
    return min(FOLDS, max(0, math.ceil(lacking * FOLDS / len(data.train)))) if data.has_folds else 0


def _others_for_auto(folder: SweepFolder, trials: Sequence[Trial], allowed: Collection[str]) -> list[Candidate]:
    """The winner of `confirm` or of an earlier release's search, and the baseline if the user wants one."""
    best = [entry for entry in ranking_of(trials)[:1] if entry.is_confirmed or not entry.trial.run.finishing]
    others = [as_searched(entry.trial) for entry in best]
    if baseline := folder.manifest.baseline:
        others.append(Candidate(name="the paper's recipe", config=baseline))
    return [candidate for candidate in others if candidate.config.model in allowed]


def _after_search(
    plan: FinishPlan,
    folder: SweepFolder,
    trials: Sequence[Trial],
    inputs: Inputs,
    scheduler: Scheduler,
    limit: TimeLimit,
    allowed: Collection[str],
    given: GivenWeakLabels | None,
) -> FinishPlan:
    """The plan with its candidates. Where no fold can be run, dev is all there is to go by."""
    fallback = best_saved_trial(folder, trials, allowed)
    if fallback is None:
        raise InputError(
            f"{folder.path}: no trial of an encoder within the limits has finished. Run more with `aspectune resume`."
        )
    scheduler.learn(trials)
    candidates = candidates_after_search(
        inputs, trials, scheduler.costs, allowed=allowed, default=folder.default_config, given=given
    )
    workers = Workers(scheduler.parallel)
    workers.add(scheduler.fold_seconds(candidates[0]))
    workers.add(scheduler.refit_seconds(candidates[0]))
    if plan.fold_count and START_SECONDS + workers.end <= limit.training_left:
        return replace(plan, candidates=candidates)
    return replace(plan, candidates=[with_teacher_bias(as_searched(fallback), inputs)], fold_count=0)


def unfinished_plan(study: Study) -> FinishPlan | None:
    """The plan of a command that was interrupted."""
    plan, final = study.read(attributes.FINISH_PLAN), study.read(attributes.FINAL)
    return None if final and final.plan == plan else plan


def _announce(plan: FinishPlan, data: TrainingData) -> None:
    if not plan.folds:
        log.info("It trains %s again on all labelled texts", plan.candidates[0].name)
        return
    held_out = sum(len(data.checked_on(fold)) for fold in plan.folds)
    log.info("As far as the time allows, these race on %d held-out texts in %d fold(s):", held_out, len(plan.folds))
    for candidate in plan.candidates:
        log.info("  %s%s", candidate.name, "" if candidate.is_allowed else ", as a teacher")
    log.info("The winner then learns all %d labelled texts", len(data.labelled))


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
