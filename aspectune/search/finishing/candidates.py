"""Which candidates for the final model are worth trying after a search, most promising first."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from aspectune.models.config import Config
from aspectune.planning.cost import CostModel
from aspectune.planning.inputs import Inputs
from aspectune.search.state.final import Candidate
from aspectune.search.state.ranking import ranking_of
from aspectune.search.state.trial import Trial, ranked
from aspectune.search.strategy.noise import score_noise
from aspectune.tasks.teaching import can_be_taught

_FEWEST_STUDENT_EPOCHS = 3


def promising_candidates(
    inputs: Inputs,
    trials: Sequence[Trial],
    costs: CostModel,
    *,
    allowed: Collection[str],
    default: Config,
    given: Collection[str],
) -> list[list[Candidate]]:
    """Groups of candidates, each of use only as a whole. The first is the one to take if there is time for no other.

    Args:
        allowed: The encoders that keep to the limits.
        given: The settings that the user has set.
    """
    within_limits = _contenders([trial for trial in trials if trial.config.model in allowed], costs, inputs)
    first, overall = within_limits[0], _contenders(trials, costs, inputs)[0]
    groups = [[as_searched(first)]]
    has_texts = bool(inputs.data.unlabelled)
    learns_probabilities = bool(inputs.task.examples.auxiliary_heads(inputs.schema))  # so labelled texts teach too
    if can_be_taught(inputs.task) and overall.config.model not in allowed and (has_texts or learns_probabilities):
        groups.append([replace(as_searched(overall), is_allowed=False), _student(inputs, first, overall, index=1)])
    if first.config != default:
        groups.append([Candidate(name="the default config", config=default, is_allowed=default.model in allowed)])
    if not first.config.adversarial and "adversarial" not in given:
        adversarial = first.config.replace(adversarial=1.0)
        groups.append([Candidate(name=f"trial {first.number} with adversarial training", config=adversarial)])
    if can_be_taught(inputs.task) and has_texts:
        groups.append([_student(inputs, first, first, index=0)])
    rivals = sorted(within_limits[1:], key=lambda trial: -(trial.score or 0))
    groups += [[as_searched(rival)] for rival in rivals[:1] if rival.config != default]
    return groups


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
    return Candidate(name=f"the config of trial {trial.number} ({Path(trial.config.model).name})", config=trial.config)


def _student(inputs: Inputs, trial: Trial, teacher: Trial, index: int) -> Candidate:
    """It has more texts than its trial had, so it takes fewer epochs; and with them it needs no adversary."""
    labelled, unlabelled = len(inputs.data.labelled), len(inputs.data.unlabelled)
    config = trial.config
    if unlabelled:
        epochs = max(_FEWEST_STUDENT_EPOCHS, round(2 * config.epochs * labelled / (labelled + unlabelled)))
        config = config.replace(epochs=min(epochs, config.epochs), adversarial=0.0)
    texts = f"with {unlabelled:,} unlabelled texts" if unlabelled else "on the labelled texts"
    name = f"{Path(config.model).name} as a student of {Path(teacher.config.model).name}, {texts}"
    return Candidate(name=name, config=config, teacher=index)
