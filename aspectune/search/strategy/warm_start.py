"""What a sweep takes over from an earlier one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aspectune.errors import InputError
from aspectune.planning.inputs import Inputs
from aspectune.planning.splits import FileRecord
from aspectune.search.state import suite
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.search.state.manifest import EarlierSweep
from aspectune.search.state.migrate import splits_of
from aspectune.search.state.ranking import ranking_of
from aspectune.search.state.trial import Trial, ranked
from aspectune.spaces.spec import SweepSpec


def read_earlier(spec: SweepSpec, inputs: Inputs) -> EarlierSweep | None:
    """Read the sweep named by `search.warm_start`, so that the new one never needs that folder again."""
    if not spec.search.warm_start:
        return None
    path = Path(spec.search.warm_start)
    folder = SweepFolder(path / spec.task if path / spec.task in suite.members(path) else path)
    trials = _scored_trials(folder)
    if not ranked(trials):
        raise InputError(f"search.warm_start: {path} has no complete trial. Resume it first, or remove the key.")

    of_same_encoders = [trial for trial in trials if trial.config.model in spec.encoder_names]
    has_same_basis = _basis(folder.spec, folder.manifest.data) == _basis(spec, inputs.files)
    do_compare = bool(ranked(of_same_encoders)) and has_same_basis and _has_same_split(folder, spec, inputs)
    briefs = [
        replace(trial, number=-1 - trial.number, epochs=[], dev={trial.objective: trial.score})
        for trial in (of_same_encoders if do_compare else trials)
    ]
    return EarlierSweep(briefs, do_compare)


def _has_same_split(folder: SweepFolder, spec: SweepSpec, inputs: Inputs) -> bool:
    """Another release may have read or split the same files otherwise."""
    earlier = splits_of(folder, spec.replace(data=spec.data.replace(test={}))).data
    return (earlier.train, earlier.dev) == (inputs.data.train, inputs.data.dev)


def _scored_trials(folder: SweepFolder) -> list[Trial]:
    """The search's trials that have a score of their own making, best first."""
    with open_study(folder) as study:
        everything = study.trials()
    ranks = {entry.trial.number: rank for rank, entry in enumerate(ranking_of(everything))}
    searched = [trial for trial in everything if trial.ended and trial.kind == "search"]
    scored = [trial for trial in searched if trial.score is not None and not trial.cut_short]
    return sorted(scored, key=lambda trial: (ranks.get(trial.number, len(ranks)), -(trial.score or 0)))


def _basis(spec: SweepSpec, files: Sequence[FileRecord]) -> tuple[object, ...]:
    """All that two sweeps must share for their scores to compare."""
    data = spec.data
    hashes = [file.sha256 for file in files[: len(data.train) + len(data.dev)]]
    hashes += [file.sha256 for file in files[len(data.gold_files) :]]  # of the weak labels
    return (
        spec.task,
        spec.search.objective,
        data.read_options,
        data.preparation,
        data.phrases,
        data.categories,
        data.unseen_aspects,
        len(data.train),
        hashes,
    )
