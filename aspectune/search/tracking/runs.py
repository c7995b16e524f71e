"""A sweep's runs in MLflow: one parent, and a child for each trial. They are found again by their tags."""

import hashlib
import platform
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from aspectune.inference.integrity import require_whole
from aspectune.search.results.model_card import verdict_in_markdown
from aspectune.search.results.summary import Best, FinalModel
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.notes import RunStatus
from aspectune.search.state.trial import Trial
from aspectune.search.tracking.client import Metric, Model, Param, Run, RunTag, connect, uploading
from aspectune.tasks.metrics import PER_LABEL, Metrics, overall_scores
from aspectune.units import MIB

_SWEEP_TAG, _TRIAL_TAG, _STATE_TAG = "aspectune.sweep", "aspectune.trial", "aspectune.state"
_STATUS_OF_STATE: dict[str, RunStatus] = {
    "complete": "FINISHED",
    "failed": "FAILED",
    "pruned": "KILLED",
    "waiting": "KILLED",
    "running": "RUNNING",
}
_LONGEST_ERROR = 4000


class MlflowRuns:
    def __init__(self, folder: SweepFolder) -> None:
        self._folder = folder
        self.client, self._experiment_id = connect(folder.manifest.tracking_uri, folder.spec.experiment)
        self.trial_run_ids: dict[int, str] = {}
        self._logged_states: dict[int, str] = {}
        self._logged_losses: dict[int, list[float]] = {}  # of the trials that have not ended
        parent = None
        for run in self._existing_runs():
            if _TRIAL_TAG not in run.data.tags:
                parent = run.info.run_id
                continue
            number, state = int(run.data.tags[_TRIAL_TAG]), run.data.tags.get(_STATE_TAG, "")
            self.trial_run_ids[number] = run.info.run_id
            if run.info.status == _STATUS_OF_STATE.get(state):
                self._logged_states[number] = state
        self.run_id: str = parent or self._create_run(folder.manifest.name, folder.manifest.created, {})
        self._describe_sweep()

    def write_trial(self, trial: Trial) -> None:
        """Log whatever the trial's run lacks."""
        has_new_state = self._logged_states.get(trial.number) != trial.state
        if trial.ended and not has_new_state:
            return
        if not self._has_agreeing_run(trial):
            self._start_run(trial)
            has_new_state = True
        run_id = self.trial_run_ids[trial.number]
        logged_losses = self._logged_losses[trial.number]
        metrics = _metrics_of(trial, from_epoch=len(logged_losses))
        if has_new_state:
            tags = {_STATE_TAG: trial.state, "aspectune.host": trial.host}
            if finishing := trial.run.finishing:
                tags["aspectune.fold"] = "none" if finishing.fold is None else str(finishing.fold + 1)
                tags["aspectune.teachers"] = " ".join(map(str, finishing.teachers)) or "none"
            if trial.error:
                tags["aspectune.error"] = trial.error[:_LONGEST_ERROR]
            self._log(run_id, metrics=metrics, params=trial.config.to_json() | {"seed": trial.run.seed}, tags=tags)
        else:
            self._log(run_id, metrics=metrics)
        logged_losses += [epoch.loss for epoch in trial.epochs[len(logged_losses) :]]
        if has_new_state:
            if trial.state == "pruned":  # MLflow has no such status
                self.client.update_run(run_id, name=f"{self._run_name(trial)}-pruned")
            self._set_status(run_id, _STATUS_OF_STATE[trial.state], trial.finished)
            self._logged_states[trial.number] = trial.state
        if trial.ended:
            del self._logged_losses[trial.number]

    def write_sweep(self, status: RunStatus, best: Best | None) -> None:
        """Give the parent run its status and the winner's scores."""
        if best:
            scores = {"score": best.dev[best.objective], **_test_scores("test", best.test)}
            if best.default:
                scores["default_score"] = best.default.dev[best.objective]
                scores["gain_over_default"] = scores["score"] - scores["default_score"]
                scores |= _test_scores("default_test", best.default.test)
            if best.final:
                estimate = best.final.estimate
                scores |= {"final_estimate": estimate.score, "final_low": estimate.low, "final_high": estimate.high}
                scores |= _test_scores("final_test", best.final.test)
            if best.baseline:
                scores["baseline_score"] = best.baseline.dev[best.objective]
                scores |= _test_scores("baseline_test", best.baseline.test)
            logged, now = self.client.get_run(self.run_id).data.metrics, _milliseconds(time.time())
            changed = [Metric(name, value, now, 0) for name, value in scores.items() if logged.get(name) != value]
            self._log(self.run_id, metrics=changed, tags={"mlflow.note.content": verdict_in_markdown(best)})
        self._set_status(self.run_id, status, finished=None)

    def upload_files(self, best: Best | None) -> None:
        """Upload the sweep's own files, and the winner if it is a new one."""
        for path in (self._folder.sweep_file, self._folder.manifest_file):
            self.attach(path)
        if best and best.final:
            self._upload_final(best.final)
        if not best or not best.model:
            return
        if self.client.get_run(self.run_id).data.tags.get("best.model_folder") == best.model.name:
            return
        require_whole(best.model)
        self.upload_model(best.model, "model")
        self.client.log_text(self.run_id, self._folder.spec.fixed_to(best.params, best.seed).to_yaml(), "best.yaml")
        # Tags, because params cannot change and a longer search may find another winner.
        facts = {"trial": best.trial, "epoch": best.epoch, "seed": best.seed, "model_folder": best.model.name}
        self._log(self.run_id, tags={f"best.{name}": value for name, value in (best.params.to_json() | facts).items()})

    def _upload_final(self, final: FinalModel) -> None:
        if self.client.get_run(self.run_id).data.tags.get("final.model_folder") == final.model.name:
            return
        require_whole(final.model)
        self.upload_model(final.model, "final")
        facts = {
            "made_by": ", ".join(final.made_by),
            "runs": " ".join(map(str, final.runs)),
            "model_folder": final.model.name,
        }
        self._log(self.run_id, tags={f"final.{name}": value for name, value in facts.items()})

    def upload_model(self, folder: Path, artifact_path: str) -> None:
        """Upload a model with the file that makes it a pyfunc model. That names our loader, so it holds no code."""
        with uploading(folder.iterdir()):
            self.client.log_artifacts(self.run_id, str(folder), artifact_path)
        model = Model(artifact_path=artifact_path, run_id=self.run_id)
        model.add_flavor("python_function", loader_module="aspectune.serving", python_version=platform.python_version())
        self.client.log_text(self.run_id, model.to_yaml(), f"{artifact_path}/MLmodel")

    def attach(self, file: Path) -> None:
        with uploading([file]):
            self.client.log_artifact(self.run_id, str(file))

    def _existing_runs(self) -> list[Run]:
        query = f"tags.`{_SWEEP_TAG}` = '{self._folder.manifest.id}'"
        page = self.client.search_runs([self._experiment_id], query)
        runs = list(page)
        while page.token:
            page = self.client.search_runs([self._experiment_id], query, page_token=page.token)
            runs += page
        return runs

    def _create_run(self, name: str, started: float, tags: dict[str, str]) -> str:
        tags = {_SWEEP_TAG: self._folder.manifest.id, "aspectune.task": self._folder.spec.task, **tags}
        return str(self.client.create_run(self._experiment_id, _milliseconds(started), tags, name).info.run_id)

    def _describe_sweep(self) -> None:
        folder = self._folder
        params = {"task": folder.spec.task, "seed": folder.spec.seed}
        params |= {f"version.{name}": version for name, version in folder.manifest.versions.items()}
        for number, file in enumerate(folder.manifest.data):
            params |= {f"data.{number}.path": file.path, f"data.{number}.sha256": file.sha256}
        self._log(self.run_id, params=params, tags={"aspectune.folder": folder.path})

    def _run_name(self, trial: Trial) -> str:
        sweep = self._folder.manifest.name
        if trial.is_finishing:
            return f"{sweep}-{trial.number}-{trial.role.replace(' ', '-')}"
        if trial.is_rerun:
            return f"{sweep}-{trial.confirms}-seed-{trial.run.seed}"
        return f"{sweep}-{trial.number}-baseline" if trial.baseline else f"{sweep}-{trial.number}"

    def _has_agreeing_run(self, trial: Trial) -> bool:
        """Whether the trial has a run whose losses are its own. A restarted trial may contradict its run."""
        if trial.number not in self.trial_run_ids:
            return False
        if trial.number not in self._logged_losses:
            history = self.client.get_metric_history(self.trial_run_ids[trial.number], "train_loss")
            self._logged_losses[trial.number] = [
                metric.value for metric in sorted(history, key=lambda metric: metric.step)
            ]
        logged, losses = self._logged_losses[trial.number], [epoch.loss for epoch in trial.epochs]
        compared = len(logged) if trial.ended else min(len(logged), len(losses))
        return logged[:compared] == losses[:compared]

    def _start_run(self, trial: Trial) -> None:
        """Give the trial a new run, in place of any that it has."""
        if trial.number in self.trial_run_ids:
            self.client.delete_run(self.trial_run_ids.pop(trial.number))
        tags = {_TRIAL_TAG: str(trial.number), "mlflow.parentRunId": self.run_id}
        self.trial_run_ids[trial.number] = self._create_run(self._run_name(trial), trial.started, tags)
        self._logged_losses[trial.number] = []

    def _set_status(self, run_id: str, status: RunStatus, finished: float | None) -> None:
        if status == "RUNNING":
            self.client.update_run(run_id, status)
        else:
            self.client.set_terminated(run_id, status, _milliseconds(finished or time.time()))

    def _log(
        self,
        run_id: str,
        *,
        metrics: Sequence[Metric] = (),
        params: Mapping[str, object] | None = None,
        tags: Mapping[str, object] | None = None,
    ) -> None:
        self.client.log_batch(
            run_id,
            list(metrics),
            [Param(name, str(value)) for name, value in (params or {}).items()],
            [RunTag(name, str(value)) for name, value in (tags or {}).items()],
            synchronous=True,
        )


