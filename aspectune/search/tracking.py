"""Writing a sweep's runs to MLflow. Every write can be repeated, so the record can always be repaired."""

import logging
import os
import platform
import shutil
import time
import uuid
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from aspectune.files import home
from aspectune.models.integrity import require_whole
from aspectune.search import store
from aspectune.search.folder import SweepFolder
from aspectune.search.launch import environment
from aspectune.search.trial import Trial
from aspectune.tasks.metrics import Metrics
from aspectune.units import MIB

# MLflow reads these when it is imported.
os.environ.update(store.OFFLINE)
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.models import Model

logging.getLogger("mlflow").setLevel(logging.ERROR)

# It reads these at each request. With its defaults, an outage blocks a call for minutes.
_RETRIES, _TIMEOUT = "MLFLOW_HTTP_REQUEST_MAX_RETRIES", "MLFLOW_HTTP_REQUEST_TIMEOUT"
_SET_BY_USER = {name for name in (_RETRIES, _TIMEOUT) if name in os.environ}
os.environ.setdefault(_RETRIES, "0")
os.environ.setdefault(_TIMEOUT, "20")

_SWEEP, _TRIAL, _STATE = "aspectune.sweep", "aspectune.trial", "aspectune.state"
_STATUS = {"complete": "FINISHED", "failed": "FAILED", "pruned": "KILLED", "waiting": "KILLED", "running": "RUNNING"}
_UPLOAD_RETRIES = 3
_LEAST_UPLOAD_SECONDS = 120
_SLOWEST_BYTES_PER_SECOND = 100_000


def _uploading(files: Iterable[Path]) -> AbstractContextManager[None]:
    """Give these files the time that a slow link needs. A proxy may take them all in before the server answers."""
    seconds = _LEAST_UPLOAD_SECONDS + sum(file.stat().st_size for file in files) // _SLOWEST_BYTES_PER_SECOND
    settings = {_RETRIES: str(_UPLOAD_RETRIES), _TIMEOUT: str(seconds)}
    return environment({name: value for name, value in settings.items() if name not in _SET_BY_USER})


def connect(uri: str, experiment: str) -> tuple[MlflowClient, str]:
    """A client and the experiment's id. Store and experiment are made if they are missing."""
    path = store.sqlite_path(uri)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock") if path else nullcontext():  # two at once would both create the tables
        if path and not path.exists():  # made aside, because a store whose making was killed never opens
            partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
            MlflowClient(store.sqlite_uri(partial)).search_experiments()
            shutil.copyfile(partial, whole := partial.with_suffix(".whole"))  # Windows cannot rename an open file
            whole.replace(path)
            with suppress(OSError):
                partial.unlink()
        client = MlflowClient(store.with_password(uri))
        name, attempt = experiment, 1
        while (found := client.get_experiment_by_name(name)) and found.lifecycle_stage != "active":
            attempt += 1
            name = f"{experiment}-{attempt}"  # a deleted experiment keeps its name
        if found:
            return client, found.experiment_id
        location = None if store.is_server(uri) else ((path.parent if path else home()) / "artifacts").as_uri()
        tags = {"mlflow.experimentKind": "custom_model_development"}
        return client, client.create_experiment(name, location, tags)


