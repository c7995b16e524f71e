"""What a sweep takes over from an earlier one."""

from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from aspectune.data.reading import RULES
from aspectune.errors import InputError
from aspectune.search import suite
from aspectune.search.folder import SweepFolder
from aspectune.search.integrity import open_study
from aspectune.search.selection import standings
from aspectune.search.trial import ranked
from aspectune.spaces.inputs import Inputs
from aspectune.spaces.sweep_file import SweepSpec


def read_earlier(spec: SweepSpec, inputs: Inputs) -> dict[str, Any] | None:
    """For the new sweep's manifest, so that it never needs the earlier folder again."""
    if not spec.search.warm_start:
        return None
    path = Path(spec.search.warm_start)
    folder = SweepFolder(path / spec.task if path / spec.task in suite.members(path) else path)
    with closing(open_study(folder)) as study:
        places = {candidate.trial.number: place for place, candidate in enumerate(standings(study.trials()))}
        trials = [
            t for t in study.trials() if t.ended and t.confirms is None and t.score is not None and not t.cut_short
        ]
    trials.sort(key=lambda trial: (places.get(trial.number, len(places)), -(trial.score or 0)))
    if not ranked(trials):
        raise InputError(f"search.warm_start: {path} has no complete trial. Resume it first, or remove the key.")

    def basis(of: SweepSpec, hashes: list[str]) -> tuple[object, ...]:
        seen = hashes[: len(of.train) + len(of.dev)]
        return of.task, of.search.objective, of.reading, of.preparation, of.phrases, len(of.train), seen

    before = basis(folder.spec, [file["sha256"] for file in folder.manifest.data])
    shared = [trial for trial in trials if trial.params["model"] in spec.models]
    do_compare = bool(ranked(shared)) and before == basis(spec, [file.sha256 for file in inputs.splits.files])
    has_grouped_table = any(file.source.layout and any(d.group for d in file.documents) for file in inputs.splits.files)
    if folder.manifest.format < RULES and has_grouped_table and not spec.dev:  # it may have held out other texts
        do_compare = False
    briefs = [
        replace(trial, number=-1 - trial.number, epochs=[], dev={trial.objective: trial.score})
        for trial in (shared if do_compare else trials)
    ]
    return {"trials": list(map(asdict, briefs)), "do_compare": do_compare}