def metric_name_part(name: str) -> str:
    """A user's label as part of a metric's name. One that had to change ends in a hash, so that none collide."""
    safe = re.sub(r"[^\w-]", "_", name)[:80]
    return name if name and safe == name else f"{safe}.{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1000)


def _metrics_of(trial: Trial, from_epoch: int) -> list[Metric]:
    """The metrics of the trial's later epochs and, once it has ended, of the whole trial."""
    metrics = []
    for epoch in trial.epochs[from_epoch:]:
        values = {f"dev_{name}": value for name, value in epoch.dev.items()} | {"train_loss": epoch.loss}
        metrics += [Metric(name, value, _milliseconds(epoch.finished), epoch.number) for name, value in values.items()]
    if trial.finished:
        totals = {"seconds": trial.seconds, "peak_memory_mib": trial.peak_memory / MIB}
        if trial.dev and trial.score is not None:
            totals |= {"score": trial.score, "best_epoch": trial.best_epoch or 0}
            totals |= {f"label_f1/{metric_name_part(label)}": row["f1"] for label, row in trial.dev[PER_LABEL].items()}
        metrics += [Metric(name, value, _milliseconds(trial.finished), 0) for name, value in totals.items()]
    return metrics


def _test_scores(prefix: str, tests: dict[str, Metrics]) -> dict[str, float]:
    return {
        f"{prefix}/{metric_name_part(test)}/{name}": value
        for test, metrics in tests.items()
        for name, value in overall_scores(metrics).items()
    }
