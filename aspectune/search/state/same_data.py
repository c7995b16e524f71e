"""Finding a sweep's data files again, unchanged, wherever they now lie."""

import os
from pathlib import Path

from aspectune.errors import InputError
from aspectune.files import sha256
from aspectune.search.state.folder import SweepFolder
from aspectune.spaces.spec import SweepSpec


def with_data_found(folder: SweepFolder, spec: SweepSpec) -> SweepSpec:
    paths = {}
    for path, recorded in zip(spec.data.files, folder.manifest.data, strict=True):
        paths[path] = path if path.exists() else moved_along(folder, recorded.path)
        if not paths[path].is_file():
            raise InputError(
                f"{path}: this data file of the sweep is gone. Put it back, "
                "or say where it is, as in --set data.train=FILE."
            )
        if sha256(paths[path]) != recorded.sha256:
            raise InputError(
                f"{paths[path]} has changed since the sweep began, so new trials would not compare with the old. "
                "Restore the file, or start a new sweep."
            )
    return spec.replace(data=spec.data.with_files_at(paths))


def moved_along(folder: SweepFolder, path: str) -> Path:
    """Where a file would be that has moved together with the sweep's folder."""
    return (folder.path / os.path.relpath(path, folder.manifest.origin)).resolve()
