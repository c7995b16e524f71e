"""Putting the winner in MLflow's model registry."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from aspectune.errors import InputError, SweepError, cause
from aspectune.result import Result
from aspectune.search.results.export import export_winner
from aspectune.search.results.summary import winning_model
from aspectune.search.state.folder import SweepFolder
from aspectune.search.tracking.sync import repair_mlflow


@dataclass(frozen=True, eq=False, kw_only=True)
class Registered(Result):
    name: str
    version: int
    alias: str
    uri: str
    tracking_uri: str


def register_winner(folder: SweepFolder, name: str, alias: str) -> Registered:
    """Register a copy of the winner, which no later winner replaces. The same winner keeps its version."""
    with TemporaryDirectory() as scratch:
        exported = export_winner(folder, Path(scratch, "model"))
        artifact_path = f"registered/{winning_model(folder).name}"
        repair_mlflow(folder)
        try:
            version = _register(folder, exported.model, artifact_path, name=name, alias=alias)
        except Exception as error:  # MLflow, SQLAlchemy and the database's driver each have their own types
            if getattr(error, "error_code", None) == "INVALID_PARAMETER_VALUE":
                raise InputError(f"MLflow refuses the name or the alias: {cause(error)} Choose another.") from None
            raise SweepError(f"MLflow at {folder.manifest.tracking_uri} failed ({cause(error)[:200]}).") from None
    uri = f"models:/{name}@{alias}"
    return Registered(name=name, version=version, alias=alias, uri=uri, tracking_uri=folder.manifest.tracking_uri)


def _register(folder: SweepFolder, model: Path, artifact_path: str, *, name: str, alias: str) -> int:
    from aspectune.search.tracking.client import MlflowException  # slow to import
    from aspectune.search.tracking.runs import MlflowRuns

    runs = MlflowRuns(folder)
    client = runs.client
    source = f"{client.get_run(runs.run_id).info.artifact_uri}/{artifact_path}"
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    of_this_sweep = client.search_model_versions(f"run_id = '{runs.run_id}'")
    version = next((version for version in of_this_sweep if (version.name, version.source) == (name, source)), None)
    if version is None:
        runs.upload_model(model, artifact_path)
        version = client.create_model_version(name, source, runs.run_id)
    client.set_registered_model_alias(name, alias, version.version)
    return int(version.version)
