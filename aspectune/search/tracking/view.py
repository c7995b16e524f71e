"""The columns and the order of MLflow's table of runs. Its own view hides every score and setting."""

import json
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from aspectune.models.config import MAIN_SETTINGS
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.run_ids import RunIds
from aspectune.spaces.dimensions import fixed_values

_FIRST_COLUMNS = {  # with widths in pixels, by which they fit a window of 1280 beside MLflow's side panels
    "attributes.`Run Name`": 174,
    "runDateAndNestInfo": 42,  # which cannot be hidden, and starts with the run's status
    "metrics.`score`": 72,
    "params.`learning_rate`": 100,
    "params.`batch_size`": 84,
    "params.`epochs`": 64,
    "params.`max_length`": 90,
    "metrics.`score_on_fresh_seeds`": 165,
    "metrics.`rank`": 80,
}
_OTHER_WIDTH = 130


class View(NamedTuple):
    key: str  # in the address; each sweep has its own
    tag_value: str


def view_of(folders: Sequence[SweepFolder]) -> View:
    """That of one sweep, of a suite's sweeps, or of all sweeps if there is no folder."""
    widths = _FIRST_COLUMNS | {f"params.`{name}`": _OTHER_WIDTH for name in _other_settings_that_differ(folders)}
    if len(folders) != 1:
        del widths["runDateAndNestInfo"]  # it also holds the button that unfolds a sweep
    state: dict[str, Any] = {
        "selectedColumns": [column for column in widths if column.startswith(("metrics", "params"))],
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


def _other_settings_that_differ(folders: Sequence[SweepFolder]) -> list[str]:
    """Those that are searched, or in which the baseline or the encoders differ."""
    spaces = [space for folder in folders for space in folder.spaces.values()]
    configs = [
        *map(fixed_values, spaces),
        *(folder.manifest.baseline.to_json() for folder in folders if folder.manifest.baseline),
    ]
    searched = {name for space in spaces for name in space.keys() - fixed_values(space).keys()}
    fixed = {(name, value) for config in configs for name, value in config.items()}
    differing = {name for name, value in fixed if any(config.get(name, value) != value for config in configs)}
    if any(folder.spec.finish.auto for folder in folders):  # which sets it, though it is not searched
        differing.add("adversarial")
    return sorted((searched | differing) - set(MAIN_SETTINGS))
