"""A sweep's folder: what lies where, and who may write to it."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from aspectune.errors import InputError
from aspectune.files import DamagedFile, new_folder, read_versioned, require_unused, versions, write_json, write_text
from aspectune.redaction import has_secrets, without_secrets
from aspectune.search import store, suite
from aspectune.spaces import defaults, tree
from aspectune.spaces.dimensions import Choice, Space, parse_space, plain_space
from aspectune.spaces.sweep_file import Override, SweepSpec, load_spec
from aspectune.spaces.tree import from_python
from aspectune.tasks import get_task

if TYPE_CHECKING:
    from aspectune.spaces.inputs import Inputs

FORMAT = 2  # differs from 1 only in the rules by which tables are read
_MANIFEST = "sweep.json"
_SWEEP_FILE = "sweep.yaml"
_STUDY = "study.db"
_LIBRARIES = ("aspectune", "torch", "transformers", "tokenizers", "ray", "optuna", "mlflow", "scikit-learn")


@dataclass(frozen=True)
class Manifest:
    """What was settled when the sweep began, so that later releases' defaults cannot change it."""

    format: int  # which a sweep keeps for life
    id: str
    name: str
    created: float
    tracking_uri: str
    data: list[dict[str, Any]]
    versions: dict[str, str]
    spaces: dict[str, dict[str, Any]]
    baseline: dict[str, Any] | None
    encoders: dict[str, dict[str, str]]  # a hub revision, or the hashes of a folder's files
    origin: str  # where the folder was made
    location: str  # where it was last driven
    address: str  # where its trials last ran
    earlier: dict[str, Any] | None = None  # the trials of the sweep that it starts from


def is_sweep(path: Path) -> bool:
    return (path / _MANIFEST).is_file()


def looks_like_sweep(path: Path) -> bool:
    """Whether it holds a file that only a sweep's folder has, even if others are lost."""
    return is_sweep(path) or (path / _STUDY).is_file() or any(path.glob(f"*/{_MANIFEST}"))


def lost_file(file: Path, problem: str) -> InputError:
    """The error for a file of a sweep's folder that cannot be rebuilt. It says what is left."""
    folder = file.parent
    left = [name for name in (_SWEEP_FILE, _MANIFEST, _STUDY) if name != file.name and (folder / name).is_file()]
    models = [f"models/{path.name}" for path in sorted(folder.glob("models/trial-*"))]
    advice = "Restore it from a copy."
    if file.name != _STUDY:
        advice = "Restore it from a copy, or from the artifacts of the sweep's MLflow run."
    if models:
        advice += " Without it, `predict` and `evaluate` still take a model's own folder."
    return InputError(
        f"{file} {problem}, and cannot be rebuilt. Nothing was changed. "
        f"What is left: {', '.join([*left, *models]) or 'nothing'}. {advice}"
    )


def _read_manifest(path: Path) -> Manifest:
    if not is_sweep(path):
        if (path / _STUDY).is_file():
            raise lost_file(path / _MANIFEST, "is missing")
        if inner := sorted(file.parent.name for file in path.glob(f"*/{_MANIFEST}")):
            raise InputError(
                f"{path} holds no {_MANIFEST} or {suite.INDEX}. Name one of the sweeps in it: {', '.join(inner)}."
            )
        problem = f"holds no {_MANIFEST}" if path.is_dir() else "is not a folder"
        raise InputError(f"{path} {problem}. Name the folder that `aspectune sweep --out` made.")
    try:
        return Manifest(**read_versioned(path / _MANIFEST, FORMAT))
    except (DamagedFile, TypeError):
        raise lost_file(path / _MANIFEST, "is damaged") from None


