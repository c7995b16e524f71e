"""Which candidates for the final model are worth trying after a search, most promising first."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from aspectune.data.document import Document
from aspectune.models.config import Config
from aspectune.planning.cost import CostModel
from aspectune.planning.inputs import Inputs
from aspectune.planning.teacher_bias import teacher_bias
from aspectune.search.state.final import Candidate
from aspectune.search.state.ranking import ranking_of
from aspectune.search.state.trial import Trial, ranked
from aspectune.search.strategy.noise import score_noise
from aspectune.tasks.base import CLASSIFIES_GIVEN_ASPECTS


def promising_candidates(
    inputs: Inputs,
    trials: Sequence[Trial],
    costs: CostModel,
    *,
    allowed: Collection[str],
    default: Config,
    weak_file: str | None,
    weak: Sequence[Document],
) -> list[list[Candidate]]:
    """Groups of candidates, each of use only as a whole. The first is the one to take if there is time for no other.

    A candidate's `teacher` is an index within its group.

    Args:
        allowed: The encoders that keep to the limits.
        weak_file: Holds the `weak` documents that `finish` was given.
    """
    within_limits = _contenders([trial for trial in trials if trial.config.model in allowed], costs, inputs)
    first, overall = within_limits[0], _contenders(trials, costs, inputs)[0]
    groups = [[as_searched(first)]]
    encoder = first.config.model
    if weak_file:
        groups.append([replace(_usual(inputs, encoder, len(weak)), weak_file=weak_file, weak_texts=len(weak))])
    if inputs.weak:  # they stay only if they win
        groups.append([_usual(inputs, encoder, 0 if first.config.weak_epochs else len(inputs.weak))])
    is_better_beyond_limits = overall.config.model not in allowed and (overall.score or 0) > (first.score or 0)
    text_count = 0 if inputs.task.role == CLASSIFIES_GIVEN_ASPECTS else len(inputs.data.unlabelled)
    if is_better_beyond_limits and text_count:
        taught = _usual(inputs, encoder, text_count)
        name = f"{taught.name} by {Path(overall.config.model).name}"
        taught = replace(taught, name=name, weak_texts=text_count, teacher=0)
        groups.append([replace(as_searched(overall), is_allowed=False), taught])
    if not any(candidate.config == default and candidate.has_no_new_labels for candidate in chain(*groups)):
        groups.append([Candidate(name="the default config", config=default, is_allowed=default.model in allowed)])
    if not first.config.adversarial and "adversarial" not in inputs.given:
        adversarial = first.config.replace(adversarial=1.0)
        groups.append([Candidate(name=f"trial {first.number} with adversarial training", config=adversarial)])
    rivals = sorted(within_limits[1:], key=lambda trial: -(trial.score or 0))
    groups += [[as_searched(rival)] for rival in rivals[:1] if rival.config != default]
    return [[with_teacher_bias(candidate, inputs, weak) for candidate in group] for group in groups]


def with_teacher_bias(candidate: Candidate, inputs: Inputs, in_weak_file: Sequence[Document] = ()) -> Candidate:
    """A teacher within the sweep has none, as it has not learnt the fold."""
    if not candidate.config.weak_epochs or candidate.teacher is not None:
        return candidate
    if inputs.objective.function:  # whose scale is unknown
        return candidate
    weak = in_weak_file if candidate.weak_file else inputs.weak
    return replace(candidate, teacher_bias=teacher_bias(weak, len(inputs.data.labelled)))


def _contenders(trials: Sequence[Trial], costs: CostModel, inputs: Inputs) -> list[Trial]:
    """The trials that dev cannot tell from the best. Of these, the larger and longer trained is likelier best."""
    ranking = ranking_of(trials)
    if ranking[0].is_confirmed:
        return [entry.trial for entry in ranking]
    lowest = ranking[0].mean - score_noise(len(inputs.data.dev))
    near = [trial for trial in ranked(trials) if (trial.score or 0) >= lowest]
    near = [trial for trial in near if not trial.cut_short] or near
    return sorted(
        near,
        key=lambda trial: (inputs.encoders[trial.config.model].body_parameters, costs.run_seconds(trial.config)),
        reverse=True,
    )


def as_searched(trial: Trial) -> Candidate:
    encoder = Path(trial.config.model).name + (", after weak labels" if trial.config.weak_epochs else "")
    return Candidate(name=f"the config of trial {trial.number} ({encoder})", config=trial.config)


def _usual(inputs: Inputs, encoder_name: str, weak_texts: int) -> Candidate:
    """The encoder's default config after so many weak texts."""
    labels = f"after weak labels for {weak_texts:,} texts" if weak_texts else "without weak labels"
    return Candidate(name=f"{Path(encoder_name).name} {labels}", config=inputs.usual_config(encoder_name, weak_texts))
