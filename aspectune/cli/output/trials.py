"""The table of a sweep's trials."""

from typing import TYPE_CHECKING

from aspectune.cli.output.table import format_setting, print_table
from aspectune.terminal import format_score, show, trial_name
from aspectune.units import format_duration, format_latency, format_megabytes, format_size

if TYPE_CHECKING:
    from aspectune.search.results.status import Status, TrialStatus


def print_status(status: "Status") -> None:
    trials = [*status.trials, *status.reruns, *status.first_stages, *status.finishing]
    configs = [trial.params.to_json() for trial in trials]
    names = configs[0] if configs else {}
    varied = [name for name in names if len({config.get(name) for config in configs}) > 1]
    rows = [
        [*_cells(trial), *(format_setting(config.get(name)) for name in varied)]
        for trial, config in zip(trials, configs, strict=True)
    ]
    print_table(
        ["trial", "state", f"dev {status.objective}", "best epoch", "time", "memory", "size", "latency", *varied], rows
    )
    for trial in trials:
        if trial.error:
            show(f"Trial {trial.number} {trial.state}: {trial.error}")
    show(f"\nMLflow: run {status.run_id or '(not yet recorded)'} in {status.tracking_uri}")


def _cells(trial: "TrialStatus") -> list[str]:
    return [
        trial_name(trial.number, is_baseline=trial.baseline, confirms=trial.confirms, seed=trial.seed, role=trial.role),
        f"{trial.state} (out of time)" if trial.cut_short else trial.state,
        format_score(trial.score),
        f"{trial.best_epoch or '-'} of {trial.epochs_run}",
        format_duration(trial.seconds),
        format_size(trial.peak_memory) if trial.peak_memory else "-",
        format_megabytes(trial.size) if trial.size else "-",
        format_latency(trial.latency) if trial.latency else "-",
    ]