class SweepFolder:
    def __init__(self, path: Path) -> None:
        if tasks := suite.members(path):
            raise InputError(f"{path} holds a sweep for each of several tasks. Name one, such as {tasks[0]}.")
        self.path = path.resolve()
        stored = _read_manifest(path)
        self.manifest = replace(stored, tracking_uri=without_secrets(stored.tracking_uri))
        self._has_stored_secret = self.manifest != stored  # the first release let some passwords through
        self.sweep_file = self.path / _SWEEP_FILE
        self.manifest_file = self.path / _MANIFEST
        self.study_file = self.path / _STUDY
        self.runs_file = self.path / "mlflow.json"
        self.log_file = self.path / "sweep.log"
        self.spec = self.load_spec()

    def load_spec(self, overrides: Sequence[Override] = ()) -> SweepSpec:
        """The frozen sweep file, with these changes."""
        if not self.sweep_file.is_file():
            raise lost_file(self.sweep_file, "is missing")
        try:
            stored = tree.from_file(self.sweep_file).plain()
        except InputError as error:
            raise lost_file(self.sweep_file, f"is damaged ({error})") from None
        if not isinstance(stored, dict) or "experiment" not in stored:  # the last key; defaults would hide the loss
            raise lost_file(self.sweep_file, "is cut short")
        if has_secrets(storage := stored.get("storage") or ""):
            overrides = [Override("storage", without_secrets(storage), str(self.sweep_file)), *overrides]
        return load_spec(self.sweep_file, overrides)

    @classmethod
    def create(
        cls,
        path: Path,
        spec: SweepSpec,
        inputs: "Inputs",
        tracking_uri: str,
        address: str,
        name: str = "",
        earlier: dict[str, Any] | None = None,
    ) -> "SweepFolder":
        first = inputs.encoders[spec.models[0]]
        manifest = Manifest(
            format=FORMAT,
            id=uuid.uuid4().hex,
            name=name or path.resolve().name,
            created=time.time(),
            tracking_uri=tracking_uri,
            data=[
                {
                    "path": str(f.path.resolve()),
                    "sha256": f.sha256,
                    "documents": len(f.documents),
                    "repairs": dict(f.source.repairs),
                }
                for f in inputs.splits.files
            ],
            versions=versions(_LIBRARIES),
            spaces={model: plain_space(space) for model, space in inputs.spaces.items()},
            baseline=defaults.baseline(inputs.task, first, spec.space) if spec.baseline else None,
            encoders={name: encoder.pin() for name, encoder in inputs.encoders.items()},
            origin=str(path.resolve()),
            location=str(path.resolve()),
            address=address,
            earlier=earlier,
        )
        require_unused(path)
        try:
            with new_folder(path.resolve()) as scratch:
                write_text(scratch / _SWEEP_FILE, spec.to_yaml())
                write_json(scratch / _MANIFEST, asdict(manifest))
        except OSError:
            if is_sweep(path):  # of two sweeps started at once, one gets the folder
                require_unused(path)
            raise
        folder = cls(path)
        if folder.manifest.id != manifest.id:
            require_unused(path)
        return folder

    def _amend(self, **changes: str) -> None:
        self.manifest = replace(self.manifest, **changes)  # type: ignore[arg-type]
        write_json(self.manifest_file, asdict(self.manifest))

    def revise(self, spec: SweepSpec, address: str) -> None:
        write_text(self.sweep_file, spec.to_yaml())
        self.spec = spec
        self._amend(address=address)

    def known_runs(self) -> dict[str, Any]:
        """MLflow's run ids as last seen, and whether it then held all that the study does."""
        try:
            known = json.loads(self.runs_file.read_text(encoding="utf-8"))
            return {key: known[key] for key in ("run_id", "trials", "settled")}
        except (OSError, ValueError, KeyError, TypeError):
            return {"run_id": None, "trials": {}, "settled": False}

    @property
    def has_lost_its_runs(self) -> bool:
        """As on another computer, or when the user has deleted the store."""
        run_id = self.known_runs()["run_id"]
        return bool(run_id) and store.lacks_run(self.manifest.tracking_uri, run_id)

    def claim(self) -> None:
        """Before writing to MLflow: a copy becomes a sweep of its own, and a store left behind is replaced."""
        changes, before = {}, Path(self.manifest.location)
        if self.has_lost_its_runs or (before != self.path and os.environ.get("MLFLOW_TRACKING_URI")):
            changes["tracking_uri"] = store.chosen_uri()
        if before != self.path:
            changes["location"] = str(self.path)
            if (
                is_sweep(before)
                and not before.samefile(self.path)
                and SweepFolder(before).manifest.id == self.manifest.id
            ):
                changes |= {"id": uuid.uuid4().hex, "name": self.path.name}
        if changes:
            self.runs_file.unlink(missing_ok=True)
        if changes or self._has_stored_secret:
            self._amend(**changes)

    @property
    def spaces(self) -> dict[str, Space]:
        task, place = get_task(self.spec.task), str(self.manifest_file)
        stored = self.manifest.spaces.items()
        return {
            model: parse_space(from_python(space, "spaces", place), task) | {"model": Choice((model,))}
            for model, space in stored
        }

    def model(self, number: int) -> Path:
        return self.path / "models" / f"trial-{number}"

    def config(self, number: int) -> Path:
        return self.model(number) / "config.yaml"

    def saved_trials(self) -> list[int]:
        """The trials whose models lie in the folder."""
        numbers = (path.name.removeprefix("trial-") for path in self.path.glob("models/trial-*"))
        return sorted(int(number) for number in numbers if number.isdecimal())

    def keep_models(self, numbers: Iterable[int]) -> None:
        """Delete every other model, and whatever a crash left half written."""
        others = map(self.model, set(self.saved_trials()) - set(numbers))
        for path in (*others, *self.path.glob("models/.trial-*.partial")):
            shutil.rmtree(path, ignore_errors=True)

    @contextmanager
    def lock(self, wait: float = 0) -> Iterator[bool]:
        """Yields whether this process now is the folder's only writer. The lock ends with its process."""
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(timeout=wait)
        except (Timeout, OSError):
            yield False
            return
        try:
            yield True
        finally:
            lock.release()
