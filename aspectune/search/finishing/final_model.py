"""Making the final model from the runs of a race, and measuring it."""

import logging
import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from aspectune.data.document import categories_in
from aspectune.files import new_folder
from aspectune.inference import caveats
from aspectune.inference.averaging import average_weights
from aspectune.inference.fingerprints import fingerprints, load_fingerprints, save_fingerprints
from aspectune.inference.integrity import CHECKSUMS, write_checksums
from aspectune.inference.label_rate import keep_to_label_rate
from aspectune.inference.measuring import SizeAndLatency, measure_saved
from aspectune.inference.metadata import read_metadata, write_metadata
from aspectune.inference.predictor import Predictor
from aspectune.planning.inputs import Inputs
from aspectune.scoring.bootstrap import Answers, gain_interval
from aspectune.search.finishing.candidates import as_searched, with_teacher_bias
from aspectune.search.finishing.estimate import after_refits, estimate_of
from aspectune.search.finishing.held_out import Evaluated, checked_outputs, checked_texts, held_out
from aspectune.search.finishing.runs import PlannedRuns
from aspectune.search.finishing.unused_texts import on_first_stages, on_unlabelled, on_weak_labels
from aspectune.search.results.final_scores import surest_mistakes
from aspectune.search.state import attributes
from aspectune.search.state.final import Candidate, Estimate, FinalFacts, FinishPlan, StoredFinal, TriedCandidate
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.models import CONFIG_FILE, WEAK_FILE
from aspectune.search.state.ranking import ranking_of
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial
from aspectune.tasks.metrics import COLLAPSED_BELOW
from aspectune.tasks.objective import score_outputs
from aspectune.trainables.job import CHECKED_OUTPUTS_FILE

log = logging.getLogger(__name__)

_STAY_BEHIND = (CHECKED_OUTPUTS_FILE, WEAK_FILE.format("*"), CHECKSUMS, CONFIG_FILE)
_MOST_TUNED_RIVALS = 10


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What has come of a race."""

    runs: PlannedRuns
    winner: Candidate
    candidates: Sequence[Candidate]
    more_time: str | None


@dataclass(frozen=True)
class _Expectation:
    estimate: Estimate
    answers: Evaluated  # with the threshold


@dataclass(frozen=True)
class _Made:
    members: list[Trial]  # whose weights it holds
    steps: list[str]  # in words
    expectation: _Expectation
    is_the_winners: bool  # and not just a model of the search


def make_final_model(
    folder: SweepFolder,
    study: Study,
    inputs: Inputs,
    outcome: Outcome,
    allowed: Collection[str],
    open_model: Callable[[Path], Predictor],
) -> None:
    """Save and record it. The earlier final model, if any, stands until then."""
    plan, earlier = outcome.runs.plan, study.read(attributes.FINAL)
    fallback = best_saved_trial(folder, study.trials(), allowed)
    assert fallback is not None
    maker = _Maker(folder, inputs, outcome, fallback, open_model)
    number = earlier.number + 1 if earlier else 1
    model = folder.models.final(number)
    shutil.rmtree(model.path, ignore_errors=True)  # that of a killed attempt
    with new_folder(model.path) as scratch:
        made = maker.save_into(scratch)
        write_checksums(scratch)
    if earlier and is_worth_keeping(folder, earlier) and not maker.beats(earlier, made):
        log.info("No better model came of it, so the final model stays as it was")
        facts = replace(earlier.facts, more_time=outcome.more_time, winner=ranking_of(study.trials())[0].trial.number)
        study.write(attributes.FINAL, replace(earlier, plan=plan, facts=facts))
        return

    candidate, on_folds = (outcome.winner, maker.on_folds) if made.is_the_winners else (None, [])
    if plan.begins_on_dev:
        first = next((trial for trial in on_folds[:1] if trial.kind == "search"), fallback)
        study.write(attributes.RACE_WINNER, first.number if folder.models.of(first).exists else fallback.number)
    answers = made.expectation.answers
    study.write(attributes.mistakes(model), surest_mistakes(inputs.task.annotations, answers.gold, answers.predicted))

    limits, measured = folder.spec.finish, study.read(attributes.MEASURED_LIMITS)
    as_onnx = measured.taken.get(made.members[0].config.model) if measured and limits.format == "onnx" else None
    predictor = Predictor(model.path, allow_gpu=False)  # the latency is that on this machine's CPU
    taken = as_onnx or measure_saved(predictor, inputs.data.train)
    warnings = maker.warnings + (caveats.of_learnt_texts(predictor, inputs.tests) if candidate else [])
    kept = candidate or as_searched(fallback)
    warnings += on_weak_labels(kept, maker.compared, study.trials(), own=bool(inputs.weak), file=folder.weak_file)
    warnings += on_first_stages(study.all_trials())
    warnings += on_unlabelled(len(inputs.data.unlabelled), kept, maker.compared)
    if not taken.is_within(limits.max_size, limits.max_latency):
        warnings.append(f"The final model takes {taken} as measured now, which is beyond the limit.")
    facts = FinalFacts(
        made_by=made.steps,
        estimate=made.expectation.estimate,
        held_out=answers.metrics,
        tried=maker.tried(is_kept=candidate is not None),
        params=made.members[0].config,
        runs=[trial.number for trial in made.members],
        size=taken.size,
        latency=taken.latency,
        winner=ranking_of(study.trials())[0].trial.number,
        warnings=warnings,
        format="onnx" if as_onnx else "torch",
        has_raced=plan.begins_on_dev,
        more_time=outcome.more_time,
    )
    final = StoredFinal(
        number=number,
        plan=plan,
        made_with=plan,
        candidate=candidate,
        facts=facts,
        held_out_runs=[trial.number for trial in on_folds],
        is_refitted=made.members[0].kind == "refit",
    )
    folder.save_config(model.key, facts.params, made.members[0].run.seed)
    study.write(attributes.FINAL, final)


def best_saved_trial(folder: SweepFolder, trials: Sequence[Trial], allowed: Collection[str]) -> Trial | None:
    """The search's best model of these encoders. It is the final one if nothing better is made."""
    ranking = ranking_of([trial for trial in trials if trial.config.model in allowed])
    return next((entry.model_trial for entry in ranking if folder.models.of(entry.model_trial).exists), None)


