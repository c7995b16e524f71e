"""A sweep's runs in MLflow: one parent, and a child for each trial. They are found again by their tags."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from aspectune.data.split import DEV_FOLD
from aspectune.inference.integrity import require_whole
from aspectune.inference.metadata import read_metadata
from aspectune.search.results.roles import is_discarded, role_words, short_encoder_name
from aspectune.search.results.summary import Best
from aspectune.search.state.attributes import RunStatus
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.models import CONFIG_FILE
from aspectune.search.state.ranking import ranking_of
from aspectune.search.state.trial import Trial
from aspectune.search.tracking import descriptions, scores
from aspectune.search.tracking.client import Metric, MlflowException, Param, Run, RunTag, connect, uploading
from aspectune.search.tracking.descriptions import RunLink, Version
from aspectune.search.tracking.pyfunc import upload_model
from aspectune.search.tracking.standing import Standing

SWEEP_TAG, MODEL_TAG, NOTE_TAG = "aspectune.sweep", "aspectune.model", "mlflow.note.content"
_TRIAL_TAG, _STATE_TAG, _ROLE_TAG = "aspectune.trial", "aspectune.state", "aspectune.role"
_WINNER_TAG, _COLOUR_TAG = "aspectune.winner", "mlflow.runColor"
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
            if run.info.status == _STATUS_OF_STATE.get(state) or "discarded" in run.data.tags.get(_ROLE_TAG, ""):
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
            self.log(run_id, metrics=metrics, params=params, tags=tags)
        elif metrics:
            self.log(run_id, metrics=metrics)
        logged_losses += [epoch.loss for epoch in trial.epochs[len(logged_losses) :]]
        if has_new_state:
            if trial.state in ("pruned", "failed"):
                self.client.update_run(run_id, name=self._run_name(trial))
            if not (is_new_run and trial.state == "running"):  # as a new run is
                self._set_status(run_id, _STATUS_OF_STATE[trial.state], trial.finished)
            self._logged_states[trial.number] = trial.state
        if trial.ended:
            del self._logged_losses[trial.number]

    def link_to(self, run_id: str) -> RunLink:
        return RunLink(self._experiment_id, run_id)

    def write_sweep(self, status: RunStatus, best: Best | None) -> None:
        """Give the parent run its status, and the scores of the model that the sweep stands for."""
        if best:
            self.describe(best)
        self._set_status(self.run_id, status, finished=None)

    def describe(self, best: Best) -> None:
        run = self.client.get_run(self.run_id)
        note = descriptions.of_sweep(best, self.link_to(self.run_id), self._registered_versions())
        tags = {NOTE_TAG: note, "encoder": short_encoder_name(best.described.params.model)}
        if best.final:
            tags |= {_ROLE_TAG: "final", _COLOUR_TAG: _GREEN}
            self._rename(run, f"final-{self._folder.manifest.name}")
        self.update(run, scores.of_sweep(best), tags)

    def _registered_versions(self) -> list[Version]:
        with suppress(MlflowException):  # a server may have no registry
            found = self.client.search_model_versions(f"tags.`{SWEEP_TAG}` = '{self._folder.manifest.id}'")
            return sorted(Version(one.name, int(one.version), one.tags.get(MODEL_TAG, "")) for one in found)
        return []

    def write_standing(self, standing: Standing, best: Best) -> None:
        """Rank the trials, and say what has become of each run. A later command may change both."""
        by_trial, winner = scores.of_standing(standing, best), ranking_of(standing.trials)[0]
        runs = {run.info.run_id: run for run in self._existing_runs()}
        for trial in standing.trials:
            if run := runs.get(self.trial_run_ids.get(trial.number, "")):
                self._mark(run, trial, best, is_winner=trial in (winner.trial, winner.model_trial))
                self.update(run, by_trial[trial.number], {})

    def _mark(self, run: Run, trial: Trial, best: Best, *, is_winner: bool) -> None:
        role = " ".join(role_words(trial, self._folder.default_config, best))
        tags = {"encoder": short_encoder_name(trial.config.model)} | ({_ROLE_TAG: role} if role else {})
        if is_winner:
            tags |= {_WINNER_TAG: "true", NOTE_TAG: descriptions.of_winner(best, self.link_to(self.run_id))}
        has_the_weights = trial.number in best.final.runs if best.final else is_winner
        if has_the_weights:
            tags[_COLOUR_TAG] = _GREEN
        for tag in _tags_that_we_have_set(run) - tags.keys():
            self.client.delete_tag(run.info.run_id, tag)
        self._rename(run, self._run_name(trial, best))
        self.update(run, {}, tags)
        status = "KILLED" if is_discarded(trial, best) else _STATUS_OF_STATE[trial.state]
        if run.info.status != status:
            self._set_status(run.info.run_id, status, trial.finished)

    def _rename(self, run: Run, name: str) -> None:
        """A name that the user has given stays."""
        sweep = re.escape(self._folder.manifest.name)
        is_ours = re.fullmatch(rf"{sweep}|({sweep}-)?\d+(-[a-z0-9-]+)?", run.info.run_name)
        if is_ours and run.info.run_name != name:
            self.client.update_run(run.info.run_id, name=name)

    def update(self, run: Run, values: scores.Scores, tags: Mapping[str, str]) -> None:
        """Log what differs from the run as it is."""
        now = _milliseconds(time.time())
        metrics = [Metric(name, value, now, 0) for name, value in values.items() if run.data.metrics.get(name) != value]
        changed_tags = {name: value for name, value in tags.items() if run.data.tags.get(name) != value}
        if metrics or changed_tags:
            self.log(run.info.run_id, metrics=metrics, tags=changed_tags)

    def upload_files(self, best: Best | None) -> None:
        """Upload the sweep's own files, and the model that it stands for if that is a new one."""
        for path in (self._folder.sweep_file, self._folder.manifest_file):
            with uploading([path]):
                self.client.log_artifact(self.run_id, str(path))
        model = best.delivered_model if best else None
        if not (best and model) or self.client.get_run(self.run_id).data.tags.get("best.model_folder") == model.name:
            return
        require_whole(model)
        upload_model(self.client, self.run_id, model, "model")
        # Tags, because params cannot change and a later command may make another model.
        facts = {"trial": best.trial, "epoch": best.epoch, "model_folder": model.name}
        tags: dict[str, object] = {}
        seed = best.seed
        if final := best.final:
            metadata = read_metadata(model)
            seed, facts["epoch"] = metadata.seed, metadata.epoch
            tags = {"final.made_by": ", ".join(final.made_by), "final.runs": " ".join(map(str, final.runs))}
        for name in ("best.yaml", f"model/{CONFIG_FILE}"):  # where an earlier model may have left its own
            self.client.log_text(self.run_id, self._folder.config_as_yaml(best.described.params, seed), name)
        facts["seed"] = seed
        tags |= {f"best.{name}": value for name, value in (best.described.params.to_json() | facts).items()}
        self.log(self.run_id, tags=tags)

    def _existing_runs(self) -> list[Run]:
        query = f"tags.`{SWEEP_TAG}` = '{self._folder.manifest.id}'"
        page = self.client.search_runs([self._experiment_id], query)
        runs = list(page)
        while page.token:
            page = self.client.search_runs([self._experiment_id], query, page_token=page.token)
            runs += page
        return runs

    def _create_run(self, name: str, started: float, tags: dict[str, str]) -> str:
        tags = {SWEEP_TAG: self._folder.manifest.id, "aspectune.task": self._folder.spec.task, **tags}
        return str(self.client.create_run(self._experiment_id, _milliseconds(started), tags, name).info.run_id)

    def _describe_sweep(self) -> None:
        folder = self._folder
        params = {"task": folder.spec.task, "seed": folder.spec.seed}
        params |= {f"version.{name}": version for name, version in folder.manifest.versions.items()}
        for number, file in enumerate(folder.manifest.data):
            params |= {f"data.{number}.path": file.path, f"data.{number}.sha256": file.sha256}
        self.log(self.run_id, params=params, tags={"aspectune.folder": folder.path})

    def _run_name(self, trial: Trial, best: Best | None = None) -> str:
        """Without the sweep's name, which would fill the column."""
        number = trial.confirms if trial.kind == "rerun" else trial.number
        return "-".join([str(number), *role_words(trial, self._folder.default_config, best)])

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
        tags["encoder"] = short_encoder_name(trial.config.model)
        self.trial_run_ids[trial.number] = self._create_run(self._run_name(trial), _began(trial), tags)
        self._logged_losses[trial.number] = []
        self._logged_states.pop(trial.number, None)

    def _set_status(self, run_id: str, status: RunStatus, finished: float | None) -> None:
        if status == "RUNNING":
            self.client.update_run(run_id, status)
        else:
            self.client.set_terminated(run_id, status, _milliseconds(finished or time.time()))

    def log(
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


def _tags_that_we_have_set(run: Run) -> set[str]:
    """Of those that a later command may take back. A description and a colour can also be the user's."""
    ours = {_ROLE_TAG, _WINNER_TAG}
    if _WINNER_TAG in run.data.tags:
        ours.add(NOTE_TAG)
    if run.data.tags.get(_COLOUR_TAG) == _GREEN:
        ours.add(_COLOUR_TAG)
    return ours.intersection(run.data.tags)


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
