"""Checking that a sweep can go on: with the same data and encoders, wherever they now lie."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aspectune.errors import InputError
from aspectune.files import sha256
from aspectune.models.encoder import Encoder, resolve
from aspectune.search.folder import SweepFolder
from aspectune.spaces.inputs import Inputs, read_inputs
from aspectune.spaces.sweep_file import Override, SweepSpec

_MAY_CHANGE = ("budget", "resources", "storage", "data.train", "data.dev", "data.test")  # the data's place only


def changed_spec(folder: SweepFolder, overrides: Sequence[Override]) -> SweepSpec:
    for override in overrides:
        if not any(f"{override.key}.".startswith(f"{key}.") for key in (*_MAY_CHANGE, "space.model")):
            raise InputError(
                f"{override.place}: trials would no longer compare. A resume can change "
                f"{', '.join(_MAY_CHANGE)}; for anything else, start a new sweep."
            )
    spec, before = folder.load_spec(overrides), folder.spec
    if _outline(spec) != _outline(before):
        raise InputError("--set: a resume can say where a file or an encoder now lies, but cannot add or remove one.")
    found = {}
    for path, recorded in zip(spec.files, folder.manifest.data, strict=True):
        found[path] = path if path.exists() else _moved_along(folder, recorded["path"])
        if not found[path].is_file():
            raise InputError(
                f"{path}: this data file of the sweep is gone. Put it back, "
                "or say where it is, as in --set data.train=FILE."
            )
        if sha256(found[path]) != recorded["sha256"]:
            raise InputError(
                f"{found[path]} has changed since the sweep began, so new trials would not compare with the old. "
                "Restore the file, or start a new sweep."
            )
    train, dev = (tuple(found[path] for path in paths) for paths in (spec.train, spec.dev))
    return replace(spec, train=train, dev=dev, test={name: found[path] for name, path in spec.test.items()})


def _outline(spec: SweepSpec) -> tuple[object, ...]:
    return len(spec.train), len(spec.dev), list(spec.test), len(spec.models)


def same_inputs(folder: SweepFolder, spec: SweepSpec) -> Inputs:
    """`spec` may name other places for the encoders."""
    places = dict(zip(folder.spec.models, spec.models, strict=True))

    def pinned(name: str) -> Encoder:
        pin, place = folder.manifest.encoders[name], places[name]
        if "revision" in pin:
            if place != name:
                raise InputError(f"--set space.model: the sweep's encoder is {name}. For another, start a new sweep.")
            return resolve(name, revision=pin["revision"])
        encoder = resolve(str(_moved_along(folder, name)) if place == name and not Path(name).exists() else place)
        if encoder.pin() != pin:
            raise InputError(f"{encoder.folder} has changed since the sweep began. Restore it, or start a new sweep.")
        return replace(encoder, name=name)

    reading = replace(spec.reading, rules=folder.manifest.format)  # so that the dev set stays the same
    return read_inputs(replace(spec, space=folder.spec.space, reading=reading), pinned)


def _moved_along(folder: SweepFolder, path: str) -> Path:
    """Where a file would be that has moved together with the sweep's folder."""
    return (folder.path / os.path.relpath(path, folder.manifest.origin)).resolve()