def refits_in(folder: SweepFolder, final: StoredFinal | None, candidate: Candidate, plan: FinishPlan) -> int:
    """How many refits of this candidate an earlier final model holds."""
    if final is None or not (final.is_refitted and _is_made_as(final, candidate, plan)):
        return 0
    return len(final.facts.runs) if is_worth_keeping(folder, final) else 0


def _is_made_as(final: StoredFinal, candidate: Candidate, plan: FinishPlan) -> bool:
    has_same_labels = candidate.teacher is None or plan.more_texts == final.made_with.more_texts
    return has_same_labels and _is_same(candidate, final.candidate)


def is_worth_keeping(folder: SweepFolder, final: StoredFinal) -> bool:
    """Whether a final model is more than a copy of the search's, and still keeps to the limits."""
    limits, taken = folder.spec.finish, SizeAndLatency(final.facts.size, final.facts.latency)
    is_comparable = final.facts.format in ("torch", limits.format)  # the ONNX form is the smaller and quicker
    is_within_limits = is_comparable and taken.is_within(limits.max_size, limits.max_latency)
    return final.candidate is not None and is_within_limits and folder.models.final(final.number).exists


def _is_same(candidate: Candidate, other: Candidate | None) -> bool:
    """Whatever their names, and wherever a teacher stands in their plans."""
    if other is None or (candidate.teacher is None) != (other.teacher is None):
        return False
    return (candidate.config, candidate.weak_file) == (other.config, other.weak_file)


