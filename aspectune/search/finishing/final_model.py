"""Making the final model from the runs of `finish`, and measuring it."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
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
from aspectune.search.finishing.candidates import as_searched, with_teacher_bias
from aspectune.search.finishing.cross_validation import CrossValidation, Evaluated, checked_outputs, estimate_of_best
from aspectune.search.finishing.runs import PlannedRuns
from aspectune.search.finishing.unused_texts import on_first_stages, on_unlabelled, on_weak_labels
from aspectune.search.state import attributes
from aspectune.search.state.final import Candidate, Estimate, FinalFacts, StoredFinal, TriedCandidate
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.models import CONFIG_FILE, WEAK_FILE
from aspectune.search.state.ranking import ranking_of
from aspectune.search.state.study import Study
from aspectune.search.state.trial import Trial
from aspectune.tasks.metrics import COLLAPSED_BELOW, Metrics
from aspectune.tasks.objective import score_outputs
from aspectune.trainables.job import CHECKED_OUTPUTS_FILE

log = logging.getLogger(__name__)

_GAIN_OF_A_REFIT = 0.03  # over a run on a fold, at most, as measured with a few hundred texts
_STAY_BEHIND = (CHECKED_OUTPUTS_FILE, WEAK_FILE.format("*"), CHECKSUMS, CONFIG_FILE)


@dataclass(frozen=True)
class _Expectation:
    estimate: Estimate
    metrics: Metrics
    threshold: float


def make_final_model(
    folder: SweepFolder, study: Study, inputs: Inputs, runs: PlannedRuns, validation: CrossValidation | None
) -> None:
    """Save and record it. The earlier final model, if any, stands until then."""
    plan, earlier = runs.plan, study.read(attributes.FINAL)
    fallback = next(trial for trial in study.trials() if trial.number == plan.fallback)
    maker = _Maker(folder, inputs, runs, validation, fallback)
    number = earlier.number + 1 if earlier else 1
    model = folder.models.final(number)
    shutil.rmtree(model.path, ignore_errors=True)  # that of a killed attempt
    with new_folder(model.path) as scratch:
        members, made_by, expectation = maker.save_into(scratch)
        write_checksums(scratch)
    candidate = None if members == [fallback] else maker.candidate
    if earlier and is_worth_keeping(folder, earlier):
        is_better = candidate is not None and maker.beats(earlier, len(members), expectation.estimate)
        if not is_better:
            log.info("No better model came of it, so the final model stays as it was")
            study.write(attributes.FINAL, replace(earlier, plan=plan))
            return

    limits, measured = folder.spec.finish, study.read(attributes.MEASURED_LIMITS)
    as_onnx = measured.taken.get(members[0].config.model) if measured and limits.format == "onnx" else None
    predictor = _load(model.path)
    taken = as_onnx or measure_saved(predictor, inputs.data.train)
    warnings = maker.warnings + (caveats.of_learnt_texts(predictor, inputs.tests) if candidate else [])
    kept = candidate or as_searched(fallback)
    compared = [plan.candidates[index] for index in validation.results] if validation else []
    warnings += on_weak_labels(kept, compared, study.trials(), own=bool(inputs.weak), file=folder.weak_file)
    warnings += on_first_stages(study.all_trials())
    warnings += on_unlabelled(len(inputs.data.unlabelled), kept, compared)
    if not taken.is_within(limits.max_size, limits.max_latency):
        warnings.append(f"The final model takes {taken} as measured now, which is beyond the limit.")
    facts = FinalFacts(
        made_by=made_by,
        estimate=expectation.estimate,
        held_out=expectation.metrics,
        tried=maker.tried(is_kept=candidate is not None),
        params=members[0].config,
        runs=[trial.number for trial in members],
        size=taken.size,
        latency=taken.latency,
        winner=ranking_of(study.trials())[0].trial.number,
        warnings=warnings,
        format="onnx" if as_onnx else "torch",
    )
    final = StoredFinal(number=number, plan=plan, made_with=plan, candidate=candidate, facts=facts)
    study.write(attributes.FINAL, final)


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


def _load(path: Path) -> Predictor:
    return Predictor(path, allow_gpu=False)


class _Maker:
    def __init__(
        self,
        folder: SweepFolder,
        inputs: Inputs,
        runs: PlannedRuns,
        validation: CrossValidation | None,
        fallback: Trial,
    ) -> None:
        self._folder, self._inputs, self._runs = folder, inputs, runs
        self._validation, self._fallback = validation, fallback
        self._index = validation.best if validation else 0
        self.candidate = runs.plan.candidates[self._index]
        self.warnings: list[str] = []

    def save_into(self, out: Path) -> tuple[list[Trial], list[str], _Expectation]:
        """Save the best model that has not collapsed. Returns its runs, its steps in words, and what to expect."""
        expectation = self._on_folds(self._validation) if self._validation else self._on_dev
        refits = [trial for trial in self._runs.refits(self._index) if self._runs.finished(trial.run)]
        on_folds = list(self._runs.finished_folds(self._index).values())
        sound = [trial for trial in refits if self._is_sound(trial, expectation)]
        if not sound and self._index:  # it has beaten the search's config, which a run on a fold then stands in for
            sound = [trial for trial in on_folds if self._is_sound(trial, expectation)][:1]
        may_win = bool(sound) and not self._has_lost_to_search(expectation.estimate)
        attempts = [sound, sound[:1]] if may_win else []  # the mean of all, and else the first alone
        for members in attempts:
            self._save_average(members, out, expectation)
            if self._fits_its_texts(out, expectation):
                return members, self._steps(members), expectation
            self.warnings.append(f"The mean of {len(members)} runs failed on its own training texts, and was dropped.")
        for path in out.iterdir():
            path.unlink()
        _copy(self._folder.models.of(self._fallback).path, out)
        reason = "no other run was better" if refits or on_folds else "no further run ended in time"
        step = f"the model of trial {self._fallback.number} as it is, since {reason}"
        return [self._fallback], [step], self._on_dev

    def beats(self, earlier: StoredFinal, run_count: int, estimate: Estimate) -> bool:
        """Whether the new model replaces an earlier one. On fewer folds than that had, it must lead clearly."""
        plan, validation, score_to_beat = self._runs.plan, self._validation, earlier.facts.estimate.score
        fold_count = validation.fold_count if validation else 0
        if fold_count < earlier.made_with.fold_count:
            return estimate.low > score_to_beat
        if _is_same(self.candidate, earlier.candidate) and plan.more_texts == earlier.made_with.more_texts:
            return run_count >= len(earlier.facts.runs)
        compared = [plan.candidates[index] for index in validation.results] if validation else []
        has_won_against_it = any(_is_same(candidate, earlier.candidate) for candidate in compared)
        is_first_on_folds = fold_count > 0 and earlier.made_with.fold_count == 0  # so the earlier estimate erred high
        return has_won_against_it or is_first_on_folds or estimate.score > score_to_beat

    def _has_lost_to_search(self, estimate: Estimate) -> bool:
        """Whether the folds' interval lies wholly below that of the search's model, as when last epochs diverge."""
        return estimate.high < (self._fallback.score or 0) and estimate.high < self._on_dev.estimate.low

    def tried(self, is_kept: bool) -> list[TriedCandidate]:
        results = self._validation.results if self._validation else {}
        tried = []
        for index, result in results.items():
            candidate, score = self._runs.plan.candidates[index], result.fair_score(self._inputs.objective.name)
            is_default = candidate.config == self._folder.default_config and candidate.has_no_new_labels
            kept = is_kept and index == self._index
            tried.append(TriedCandidate(name=candidate.name, score=score, kept=kept, is_default=is_default))
        return tried

    def _on_folds(self, validation: CrossValidation) -> _Expectation:
        candidates = self._runs.plan.candidates
        rivals = [result for index, result in validation.results.items() if candidates[index].is_allowed]
        method = (
            f"on {len(validation.gold):,} labelled texts, each held out of a run like the final ones. "
            "These runs had fewer texts to learn from, so the estimate errs low"
        )
        best = validation.results[validation.best]
        estimate = estimate_of_best(self._inputs, validation.gold, rivals, method)
        if not self._inputs.objective.function:  # whose scale is unknown
            estimate = replace(estimate, high=min(estimate.high + _GAIN_OF_A_REFIT, 1.0))
        return _Expectation(estimate, best.metrics, best.schema.threshold)

    @cached_property
    def _on_dev(self) -> _Expectation:
        """What to expect of the search's own model."""
        inputs, predictor = self._inputs, _load(self._folder.models.of(self._fallback).path)
        dev = inputs.data.dev
        schema = inputs.task.examples.schema_for(predictor.metadata.schema, categories_in(dev))
        candidate = with_teacher_bias(as_searched(self._fallback), inputs)
        fixed = replace(candidate, config=candidate.config.replace(threshold=schema.threshold))
        result = Evaluated.of(inputs, predictor.outputs(dev, schema), dev, schema, fixed)
        method = f"on the {len(dev):,} dev texts by which trial {self._fallback.number} was chosen, so it errs high"
        return _Expectation(estimate_of_best(inputs, dev, [result], method), result.metrics, schema.threshold)

    def _is_sound(self, trial: Trial, expectation: _Expectation) -> bool:
        """Whether a run has its weights and has not collapsed. A refit is scored on texts that it has learnt."""
        assert trial.run.finishing is not None
        if not any(self._folder.models.of(trial).path.glob("*.safetensors")):
            return False
        inputs, schema = self._inputs, replace(self._inputs.data.whole_schema, threshold=expectation.threshold)
        gold, outputs = inputs.data.checked_on(trial.run.finishing.fold), checked_outputs(self._folder, trial)
        score = score_outputs(inputs.task, outputs, gold, schema, inputs.objective)[inputs.objective.name]
        if has_collapsed(score, expectation.estimate):
            self.warnings.append(f"Run {trial.number} collapsed, and was left out.")
        return not has_collapsed(score, expectation.estimate)

    def _fits_its_texts(self, model: Path, expectation: _Expectation) -> bool:
        predictor, checked = _load(model), self._inputs.data.checked_on(None)
        if not self._folder.spec.fixes_threshold and (warning := keep_to_label_rate(predictor, checked)):
            self.warnings.append(warning)
        scores = predictor.evaluate(checked, self._inputs.objective)
        return not has_collapsed(scores[self._inputs.objective.name], expectation.estimate)

    def _save_average(self, members: Sequence[Trial], out: Path, expectation: _Expectation) -> None:
        paths = [self._folder.models.of(trial).path for trial in members]
        _copy(paths[0], out, with_weights=False)
        average_weights(paths, out)
        metadata = read_metadata(out)
        schema = replace(metadata.schema, threshold=expectation.threshold)
        write_metadata(out, replace(metadata, schema=schema, dev=expectation.metrics, is_refit=True))
        save_fingerprints(out, fingerprints(self._inputs.data.labelled) | load_fingerprints(paths[0]))

    def _steps(self, members: Sequence[Trial]) -> list[str]:
        steps = [self.candidate.name]
        if any(trial.kind == "refit" for trial in members):
            steps.append(f"trained again on all {len(self._inputs.data.labelled):,} labelled texts")
        if len(members) > 1:
            steps.append(f"the weights of {len(members)} runs averaged")
        return steps


def has_collapsed(score: float, estimate: Estimate) -> bool:
    """Whether a run scores far below both the estimate and its interval."""
    return score < min(estimate.low, COLLAPSED_BELOW * estimate.score)


def _copy(model: Path, out: Path, *, with_weights: bool = True) -> None:
    for file in model.iterdir():
        if not any(map(file.match, _STAY_BEHIND)) and (with_weights or file.suffix != ".safetensors"):
            shutil.copyfile(file, out / file.name)