class Record:
    """One parent run and a child run per trial, found again by their tags."""

    def __init__(self, folder: SweepFolder) -> None:
        self._folder = folder
        self._client, self._experiment_id = connect(folder.manifest.tracking_uri, folder.spec.experiment)
        self.run_ids: dict[int, str] = {}
        self._states: dict[int, str] = {}
        self._curves: dict[int, list[float]] = {}
        parent = None
        for run in self._existing_runs():
            if _TRIAL in run.data.tags:
                number = int(run.data.tags[_TRIAL])
                self.run_ids[number] = run.info.run_id
                if run.info.status == _STATUS.get(state := run.data.tags.get(_STATE, "")):
                    self._states[number] = state
            else:
                parent = run.info.run_id
        self.run_id: str = parent or self._create_run(folder.manifest.name, folder.manifest.created, {})
        self._describe_sweep()

    def _existing_runs(self) -> list[Run]:
        runs: list[Run] = []
        token, query = None, f"tags.`{_SWEEP}` = '{self._folder.manifest.id}'"
        while True:
            page = self._client.search_runs([self._experiment_id], query, page_token=token)
            runs += page
            if not (token := page.token):
                return runs

    def _create_run(self, name: str, started: float, tags: dict[str, str]) -> str:
        tags = {_SWEEP: self._folder.manifest.id, "aspectune.task": self._folder.spec.task, **tags}
        return str(self._client.create_run(self._experiment_id, _ms(started), tags, name).info.run_id)

    def _describe_sweep(self) -> None:
        folder, manifest = self._folder, self._folder.manifest
        params = {"task": folder.spec.task, "seed": folder.spec.seed}
        params |= {f"version.{name}": version for name, version in manifest.versions.items()}
        for number, file in enumerate(manifest.data):
            params |= {f"data.{number}.path": file["path"], f"data.{number}.sha256": file["sha256"]}
        self._log(self.run_id, params=params, tags={"aspectune.folder": folder.path})

    def write_trial(self, trial: Trial) -> None:
        if trial.ended and self._states.get(trial.number) == trial.state:
            return
        run_id, logged = self._run_of(trial)
        metrics = [
            Metric(name, value, _ms(epoch["finished"]), epoch["number"])
            for epoch in trial.epochs[len(logged) :]
            for name, value in {**_scalars("dev_", epoch["dev"]), "train_loss": epoch["loss"]}.items()
        ]
        if trial.finished:
            totals = {"seconds": trial.seconds, "peak_memory_mib": trial.peak_memory / MIB}
            if trial.dev and trial.score is not None:
                totals |= {"score": trial.score, "best_epoch": trial.best_epoch or 0, **_by_label(trial.dev)}
            metrics += [Metric(name, value, _ms(trial.finished), 0) for name, value in totals.items()]
        tags = {
            _STATE: trial.state,
            "aspectune.host": trial.host,
            **({"aspectune.error": trial.error[:4000]} if trial.error else {}),
        }
        is_new = self._states.get(trial.number) != trial.state
        self._log(run_id, metrics, {**trial.params, "seed": trial.seed} if is_new else {}, tags if is_new else {})
        logged += [epoch["loss"] for epoch in trial.epochs[len(logged) :]]
        if is_new:
            if trial.state == "pruned":  # MLflow has no such status
                self._client.update_run(run_id, name=f"{self._name(trial)}-pruned")
            self._set_status(run_id, _STATUS[trial.state], trial.finished)
            self._states[trial.number] = trial.state
        if trial.ended:
            del self._curves[trial.number]

    def _name(self, trial: Trial) -> str:
        if trial.confirms is not None:
            return f"{self._folder.manifest.name}-{trial.confirms}-seed-{trial.seed}"
        return f"{self._folder.manifest.name}-{trial.number}" + ("-baseline" if trial.baseline else "")

    def _run_of(self, trial: Trial) -> tuple[str, list[float]]:
        """The trial's run and the losses that it holds. A run that a restarted trial contradicts is replaced."""
        number = trial.number
        if number in self.run_ids:
            if number not in self._curves:
                history = self._client.get_metric_history(self.run_ids[number], "train_loss")
                self._curves[number] = [metric.value for metric in sorted(history, key=lambda m: m.step)]
            logged, losses = self._curves[number], [epoch["loss"] for epoch in trial.epochs]
            compared = len(logged) if trial.ended else min(len(logged), len(losses))
            if logged[:compared] == losses[:compared]:
                return self.run_ids[number], logged
            self._client.delete_run(self.run_ids.pop(number))
        tags = {_TRIAL: str(number), "mlflow.parentRunId": self.run_id}
        self.run_ids[number] = self._create_run(self._name(trial), trial.started, tags)
        self._states.pop(number, None)
        self._curves[number] = []
        return self.run_ids[number], self._curves[number]

    def write_sweep(self, status: str, best: dict[str, Any] | None) -> None:
        """Give the parent its status and the winner's scores."""
        if best:
            scores = {"score": best["dev"][best["objective"]], **_test_scores("test", best["test"])}
            if baseline := best["baseline"]:
                scores |= {
                    "baseline_score": baseline["dev"][best["objective"]],
                    **_test_scores("baseline_test", baseline["test"]),
                }
            held = self._client.get_run(self.run_id).data
            now = _ms(time.time())
            changed = [Metric(name, v, now, 0) for name, v in scores.items() if held.metrics.get(name) != v]
            self._log(self.run_id, changed)
        self._set_status(self.run_id, status, None)

    def upload(self, best: dict[str, Any] | None) -> None:
        """The files go last, because a store that takes no files should still get every run."""
        for path in (self._folder.sweep_file, self._folder.manifest_file):
            self.attach(path)
        if not best or not best["model"]:
            return
        model = Path(best["model"]).name
        if self._client.get_run(self.run_id).data.tags.get("best.model_folder") != model:
            require_whole(Path(best["model"]))
            self._upload_model(Path(best["model"]), "model")
            self._client.log_text(self.run_id, Path(best["config"]).read_text("utf-8"), "best.yaml")
            # Tags, because params cannot change and a longer search may find another winner.
            facts = {**best["params"], **{key: best[key] for key in ("trial", "epoch", "seed")}, "model_folder": model}
            self._log(self.run_id, tags={f"best.{name}": value for name, value in facts.items()})

    def _upload_model(self, folder: Path, place: str) -> None:
        """With the file that makes it a pyfunc model. That names our loader, so the model holds no code."""
        with _uploading(folder.iterdir()):
            self._client.log_artifacts(self.run_id, str(folder), place)
        model = Model(artifact_path=place, run_id=self.run_id)
        model.add_flavor("python_function", loader_module="aspectune.serving", python_version=platform.python_version())
        self._client.log_text(self.run_id, model.to_yaml(), f"{place}/MLmodel")

    def attach(self, file: Path) -> None:
        with _uploading([file]):
            self._client.log_artifact(self.run_id, str(file))

    def register(self, folder: Path, key: str, name: str, alias: str) -> int:
        """The version of `name` that holds the model `key`. It gets a copy that no later winner replaces."""
        client, place = self._client, f"registered/{key}"
        source = f"{client.get_run(self.run_id).info.artifact_uri}/{place}"
        try:
            client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
        versions = client.search_model_versions(f"run_id = '{self.run_id}'")
        version = next((found for found in versions if (found.name, found.source) == (name, source)), None)
        if version is None:
            self._upload_model(folder, place)
            version = client.create_model_version(name, source, self.run_id)
        client.set_registered_model_alias(name, alias, version.version)
        return int(version.version)

    def _set_status(self, run_id: str, status: str, finished: float | None) -> None:
        if status == "RUNNING":
            self._client.update_run(run_id, status)
        else:
            self._client.set_terminated(run_id, status, _ms(finished or time.time()))

    def _log(
        self,
        run_id: str,
        metrics: list[Metric] | None = None,
        params: Mapping[str, object] | None = None,
        tags: Mapping[str, object] | None = None,
    ) -> None:
        self._client.log_batch(
            run_id,
            metrics or [],
            [Param(name, str(value)) for name, value in (params or {}).items()],
            [RunTag(name, str(value)) for name, value in (tags or {}).items()],
            synchronous=True,
        )


def _ms(seconds: float) -> int:
    return int(seconds * 1000)


def _scalars(prefix: str, metrics: Metrics) -> dict[str, float]:
    return {prefix + name: value for name, value in metrics.items() if name != "per_label"}


def _by_label(metrics: Metrics) -> dict[str, float]:
    return {f"label_f1/{store.metric_part(label)}": row["f1"] for label, row in metrics["per_label"].items()}


def _test_scores(prefix: str, tests: dict[str, Metrics]) -> dict[str, float]:
    scores: dict[str, float] = {}
    for name, metrics in tests.items():
        scores |= _scalars(f"{prefix}/{store.metric_part(name)}/", metrics)
    return scores
