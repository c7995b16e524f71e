"""Which MLflow runs are a folder's own, after it has been moved or copied, or its store has gone."""

import os
import uuid
from dataclasses import replace
from pathlib import Path

from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.layout import is_sweep
from aspectune.search.state.run_ids import RunIds
from aspectune.search.tracking.uri import chosen_uri, lacks_run


def has_lost_its_runs(folder: SweepFolder) -> bool:
    """Whether the store no longer has the sweep's run, as on another computer or after the user has deleted it."""
    run_id = RunIds.read(folder).run_id
    return run_id is not None and lacks_run(folder.manifest.tracking_uri, run_id)


def claim_runs(folder: SweepFolder) -> None:
    """Prepare to write to MLflow: a copy becomes a sweep of its own, and a store that was left behind is replaced."""
    manifest, last_path = folder.manifest, Path(folder.manifest.location)
    has_moved = last_path != folder.path
    needs_other_store = has_lost_its_runs(folder) or (has_moved and bool(os.environ.get("MLFLOW_TRACKING_URI")))
    if needs_other_store:
        manifest = replace(manifest, tracking_uri=chosen_uri())
    if has_moved:
        manifest = replace(manifest, location=str(folder.path))
    if has_moved and _is_copy_of(folder, last_path):
        manifest = replace(manifest, id=uuid.uuid4().hex, name=folder.path.name)
    if needs_other_store or has_moved:
        folder.run_ids_file.unlink(missing_ok=True)
    folder.save_manifest(manifest)


def _is_copy_of(folder: SweepFolder, other: Path) -> bool:
    return is_sweep(other) and not other.samefile(folder.path) and SweepFolder(other).manifest.id == folder.manifest.id
