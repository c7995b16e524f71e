"""Putting a model in MLflow's model registry."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from aspectune.errors import InputError, SweepError, brief, cause
from aspectune.files import sha256
from aspectune.inference.chain import stages_in
from aspectune.result import Result
from aspectune.scoring.gain import Gain
from aspectune.search.results.export import Exported
from aspectune.search.results.export.model_card import CARD_FILE, summary_of_card
from aspectune.search.results.export.sources import Source
from aspectune.search.results.summary import require_best
from aspectune.search.tracking import descriptions, scores
from aspectune.search.tracking.descriptions import Version
from aspectune.search.tracking.sync import repair_mlflow
from aspectune.search.tracking.uri import chosen_uri
from aspectune.spaces.spec import ModelFormat, SweepSpec

_CONTENT_TAG = "aspectune.content"
_ALIAS = re.compile(r"(?!latest$|v\d+$)[\w-]{1,255}", re.IGNORECASE)
_LONGEST_DESCRIPTION = 5000  # that MLflow stores


@dataclass(frozen=True, eq=False, kw_only=True)
class Registered(Result):
    name: str
    version: int
    alias: str
    uri: str  # by the alias, if that is on this version
    tracking_uri: str
    format: ModelFormat
    previous_version: int | None  # that had the alias
    alias_moved: bool
    comparison: Gain | None  # in F1 over that version, with `if_better`


def require_usable_alias(alias: str) -> None:
    """MLflow would refuse it too, but only after the version is made."""
    if not _ALIAS.fullmatch(alias):
        raise InputError(
            f"the alias {brief(alias)} is not one that MLflow takes. Write letters, digits, _ and - alone, "
            "and neither 'latest' nor a version such as v2."
        )


@contextmanager
def registry_for(sources: Sequence[Source], name: str) -> Iterator["RegisteredModel"]:
    """The model of this name, in the store of these sources. It is made with its first version."""
    from aspectune.search.tracking.client import our_settings  # slow to import

    if sources[0].sweep:
        repair_mlflow(sources[0].sweep)
    with our_settings():
        yield RegisteredModel(sources, name)


class RegisteredModel:
    def __init__(self, sources: Sequence[Source], name: str) -> None:
        from aspectune.search.tracking.client import connect  # slow to import

        self._sources, self._name, self._sweep = sources, name, sources[0].sweep
        self._store = self._sweep.manifest.tracking_uri if self._sweep else chosen_uri()
        experiment = (self._sweep.spec if self._sweep else SweepSpec()).experiment
        with self._reporting_failure():
            self._client, self._experiment_id = connect(self._store, experiment)

    def version_with(self, alias: str) -> int | None:
        with self._reporting_failure(), _unless_error("RESOURCE_DOES_NOT_EXIST"):
            version = self._client.get_registered_model(self._name).aliases.get(alias)
            return None if version is None else int(version)
        return None

    def download(self, version: int, folder: Path) -> Path:
        from mlflow.artifacts import download_artifacts

        with self._reporting_failure():
            source = self._client.get_model_version(self._name, str(version)).source
            return Path(download_artifacts(source, dst_path=str(folder), tracking_uri=self._client.tracking_uri))

    def register(self, exported: Exported, alias: str, comparison: Gain | None) -> Registered:
        """Add a copy of an export of the sources. After a comparison, it gets the alias only for a real gain."""
        previous = self.version_with(alias)
        with self._reporting_failure():
            version = self._version_of(exported)
            moves_alias = version != previous and (comparison is None or comparison.is_real)
            if moves_alias:
                self._client.set_registered_model_alias(self._name, alias, str(version))
            self._link_from_sweep()
        return Registered(
            name=self._name,
            version=version,
            alias=alias,
            uri=f"models:/{self._name}" + (f"@{alias}" if moves_alias or version == previous else f"/{version}"),
            tracking_uri=self._store,
            format=exported.format,
            previous_version=previous,
            alias_moved=moves_alias,
            comparison=comparison,
        )

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # MLflow, SQLAlchemy and the database's driver each have their own types
            if getattr(error, "error_code", None) == "INVALID_PARAMETER_VALUE":
                raise InputError(f"MLflow refuses the name: {cause(error)} Choose another.") from None
            raise SweepError(f"MLflow at {self._store} failed ({cause(error)[:200]}).") from None

    def _version_of(self, exported: Exported) -> int:
        """The same model in the same form keeps its version."""
        from aspectune.search.tracking.pyfunc import example_row, upload_model  # slow to import
        from aspectune.search.tracking.runs import MODEL_TAG, SWEEP_TAG

        client, name, content = self._client, self._name, _content_hash(exported)
        with _unless_error("RESOURCE_ALREADY_EXISTS"):
            client.create_registered_model(name)
        for alike in client.search_model_versions(f"tags.`{_CONTENT_TAG}` = '{content}'"):
            if alike.name == name:
                return int(alike.version)
        cards = ((stage / CARD_FILE).read_text(encoding="utf-8") for stage in stages_in(exported.model))
        summary = "\n\n".join(map(summary_of_card, cards))
        run_id, artifact_path = self._source_run(summary), f"registered/{exported.format}-{content[:8]}"
        upload_model(client, run_id, exported.model, artifact_path)
        tags = {_CONTENT_TAG: content, "aspectune.format": exported.format}
        if self._sweep:
            tags |= {SWEEP_TAG: self._sweep.manifest.id, MODEL_TAG: self._sources[0].model.name}
        source = f"{client.get_run(run_id).info.artifact_uri}/{artifact_path}"
        version = client.create_model_version(name, source, run_id, tags=tags).version
        request = descriptions.of_request(Version(name, int(version)), example_row(exported.model))
        client.update_model_version(name, version, f"{summary[: _LONGEST_DESCRIPTION - len(request) - 2]}\n\n{request}")
        return int(version)

    def _source_run(self, summary: str) -> str:
        """The trial that has trained the model, if one alone has. Else a new run, which no later command changes."""
        from aspectune.search.tracking.runs import MlflowRuns  # slow to import

        source, *others = self._sources
        if others or not (source.sweep and source.best and source.trained_by is not None):
            return self._new_run(summary)
        runs, final = MlflowRuns(source.sweep), source.best.final
        if final is None:
            return runs.trial_run_ids.get(source.trained_by) or self._new_run(summary)
        recorded = {number: runs.trial_run_ids.get(number) for number in final.runs}
        members = {number: runs.link_to(run_id) for number, run_id in recorded.items() if run_id}
        origin = descriptions.of_origin(source.sweep.manifest.name, runs.link_to(runs.run_id), members)
        run_id = self._new_run(f"{origin}\n\n{summary}")
        runs.log(run_id, params=final.params.to_json())
        runs.update(self._client.get_run(run_id), scores.of_model(source.best), {})
        return run_id

    def _new_run(self, description: str) -> str:
        from aspectune.search.tracking.runs import NOTE_TAG  # slow to import

        tags = {NOTE_TAG: description[:_LONGEST_DESCRIPTION]}
        run = self._client.create_run(self._experiment_id, tags=tags, run_name=f"registered as {self._name}")
        self._client.set_terminated(run.info.run_id)
        return str(run.info.run_id)

    def _link_from_sweep(self) -> None:
        from aspectune.search.tracking.runs import MlflowRuns  # slow to import

        if self._sweep:
            MlflowRuns(self._sweep).describe(require_best(self._sweep))


@contextmanager
def _unless_error(code: str) -> Iterator[None]:
    """Pass over MLflow's error of this code."""
    try:
        yield
    except Exception as error:
        if getattr(error, "error_code", None) != code:
            raise


def _content_hash(exported: Exported) -> str:
    """Of all that decides the model's answers. The card is left out, as it holds timings."""
    files = (file for stage in stages_in(exported.model) for file in sorted(stage.iterdir()))
    hashes = (sha256(file) for file in files if file.name != CARD_FILE and file.suffix != ".whl")
    return hashlib.sha256("".join(hashes).encode()).hexdigest()[:32]
