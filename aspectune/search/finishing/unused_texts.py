"""Saying what became of the weak labels and the unlabelled texts, where that is not what a user expects."""

from collections.abc import Sequence

from aspectune.search.state.final import Candidate
from aspectune.search.state.trial import Trial, ranked

USE_LABEL = "To have a language model label them for --weak, run `aspectune label`."


def on_unlabelled(text_count: int, kept: Candidate, compared: Sequence[Candidate]) -> list[str]:
    if not text_count or kept.teacher is not None:
        return []
    reason = "that takes an encoder beyond --max-size or --max-latency that scores better, and the time to run it"
    if any(candidate.teacher is not None for candidate in compared):
        reason = "the larger encoder's labels for them did not win on held-out texts"
    return [f"The {text_count:,} unlabelled texts were not used: {reason}. {USE_LABEL}"]


def on_weak_labels(
    kept: Candidate, compared: Sequence[Candidate], trials: Sequence[Trial], *, own: bool, file: str | None
) -> list[str]:
    """`own` says whether the sweep began with weak labels, and `file` holds those that `finish` was given."""
    rivals = [
        (candidate.config.weak_epochs, candidate.weak_file) for candidate in compared if candidate.teacher is None
    ]
    rivals += [(trial.config.weak_epochs, None) for trial in ranked(trials)]
    is_used = bool(kept.config.weak_epochs) and kept.teacher is None and kept.weak_file == file
    if is_used and all(epochs for epochs, _ in rivals):
        return ["No run without the weak labels has ended, so it is not known whether they help. Give it more time."]
    if is_used or not (own or file):
        return []
    if any(epochs and its_file == file for epochs, its_file in rivals):
        return ["The weak labels were not used: they did not win on held-out texts."]
    return ["The weak labels were not used: no run with them has ended. Give it more time."]


def on_first_stages(trials: Sequence[Trial]) -> list[str]:
    return [
        f"Time ran out while trial {trial.number} learnt the weak labels, so they could give more. "
        "A new sweep with more time learns them whole."
        for trial in trials
        if trial.kind == "first stage" and trial.state == "complete" and trial.cut_short
    ]
