"""Which candidates for the final model are worth trying, most promising first."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from aspectune.data.document import Document
from aspectune.models.config import Config
from aspectune.planning.cost import CostModel
from aspectune.planning.inputs import Inputs
from aspectune.planning.teacher_bias import teacher_bias
from aspectune.search.state.final import Candidate
from aspectune.search.state.ranking import ranking_of
from aspectune.search.state.trial import Trial, ranked
from aspectune.search.strategy.noise import score_noise
from aspectune.spaces.defaults import centre
from aspectune.spaces.dimensions import Space
from aspectune.tasks.base import CLASSIFIES_GIVEN_ASPECTS


class GivenWeakLabels(NamedTuple):
    """Those that `finish` was given."""

    file: str
    documents: Sequence[Document]


def candidates_after_search(
    inputs: Inputs,
    trials: Sequence[Trial],
    costs: CostModel,
    *,
    allowed: Collection[str],
    default: Config,
    given: GivenWeakLabels | None,
) -> list[Candidate]:
    """Those of `finish`. `allowed` has the encoders that keep to the limits."""
    within_limits = _contenders([trial for trial in trials if trial.config.model in allowed], costs, inputs)
    first, overall = within_limits[0], _contenders(trials, costs, inputs)[0]
    candidates, encoder = [as_searched(first)], first.config.model
    if given:
        candidates.append(_after_given(inputs, encoder, given))
    if inputs.weak:  # they stay only if they win
        candidates.append(_usual(inputs, encoder, 0 if first.config.weak_epochs else len(inputs.weak)))
    if overall.config.model not in allowed and (overall.score or 0) > (first.score or 0):
        candidates += _teacher_and_taught(inputs, as_searched(overall), encoder, len(candidates))
    if default.model in allowed:
        candidates.append(Candidate(name="the default config", config=default))
    if not first.config.adversarial and "adversarial" not in inputs.given:
        adversarial = first.config.replace(adversarial=1.0)
        candidates.append(Candidate(name=f"trial {first.number} with adversarial training", config=adversarial))
    candidates += map(as_searched, sorted(within_limits[1:], key=lambda trial: -(trial.score or 0))[:1])
    return _distinct(candidates, inputs, given)


def candidates_of_auto(
    inputs: Inputs,
    spaces: dict[str, Space],
    *,
    allowed: Collection[str],
    others: Sequence[Candidate],
    given: GivenWeakLabels | None,
) -> list[Candidate]:
    """First each kind: an encoder or a start, with weak labels or without. Then each with adversarial training.

    `others` come in between, such as the winner of an earlier command.
    """
    by_size = sorted(spaces, key=lambda name: -inputs.encoders[name].body_parameters)
    quickest = next(name for name in spaces if name in allowed)
    largest = next(name for name in by_size if name in allowed)

    def usual(encoder: str) -> Candidate:
        labels = f" after weak labels for {len(inputs.weak):,} texts" if centre(spaces[encoder]).weak_epochs else ""
        return Candidate(name=f"{Path(encoder).name}{labels}", config=centre(spaces[encoder]))

    def is_larger(encoder: str) -> bool:
        return inputs.encoders[encoder].body_parameters > inputs.encoders[quickest].body_parameters

    encoders = list(dict.fromkeys([quickest, *(name for name in by_size if name in allowed)]))
    kinds = [usual(quickest)]
    if inputs.weak:  # they stay only if they win
        kinds.append(_usual(inputs, quickest, 0))
    if given:
        kinds += [_after_given(inputs, encoder, given) for encoder in encoders]
    kinds += map(usual, encoders[1:])
    if inputs.weak:
        kinds += [_usual(inputs, encoder, 0) for encoder in encoders[1:]]
    kinds = [replace(kind, is_larger=is_larger(kind.config.model)) for kind in _distinct(kinds, inputs, given)]
    if by_size[0] not in allowed:
        kinds += _teacher_and_taught(inputs, usual(by_size[0]), largest, len(kinds))
    is_open = "adversarial" not in inputs.given  # a setting that the user has given stays as it is
    adversarial = [_with_adversarial_training(kind) for kind in kinds if kind.is_allowed and is_open]
    return _distinct([*kinds, *others, *adversarial], inputs, given)


def _with_adversarial_training(candidate: Candidate) -> Candidate:
    name = f"{candidate.name}, with adversarial training"
    return replace(candidate, name=name, config=candidate.config.replace(adversarial=1.0), is_favoured=True)


def _after_given(inputs: Inputs, encoder_name: str, given: GivenWeakLabels) -> Candidate:
    count = len(given.documents)
    return replace(_usual(inputs, encoder_name, count), weak_file=given.file, weak_texts=count)


def _teacher_and_taught(inputs: Inputs, teacher: Candidate, encoder_name: str, index: int) -> list[Candidate]:
    """Both, or neither if there is nothing to label. The teacher will stand at this index in the plan."""
    text_count = 0 if inputs.task.role == CLASSIFIES_GIVEN_ASPECTS else len(inputs.data.unlabelled)
    if not text_count:
        return []
    taught = _usual(inputs, encoder_name, text_count)
    name = f"{taught.name} by {Path(teacher.config.model).name}"
    return [replace(teacher, is_allowed=False), replace(taught, name=name, weak_texts=text_count, teacher=index)]


def _distinct(candidates: Sequence[Candidate], inputs: Inputs, given: GivenWeakLabels | None) -> list[Candidate]:
    """The first of those that train the same model, each with its teacher's bias."""
    firsts: dict[tuple[object, ...], Candidate] = {}
    for candidate in candidates:
        firsts.setdefault((candidate.config, candidate.kind), candidate)
    teachers = {index: list(firsts.values()).index(one) for index, one in enumerate(candidates) if not one.is_allowed}
    renumbered = (
        one if one.teacher is None else replace(one, teacher=teachers[one.teacher]) for one in firsts.values()
    )
    return [with_teacher_bias(candidate, inputs, given.documents if given else ()) for candidate in renumbered]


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
