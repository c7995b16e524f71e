"""Putting a model in MLflow's model registry."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from aspectune.errors import InputError, SweepError, brief, cause
from aspectune.files import sha256
from aspectune.inference.chain import stages_in
from aspectune.result import Result
from aspectune.search.results.export import Exported
from aspectune.search.results.export.model_card import CARD_FILE, summary_of_card
from aspectune.search.results.export.sources import Source
from aspectune.search.tracking.sync import repair_mlflow
from aspectune.search.tracking.uri import chosen_uri
from aspectune.spaces.spec import ModelFormat, SweepSpec

if TYPE_CHECKING:
    from aspectune.search.tracking.client import MlflowClient

_CONTENT_TAG = "aspectune.content"
_ALIAS = re.compile(r"(?!latest$|v\d+$)[\w-]{1,255}", re.IGNORECASE)
_LONGEST_DESCRIPTION = 5000  # that MLflow stores


@dataclass(frozen=True, eq=False, kw_only=True)
class Registered(Result):
    name: str
    version: int
    alias: str
    uri: str
    tracking_uri: str
    format: ModelFormat


def require_usable_alias(alias: str) -> None:
    """MLflow would refuse it too, but only after the version is made."""
    if not _ALIAS.fullmatch(alias):
        raise InputError(
            f"the alias {brief(alias)} is not one that MLflow takes. Write letters, digits, _ and - alone, "
            "and neither 'latest' nor a version such as v2."
        )


def register_export(exported: Exported, sources: Sequence[Source], name: str, alias: str) -> Registered:
    """Register a copy of an export of these sources. The same model in the same form keeps its version."""
    from aspectune.search.tracking.client import our_settings  # slow to import

    sweep = sources[0].sweep
    if sweep:
        repair_mlflow(sweep)
    store = sweep.manifest.tracking_uri if sweep else chosen_uri()
    try:
        with our_settings():
            version = _register(exported, sources, store, name=name, alias=alias)
    except Exception as error:  # MLflow, SQLAlchemy and the database's driver each have their own types
        if getattr(error, "error_code", None) == "INVALID_PARAMETER_VALUE":
            raise InputError(f"MLflow refuses the name: {cause(error)} Choose another.") from None
        raise SweepError(f"MLflow at {store} failed ({cause(error)[:200]}).") from None
    uri = f"models:/{name}@{alias}"
    return Registered(name=name, version=version, alias=alias, uri=uri, tracking_uri=store, format=exported.format)


def _register(exported: Exported, sources: Sequence[Source], store: str, *, name: str, alias: str) -> int:
    from aspectune.search.tracking.client import MlflowException, connect  # slow to import
    from aspectune.search.tracking.pyfunc import upload_model

    sweep, content = sources[0].sweep, _content_hash(exported)
    client, experiment_id = connect(store, (sweep.spec if sweep else SweepSpec()).experiment)
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    alike = client.search_model_versions(f"tags.`{_CONTENT_TAG}` = '{content}'")
    version = next((version for version in alike if version.name == name), None)
    if version is None:
        run_id = _run_that_trained(sources) or _new_run(client, experiment_id, f"registered as {name}")
        artifact_path = f"registered/{exported.format}-{content[:8]}"
        upload_model(client, run_id, exported.model, artifact_path)
        cards = ((stage / CARD_FILE).read_text(encoding="utf-8") for stage in stages_in(exported.model))
        version = client.create_model_version(
            name,
            f"{client.get_run(run_id).info.artifact_uri}/{artifact_path}",
            run_id,
            tags={_CONTENT_TAG: content, "aspectune.format": exported.format},
            description="\n\n".join(map(summary_of_card, cards))[:_LONGEST_DESCRIPTION],
        )
    client.set_registered_model_alias(name, alias, version.version)
    return int(version.version)


def _content_hash(exported: Exported) -> str:
    """Of all that decides the model's answers. The card is left out, as it holds timings."""
    files = (file for stage in stages_in(exported.model) for file in sorted(stage.iterdir()))
    hashes = (sha256(file) for file in files if file.name != CARD_FILE and file.suffix != ".whl")
    return hashlib.sha256("".join(hashes).encode()).hexdigest()[:32]


def _run_that_trained(sources: Sequence[Source]) -> str | None:
    from aspectune.search.tracking.runs import MlflowRuns  # slow to import

    source, *others = sources
    if others or source.sweep is None or source.trained_by is None:
        return None
    return MlflowRuns(source.sweep).trial_run_ids.get(source.trained_by)


def _new_run(client: "MlflowClient", experiment_id: str, name: str) -> str:
    """A run to hold the files of a chain, or of a model that no sweep has made."""
    run_id: str = client.create_run(experiment_id, run_name=name).info.run_id
    client.set_terminated(run_id)
    return run_id
