"""A sweep's runs in MLflow: one parent, and a child for each trial. They are found again by their tags."""

import time
from collections.abc import Mapping, Sequence

from aspectune.data.split import DEV_FOLD
from aspectune.inference.integrity import require_whole
from aspectune.search.results.markdown import escaped, verdict_in_markdown
from aspectune.search.results.summary import Best, FinalModel
from aspectune.search.state.attributes import RunStatus
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.ranking import RankedConfig, ranking_of
from aspectune.search.state.trial import ON_DEV, Trial
from aspectune.search.tracking import scores
from aspectune.search.tracking.client import Metric, Param, Run, RunTag, connect, uploading
from aspectune.search.tracking.pyfunc import upload_model

_SWEEP_TAG, _TRIAL_TAG, _STATE_TAG = "aspectune.sweep", "aspectune.trial", "aspectune.state"
_WINNER_TAG, _NOTE_TAG, _COLOUR_TAG = "aspectune.winner", "mlflow.note.content", "mlflow.runColor"
_GREEN = "#0b7a43"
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
        is_new_run = False
        if not self._has_agreeing_run(trial):
            self._start_run(trial)
            has_new_state = is_new_run = True
        run_id = self.trial_run_ids[trial.number]
        logged_losses = self._logged_losses[trial.number]
        metrics = _metrics_of(trial, from_epoch=len(logged_losses))
        if has_new_state:
            tags = {_STATE_TAG: trial.state, "aspectune.host": trial.host}
            if finishing := trial.run.finishing:
                named = {None: "none", DEV_FOLD: "dev"}
                tags["aspectune.fold"] = named.get(finishing.fold) or str((finishing.fold or 0) + 1)
                tags["aspectune.teachers"] = " ".join(map(str, finishing.teachers)) or "none"
            if trial.config.weak_epochs or trial.kind == "first stage":
                tags["aspectune.first_stage"] = self._folder.models.first_stage_of(trial).key
            if trial.error:
                tags["aspectune.error"] = trial.error[:_LONGEST_ERROR]
            params = {} if trial.number in self._logged_states else trial.config.to_json() | {"seed": trial.run.seed}
            self._log(run_id, metrics=metrics, params=params, tags=tags)
        elif metrics:
            self._log(run_id, metrics=metrics)
        logged_losses += [epoch.loss for epoch in trial.epochs[len(logged_losses) :]]
        if has_new_state:
            if trial.state == "pruned":  # MLflow has no such status
                self.client.update_run(run_id, name=f"{self._run_name(trial)}-pruned")
            if not (is_new_run and trial.state == "running"):  # as a new run is
                self._set_status(run_id, _STATUS_OF_STATE[trial.state], trial.finished)
            self._logged_states[trial.number] = trial.state
        if trial.ended:
            del self._logged_losses[trial.number]

    def write_sweep(self, status: RunStatus, best: Best | None) -> None:
        """Give the parent run its status and the winner's scores."""
        if best:
            self._update(
                self.client.get_run(self.run_id), scores.of_sweep(best), {_NOTE_TAG: verdict_in_markdown(best)}
            )
        self._set_status(self.run_id, status, finished=None)

    def write_ranking(self, all_trials: Sequence[Trial], best: Best) -> None:
        """Rank the trials and mark the winner. A later command may change both."""
        trials = [trial for trial in all_trials if trial.kind in ON_DEV]
        by_trial, winner = scores.of_ranking(trials), ranking_of(trials)[0]
        by_trial.setdefault(winner.model_trial.number, {}).update(scores.of_tests("test", best.test))
        runs = {run.info.run_id: run for run in self._existing_runs()}
        for trial in trials:
            run = runs.get(self.trial_run_ids.get(trial.number, ""))
            if run is None:
                continue
            tags = {}
            if trial in (winner.trial, winner.model_trial):
                tags = {_WINNER_TAG: "true", _NOTE_TAG: self._note_on_winner(best, winner), _COLOUR_TAG: _GREEN}
                self._rename(run, f"{self._run_name(trial)}-{'winner' if trial == winner.trial else 'model'}")
            elif _WINNER_TAG in run.data.tags:
                self._rename(run, self._run_name(trial))
                for tag in (_NOTE_TAG, _COLOUR_TAG, _WINNER_TAG):
                    self.client.delete_tag(run.info.run_id, tag)
            self._update(run, by_trial.get(trial.number, {}), tags)

    def _note_on_winner(self, best: Best, winner: RankedConfig) -> str:
        parent = f"#/experiments/{self._experiment_id}/runs/{self.run_id}"
        sentences = [
            f"Trial {best.trial} has won [its sweep]({parent}), which holds [its model]({parent}/artifacts/model)."
        ]
        if winner.is_confirmed:
            sentences.append(f"That is its best rerun, with the seed {best.seed}.")
        tests = (f"{metrics[best.objective]:.4f} on {escaped(name)}" for name, metrics in best.test.items())
        sentences.append(
            f"The model's {best.objective} is {', '.join([f'{best.dev[best.objective]:.4f} on dev', *tests])}."
        )
        if best.final:
            sentences.append(f"The sweep now stands for [its final model]({parent}/artifacts/final).")
        return " ".join(sentences)

    def _rename(self, run: Run, name: str) -> None:
        if run.info.run_name != name:
            self.client.update_run(run.info.run_id, name=name)

    def _update(self, run: Run, values: scores.Scores, tags: Mapping[str, str]) -> None:
        """Log what differs from the run as it is."""
        now = _milliseconds(time.time())
        metrics = [Metric(name, value, now, 0) for name, value in values.items() if run.data.metrics.get(name) != value]
        changed_tags = {name: value for name, value in tags.items() if run.data.tags.get(name) != value}
        if metrics or changed_tags:
            self._log(run.info.run_id, metrics=metrics, tags=changed_tags)

    def upload_files(self, best: Best | None) -> None:
        """Upload the sweep's own files, and the winner if it is a new one."""
        for path in (self._folder.sweep_file, self._folder.manifest_file):
            with uploading([path]):
                self.client.log_artifact(self.run_id, str(path))
        if best and best.final:
            self._upload_final(best.final)
        if not best or not best.model:
            return
        if self.client.get_run(self.run_id).data.tags.get("best.model_folder") == best.model.name:
            return
        require_whole(best.model)
        upload_model(self.client, self.run_id, best.model, "model")
        self.client.log_text(self.run_id, self._folder.spec.fixed_to(best.params, best.seed).to_yaml(), "best.yaml")
        # Tags, because params cannot change and a longer search may find another winner.
        facts = {"trial": best.trial, "epoch": best.epoch, "seed": best.seed, "model_folder": best.model.name}
        self._log(self.run_id, tags={f"best.{name}": value for name, value in (best.params.to_json() | facts).items()})

    def _upload_final(self, final: FinalModel) -> None:
        if self.client.get_run(self.run_id).data.tags.get("final.model_folder") == final.model.name:
            return
        require_whole(final.model)
        upload_model(self.client, self.run_id, final.model, "final")
        facts = {
            "made_by": ", ".join(final.made_by),
            "runs": " ".join(map(str, final.runs)),
            "model_folder": final.model.name,
        }
        self._log(self.run_id, tags={f"final.{name}": value for name, value in facts.items()})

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
        if trial.kind not in ON_DEV:
            return f"{sweep}-{trial.number}-{trial.role.replace(' ', '-')}"
        if trial.kind == "rerun":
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
        self.trial_run_ids[trial.number] = self._create_run(self._run_name(trial), _began(trial), tags)
        self._logged_losses[trial.number] = []
        self._logged_states.pop(trial.number, None)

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


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1000)


def _metrics_of(trial: Trial, from_epoch: int) -> list[Metric]:
    """The metrics of the trial's later epochs and, once it has ended, of the whole trial."""
    metrics = []
    for index, epoch in enumerate(trial.epochs[from_epoch:], from_epoch):
        values = scores.of_epoch(trial, index)
        metrics += [Metric(name, value, _milliseconds(epoch.finished), epoch.number) for name, value in values.items()]
    if trial.finished:
        totals = scores.of_ended_trial(trial)
        metrics += [Metric(name, value, _milliseconds(trial.finished), 0) for name, value in totals.items()]
    return metrics


def _began(trial: Trial) -> float:
    """When a worker took the trial up. `started` is when it joined the queue."""
    if trial.epochs:
        return trial.epochs[0].finished - trial.epochs[0].seconds
    return trial.finished or time.time()
