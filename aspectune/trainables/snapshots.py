"""A trial's state after an epoch, kept in shared storage so that any worker can continue it."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_model, save_file, save_model

from aspectune.errors import cause
from aspectune.models.network import Network
from aspectune.trainables.job import Epoch, best_epoch
from aspectune.trainables.stepper import Stepper
from aspectune.trainables.storage import Storage

_HISTORY, _WEIGHTS, _OPTIMIZER = "epochs.json", "weights.safetensors", "optimizer.safetensors"


class Snapshots:
    """The snapshots of one trial.

    `epoch-N/` holds the state, and counts once its history is there. `best-N/` holds the best model so far.

    They only save time, so trouble with them becomes a `warning`, and the trial goes on without.
    """

    def __init__(self, connect: Callable[[], Storage], model_folder: Path, objective_name: str | None = "f1") -> None:
        self._connect, self._model_folder, self._objective_name = connect, model_folder, objective_name
        self._uploaded_best = 0
        self.warning: str | None = None
        self.save_seconds = 0.0  # of the last save

    @cached_property
    def _storage(self) -> Storage:
        return self._connect()

    def take_warning(self) -> str | None:
        """The newest trouble with the storage, once."""
        warning, self.warning = self.warning, None
        return warning

    def _scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(dir=self._model_folder.parent)

    def save(self, stepper: Stepper, history: list[Epoch]) -> None:
        """Write a snapshot, and remove the older ones. The stepper must be paused."""
        best, folder = best_epoch(history, self._objective_name).number, f"epoch-{len(history)}"
        started = time.monotonic()
        try:
            if best != self._uploaded_best:
                for path in self._model_folder.iterdir():
                    self._storage.upload(path, f"best-{best}/{path.name}")
            self._uploaded_best = best
            with self._scratch() as name:
                scratch = Path(name)
                save_model(stepper.network, str(scratch / _WEIGHTS))
                save_file(stepper.state(), scratch / _OPTIMIZER)
                (scratch / _HISTORY).write_text(json.dumps([asdict(epoch) for epoch in history]))
                for file in (_WEIGHTS, _OPTIMIZER, _HISTORY):
                    self._storage.upload(scratch / file, f"{folder}/{file}")
            for older in set(self._storage.names()) - {folder, f"best-{best}"}:
                self._storage.remove(older)
        except (OSError, ValueError, SafetensorError) as error:
            self.warning = f"its epoch {len(history)} could not be written to the storage ({cause(error)})"
        self.save_seconds = time.monotonic() - started

    @contextmanager
    def newest(self) -> Iterator["Snapshot | None"]:
        """Fetch the last whole snapshot, and put its best model in place."""
        with self._scratch() as name:
            try:
                snapshot = self._download(Path(name))
            except (OSError, ValueError) as error:
                snapshot, self.warning = None, f"it starts afresh, as the storage could not be read ({cause(error)})"
                shutil.rmtree(self._model_folder, ignore_errors=True)
            yield snapshot

    def _download(self, scratch: Path) -> "Snapshot | None":
        whole = [name for name in self._storage.names() if _HISTORY in self._storage.names(name)]
        if not whole:
            return None
        folder = max(whole, key=lambda name: int(name.removeprefix("epoch-")))
        for file in (_WEIGHTS, _OPTIMIZER, _HISTORY):
            self._storage.download(f"{folder}/{file}", scratch / file)
        snapshot = Snapshot(scratch)
        best = best_epoch(snapshot.history, self._objective_name).number
        files = self._storage.names(f"best-{best}")
        if not files:
            raise FileNotFoundError(f"best-{best} is missing")
        for file in files:
            self._storage.download(f"best-{best}/{file}", self._model_folder / file)
        self._uploaded_best = best
        return snapshot


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.history = [Epoch(**epoch) for epoch in json.loads((folder / _HISTORY).read_text())]

    def restore_weights(self, network: Network) -> None:
        load_model(network, self._folder / _WEIGHTS)

    def restore_optimizer(self, stepper: Stepper) -> None:
        with safe_open(self._folder / _OPTIMIZER, "pt") as file:
            names = file.keys()
        for name in names:  # opened anew for each, so that the whole file is never in memory beside its copy
            with safe_open(self._folder / _OPTIMIZER, "pt") as file:
                stepper.restore(name, file.get_tensor(name))