class _Maker:
    def __init__(
        self,
        folder: SweepFolder,
        inputs: Inputs,
        outcome: Outcome,
        fallback: Trial,
        open_model: Callable[[Path], Predictor],
    ) -> None:
        self._folder, self._inputs, self._fallback, self._open_model = folder, inputs, fallback, open_model
        self._runs, self._winner = outcome.runs, outcome.winner
        self.on_folds = self._runs.finished_folds(self._winner)
        self.compared = _worth_showing(outcome)
        self.warnings: list[str] = []
        self._answers = cache(self._held_out)

    def _held_out(self, candidate: Candidate, fold_count: int) -> Evaluated:
        return held_out(self._folder, self._inputs, candidate, self._runs.finished_folds(candidate)[:fold_count])

    def save_into(self, out: Path) -> _Made:
        """Save the best model that has not collapsed."""
        plan, expectation = self._runs.plan, self._on_folds() if self.on_folds else self._on_dev
        refits = self._runs.finished_refits(self._winner)
        sound = [trial for trial in refits if self._is_sound(trial, expectation)]
        has_beaten_the_search = plan.begins_on_dev or self._winner != plan.candidates[0]
        if not sound and has_beaten_the_search:  # a run on a fold then stands in
            sound = [trial for trial in self.on_folds[:1] if self._is_sound(trial, expectation)]
        may_win = bool(sound) and not self._has_lost_to_search(expectation.estimate)
        attempts = [sound, sound[:1]] if may_win else []  # the mean of all, and else the first alone
        for members in attempts:
            self._save_average(members, out, expectation)
            if self._fits_its_texts(out, expectation):
                expectation = replace(expectation, estimate=self._estimate_for(members, expectation.estimate))
                return _Made(members, self._steps(members), expectation, is_the_winners=True)
            self.warnings.append(f"The mean of {len(members)} runs failed on its own training texts, and was dropped.")
        for path in out.iterdir():
            path.unlink()
        _copy(self._folder.models.of(self._fallback).path, out)
        reason = "no other run was better" if refits or self.on_folds else "no further run ended in time"
        step = f"the model of trial {self._fallback.number} as it is, since {reason}"
        return _Made([self._fallback], [step], self._on_dev, is_the_winners=False)

    def beats(self, earlier: StoredFinal, made: _Made) -> bool:
        """Whether the new model replaces an earlier one. On fewer folds than that had, it must lead clearly."""
        estimate, score_to_beat = made.expectation.estimate, earlier.facts.estimate.score
        refit_count = len([trial for trial in made.members if trial.kind == "refit"])
        if not made.is_the_winners:
            return False
        if _is_made_as(earlier, self._winner, self._runs.plan):
            return refit_count >= refits_in(self._folder, earlier, self._winner, self._runs.plan)
        if len(self.on_folds) < earlier.fold_count or (earlier.is_refitted and not refit_count):
            return estimate.low > score_to_beat
        has_won_against_it = any(_is_same(candidate, earlier.candidate) for candidate in self.compared)
        is_first_on_folds = bool(self.on_folds) and not earlier.fold_count  # so the earlier estimate erred high
        may_be_as_good = estimate.high >= earlier.facts.estimate.low
        return has_won_against_it or (is_first_on_folds and may_be_as_good) or estimate.score > score_to_beat

    def _has_lost_to_search(self, estimate: Estimate) -> bool:
        """Whether the folds' interval lies wholly below that of the search's model, as when last epochs diverge."""
        if self._fallback.run.finishing:  # it has been in the race
            return False
        return estimate.high < (self._fallback.score or 0) and estimate.high < self._on_dev.estimate.low

    def tried(self, is_kept: bool) -> list[TriedCandidate]:
        def score(candidate: Candidate, fold_count: int) -> float:
            return self._answers(candidate, fold_count).fair_score(self._inputs.objective.name)

        tried = []
        for candidate in self.compared:
            own, shared = len(self._runs.finished_folds(candidate)), self._shared_folds(candidate)
            is_default = candidate.config == self._folder.default_config and candidate.has_no_new_labels
            tried.append(
                TriedCandidate(
                    name=candidate.name,
                    score=score(candidate, own),
                    texts=len(self._answers(candidate, own).gold),
                    behind=score(self._winner, shared) - score(candidate, shared) if shared else None,
                    behind_interval=self._lead_interval(candidate, shared) if shared and is_default else None,
                    kept=is_kept and candidate == self._winner,
                    is_default=is_default,
                )
            )
        return tried

    def _lead_interval(self, rival: Candidate, fold_count: int) -> tuple[float, float] | None:
        """Of the winner's lead, on the texts of so many folds."""
        name = self._inputs.objective.name
        if name not in ("f1", "f1_macro") or rival == self._winner:
            return None
        both = (self._answers(candidate, fold_count) for candidate in (self._winner, rival))
        own, other = (Answers(answers.gold, answers.predicted) for answers in both)
        low, high = gain_interval(self._inputs.task.annotations, own, other, is_macro=name == "f1_macro")
        bias = self._winner.teacher_bias - rival.teacher_bias
        return low - bias, high - bias

    def _shared_folds(self, candidate: Candidate) -> int:
        return min(len(self._runs.finished_folds(candidate)), len(self.on_folds))

    def _on_folds(self) -> _Expectation:
        answers = self._answers(self._winner, len(self.on_folds))
        rivals = [
            self._answers(candidate, self._shared_folds(candidate))
            for candidate in self.compared
            if candidate.is_allowed and candidate != self._winner
        ]
        method = f"on {len(answers.gold):,} labelled texts, each held out of a run with the final model's settings"
        return _Expectation(estimate_of(self._inputs, answers, rivals, method), answers)

    def _estimate_for(self, members: Sequence[Trial], on_folds: Estimate) -> Estimate:
        """Nothing is added to a dev score, which errs high, nor to a user's own objective, whose scale is unknown."""
        if members[0].kind != "refit" or not self.on_folds or self._inputs.objective.function:
            return on_folds
        data, first_fold = self._inputs.data, self._runs.plan.folds[0]
        text_ratio = len(data.labelled) / len(data.learnt_in(first_fold))
        if self._winner.config.weak_epochs:  # beside weak labels, a few more of the user's add little
            text_ratio = 1.0
        return after_refits(on_folds, text_ratio=text_ratio, refit_count=len(members))

    @cached_property
    def _on_dev(self) -> _Expectation:
        """What to expect of the search's own model."""
        inputs, predictor = self._inputs, self._open_model(self._folder.models.of(self._fallback).path)
        dev = inputs.data.dev
        schema = inputs.task.examples.schema_for(predictor.metadata.schema, categories_in(dev))
        candidate = with_teacher_bias(as_searched(self._fallback), inputs)
        fixed = replace(candidate, config=candidate.config.replace(threshold=schema.threshold))
        answers = Evaluated.of(inputs, predictor.outputs(dev, schema), dev, schema, fixed)
        method = f"on the {len(dev):,} dev texts by which trial {self._fallback.number} was chosen, so it errs high"
        return _Expectation(estimate_of(inputs, answers, [], method), answers)

    def _is_sound(self, trial: Trial, expectation: _Expectation) -> bool:
        """Whether a run has its weights and has not collapsed. A refit is scored on texts that it has learnt."""
        if not any(self._folder.models.of(trial).path.glob("*.safetensors")):
            return False
        inputs = self._inputs
        schema = replace(inputs.data.whole_schema, threshold=expectation.answers.schema.threshold)
        gold, outputs = checked_texts(inputs, trial), checked_outputs(self._folder, trial)
        score = score_outputs(inputs.task, outputs, gold, schema, inputs.objective)[inputs.objective.name]
        if has_collapsed(score, expectation.estimate):
            self.warnings.append(f"Run {trial.number} collapsed, and was left out.")
        return not has_collapsed(score, expectation.estimate)

    def _fits_its_texts(self, model: Path, expectation: _Expectation) -> bool:
        predictor, checked = self._open_model(model), self._inputs.data.checked_on(None)
        if not self._folder.spec.fixes_threshold and (warning := keep_to_label_rate(predictor, checked)):
            self.warnings.append(warning)
        scores = predictor.evaluate(checked, self._inputs.objective)
        return not has_collapsed(scores[self._inputs.objective.name], expectation.estimate)

    def _save_average(self, members: Sequence[Trial], out: Path, expectation: _Expectation) -> None:
        paths, answers = [self._folder.models.of(trial).path for trial in members], expectation.answers
        _copy(paths[0], out, with_weights=False)
        average_weights(paths, out)
        metadata = read_metadata(out)
        schema = replace(metadata.schema, threshold=answers.schema.threshold)
        write_metadata(out, replace(metadata, schema=schema, dev=answers.metrics, is_refit=True))
        save_fingerprints(out, fingerprints(self._inputs.data.labelled) | load_fingerprints(paths[0]))

    def _steps(self, members: Sequence[Trial]) -> list[str]:
        steps, text_count = [self._winner.name], len(self._inputs.data.labelled)
        if members[0].kind == "refit":
            steps.append(f"trained again on all {text_count:,} labelled texts")
        else:
            steps.append("as it was trained for its first fold")
        if len(members) > 1:
            steps.append(f"the weights of {len(members)} runs averaged")
        return steps


def _worth_showing(outcome: Outcome) -> list[Candidate]:
    """The planned candidates that have answered a fold, and the tuned ones that have come furthest."""
    runs = outcome.runs
    on_folds = {candidate: trials for candidate in outcome.candidates if (trials := runs.finished_folds(candidate))}
    planned = [candidate for candidate in on_folds if candidate in (*runs.plan.candidates, outcome.winner)]
    tuned = [candidate for candidate in on_folds if candidate not in planned]
    tuned.sort(key=lambda candidate: (len(on_folds[candidate]), on_folds[candidate][0].score or 0), reverse=True)
    return [*planned, *tuned[:_MOST_TUNED_RIVALS]]


def has_collapsed(score: float, estimate: Estimate) -> bool:
    """Whether a run scores far below both the estimate and its interval."""
    return score < min(estimate.low, COLLAPSED_BELOW * estimate.score)


def _copy(model: Path, out: Path, *, with_weights: bool = True) -> None:
    for file in model.iterdir():
        if not any(map(file.match, _STAY_BEHIND)) and (with_weights or file.suffix != ".safetensors"):
            shutil.copyfile(file, out / file.name)
