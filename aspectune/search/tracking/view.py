"""The columns and the order of MLflow's table of runs. Its own view hides every score and setting."""

import json
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from aspectune.models.config import MAIN_SETTINGS
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.search.state.run_ids import RunIds
from aspectune.search.state.trial import Trial
from aspectune.spaces.dimensions import fixed_values

# Widths are in pixels. The first columns fit a window of 1280 beside MLflow's side panels.
_NAME, _STATUS = "attributes.`Run Name`", "runDateAndNestInfo"  # the second cannot be hidden
_WIDTH_OF_SETTING = {"learning_rate": 100, "batch_size": 84, "epochs": 64, "max_length": 90}
_OTHER_WIDTH = 130


class View(NamedTuple):
    key: str  # in the address; each sweep has its own
    tag_value: str


def view_of(folders: Sequence[SweepFolder]) -> View:
    """That of one sweep, of a suite's sweeps, or of all sweeps if there is no folder."""
    widths = _column_widths(folders)
    state: dict[str, Any] = {
        "selectedColumns": [column for column in widths if column not in (_NAME, _STATUS)],
        "columnOrder": list(widths),
        "columnWidths": widths,
        "runsExpanded": {RunIds.read(folder).run_id: True for folder in folders},
        "chartsSearchFilter": "dev_f1|train_loss",  # the learning curves
        "runsHiddenMode": "SHOW_ALL",
    }
    if len(folders) == 1:  # several sweeps stay nested
        is_ranked = not folders[0].is_driven()  # ranks are written when a command ends
        state["searchFilter"] = f"tags.`aspectune.sweep` = '{folders[0].manifest.id}'"
        state |= {"orderByKey": "metrics.`rank`" if is_ranked else "metrics.`score`", "orderByAsc": is_ranked}
    key = "-".join(["aspectune", *(folder.manifest.id[:8] for folder in folders)])
    name = ", ".join(folder.manifest.name for folder in folders) or "all sweeps"
    return View(key, json.dumps({"name": name, "createdAt": int(1000 * time.time()), "state": json.dumps(state)}))


def _column_widths(folders: Sequence[SweepFolder]) -> dict[str, int]:
    """In their order. Of several sweeps, the status is wider, as it also holds the button that unfolds one."""
    trials = [trial for folder in folders for trial in _trials_of(folder)]
    differing = _settings_that_differ(folders, trials) if folders else ["model", *MAIN_SETTINGS]
    widths = {_NAME: 210, _STATUS: 42} if len(folders) == 1 else {_NAME: 300}
    if "model" in differing:
        widths["tags.`encoder`"] = 170
    widths["metrics.`score`"] = 72
    if any(trial.kind == "rerun" for trial in trials):
        widths["metrics.`score_on_fresh_seeds`"] = 165
    widths |= {f"params.`{name}`": _WIDTH_OF_SETTING.get(name, _OTHER_WIDTH) for name in differing if name != "model"}
    if "model" in differing:
        widths |= {"metrics.`size_mb`": 80, "metrics.`latency_ms`": 95}
    return widths | {"metrics.`rank`": 80}


def _trials_of(folder: SweepFolder) -> list[Trial]:
    with open_study(folder) as study:
        return [trial for trial in study.all_trials() if trial.kind != "first stage"]


def _settings_that_differ(folders: Sequence[SweepFolder], trials: Sequence[Trial]) -> list[str]:
    """Between the trials, and in a sweep that still runs also within its space. The main ones come first."""
    open_spaces = [space for folder in folders if folder.is_driven() for space in folder.spaces.values()]
    configs = [*(trial.config.to_json() for trial in trials), *map(fixed_values, open_spaces)]
    names = {name for config in configs for name in config}
    differing = {name for name in names if len({config[name] for config in configs if name in config}) > 1}
    differing |= {name for space in open_spaces for name in space.keys() - fixed_values(space).keys()}
    return [*(name for name in MAIN_SETTINGS if name in differing), *sorted(differing - set(MAIN_SETTINGS))]
