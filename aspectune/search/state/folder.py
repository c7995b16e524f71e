"""A sweep's folder: what lies where, and who may write to it."""

import hashlib
import json
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from aspectune.data.document import Document
from aspectune.data.input_file import COPY_SUFFIX
from aspectune.errors import InputError
from aspectune.files import DamagedFile, new_folder, read_versioned, require_unused, versions, write_json, write_text
from aspectune.models.config import Config
from aspectune.planning.inputs import Inputs, baseline_of
from aspectune.planning.splits import Splits
from aspectune.planning.weak_labels import pack_documents, unpack_documents
from aspectune.redaction import has_secrets, without_secrets
from aspectune.search.state import suite
from aspectune.search.state.layout import DOCUMENTS_FILE, MANIFEST_FILE, STUDY_FILE, SWEEP_FILE, is_sweep, lost_file
from aspectune.search.state.manifest import FORMAT, EarlierSweep, Manifest
from aspectune.search.state.models import WEAK_FILE, SweepModels
from aspectune.spaces import defaults, entries, yaml_entries
from aspectune.spaces.dimensions import Choice, Space, parse_space, space_to_json
from aspectune.spaces.overrides import Override
from aspectune.spaces.spec import SweepSpec
from aspectune.spaces.sweep_file import load_spec
from aspectune.tasks import get_task

_UNLABELLED_FILE = "unlabelled.json"
_LIBRARIES = ("aspectune", "torch", "transformers", "tokenizers", "ray", "optuna", "mlflow", "scikit-learn")


class SweepFolder:
    def __init__(self, path: Path) -> None:
        """Open the folder of one task's sweep."""
        self._stored_manifest = _read_manifest(path)
        tracking_uri = without_secrets(self._stored_manifest.tracking_uri)  # format 1 let some passwords through
        self.manifest = replace(self._stored_manifest, tracking_uri=tracking_uri)
        self.path = path.resolve()
        self.sweep_file = self.path / SWEEP_FILE
        self.manifest_file = self.path / MANIFEST_FILE
        self.study_file = self.path / STUDY_FILE
        self.run_ids_file = self.path / "mlflow.json"
        self.log_file = self.path / "sweep.log"
        self.report_file = self.path / "report.html"
        self.models = SweepModels(self.path / "models")
        self.spec = self.load_spec()
        self._lock_file = self.path / ".lock"

    @classmethod
    def create(
        cls,
        path: Path,
        spec: SweepSpec,
        inputs: Inputs,
        *,
        tracking_uri: str,
        address: str,
        name: str = "",
        earlier: EarlierSweep | None = None,
        unlabelled: Sequence[str] = (),
    ) -> "SweepFolder":
        """Make a new sweep's folder, whole or not at all. It takes its own copy of data that came from memory."""
        resolved = path.resolve()
        copies = _paths_of_copies(spec, resolved)
        manifest = Manifest(
            id=uuid.uuid4().hex,
            name=name or resolved.name,
            created=time.time(),
            tracking_uri=tracking_uri,
            data=[
                replace(record, path=str(copies.get(file, record.path)))
                for file, record in zip(spec.data.files, inputs.files, strict=True)
            ],
            versions=versions(_LIBRARIES),
            spaces={encoder: space_to_json(space) for encoder, space in inputs.spaces.items()},
            baseline=baseline_of(spec, inputs),
            encoders={encoder.name: encoder.identity() for encoder in inputs.encoders.values()},
            origin=str(resolved),
            location=str(resolved),
            address=address,
            earlier=earlier,
        )
        require_unused(path)
        try:
            with new_folder(resolved) as scratch:
                for source, copy in copies.items():
                    shutil.copyfile(source, scratch / copy.name)
                write_text(scratch / SWEEP_FILE, spec.replace(data=spec.data.with_files_at(copies)).to_yaml())
                _write_splits(scratch, Splits(inputs.data, inputs.tests, inputs.weak))
                if unlabelled:
                    write_json(scratch / _UNLABELLED_FILE, unlabelled)
                write_json(scratch / MANIFEST_FILE, manifest.to_stored())
        except OSError:
            if is_sweep(path):  # of two sweeps started at once, one gets the folder
                require_unused(path)
            raise
        folder = cls(path)
        if folder.manifest.id != manifest.id:
            require_unused(path)
        return folder

    def load_spec(self, overrides: Sequence[Override] = ()) -> SweepSpec:
        """The frozen sweep file, with these changes."""
        if not self.sweep_file.is_file():
            raise lost_file(self.sweep_file, "is missing")
        try:
            stored = yaml_entries.from_file(self.sweep_file).plain()
        except InputError as error:
            raise lost_file(self.sweep_file, f"is damaged ({error})") from None
        if not isinstance(stored, dict) or "experiment" not in stored:  # the last key; defaults would hide the loss
            raise lost_file(self.sweep_file, "is cut short")
        storage = stored.get("storage") or ""
        if has_secrets(storage):
            overrides = [Override("storage", without_secrets(storage), str(self.sweep_file)), *overrides]
        return load_spec(self.sweep_file, overrides)

    @property
    def spaces(self) -> dict[str, Space]:
        """Each encoder's full space, as it was when the sweep began."""
        task, location = get_task(self.spec.task), str(self.manifest_file)
        return {
            encoder: parse_space(entries.from_python(space, "spaces", location), task) | {"model": Choice((encoder,))}
            for encoder, space in self.manifest.spaces.items()
        }

    @cached_property
    def default_config(self) -> Config:
        """The centre of the first encoder's space."""
        return defaults.centre(next(iter(self.spaces.values())))

    def config_file(self, name: str) -> Path:
        """Of a model that holds none."""
        return self.path / "configs" / f"{name}.yaml"

    def save_config(self, name: str, config: Config, seed: int) -> Path:
        path = self.config_file(name)
        path.parent.mkdir(exist_ok=True)
        write_text(path, self.config_as_yaml(config, seed))
        return path

    def config_as_yaml(self, config: Config, seed: int) -> str:
        """The sweep file of one run."""
        lacks_weak_labels = config.weak_epochs and not self.spec.data.weak
        comment = "# It has learnt weak labels that the sweep did not begin with. Pass yours with --weak.\n"
        return (comment if lacks_weak_labels else "") + self.spec.fixed_to(config, seed).to_yaml()

    def read_splits(self) -> Splits:
        path = self.path / DOCUMENTS_FILE
        try:
            return TypeAdapter(Splits).validate_python(json.loads(path.read_bytes()))
        except FileNotFoundError:
            raise lost_file(path, "is missing") from None
        except ValueError:
            raise lost_file(path, "is damaged") from None

    def save_splits(self, splits: Splits) -> None:
        _write_splits(self.path, splits)

    def read_unlabelled(self) -> list[str]:
        path = self.path / _UNLABELLED_FILE
        try:
            return list(json.loads(path.read_text(encoding="utf-8"))) if path.is_file() else []
        except ValueError:
            raise InputError(f"{path} is damaged. Pass the texts again: aspectune finish --unlabelled FILE") from None

    def save_unlabelled(self, texts: Sequence[str]) -> None:
        write_json(self.path / _UNLABELLED_FILE, texts)

    @property
    def weak_file(self) -> str | None:
        """The file with the weak labels that `finish` was last given."""
        files = self.path.glob(WEAK_FILE.format("*"))
        return max(files, key=lambda file: file.stat().st_mtime, default=Path()).name or None

    def read_weak_labels(self, weak_file: str | None) -> bytes:
        """The packed documents in a file within the folder. Without one, those that the sweep began with."""
        if weak_file is None:
            return pack_documents(self.read_splits().weak)
        try:
            packed = (self.path / weak_file).read_bytes()
            unpack_documents(packed)
        except (FileNotFoundError, ValueError):
            advice = "Pass the weak labels again: aspectune finish --weak FILE"
            raise InputError(f"{self.path / weak_file} is missing or damaged. {advice}") from None
        return packed

    def save_weak_labels(self, documents: list[Document]) -> None:
        """Keep these for `finish`, in place of any that it was given before."""
        packed = pack_documents(documents)
        path = self.path / WEAK_FILE.format(hashlib.sha256(packed).hexdigest()[:16])
        write_text(path, packed.decode())
        for earlier in set(self.path.glob(WEAK_FILE.format("*"))) - {path}:
            earlier.unlink()

    def save_spec(self, spec: SweepSpec) -> None:
        write_text(self.sweep_file, spec.to_yaml())
        self.spec = spec

    def save_manifest(self, manifest: Manifest) -> None:
        """Store the manifest, if it differs from the stored one."""
        if manifest != self._stored_manifest:
            write_json(self.manifest_file, manifest.to_stored())
        self.manifest = self._stored_manifest = manifest

    def is_driven(self) -> bool:
        """Whether a process is driving the sweep now."""
        if not self._lock_file.exists():
            return False
        with self.lock() as is_free:
            return not is_free

    @contextmanager
    def lock(self, wait_seconds: float = 0) -> Iterator[bool]:
        """Try to become the folder's only writer, and yield whether that worked. The lock ends with its process."""
        lock = FileLock(self._lock_file)
        try:
            lock.acquire(timeout=wait_seconds)
        except (Timeout, OSError):
            yield False
            return
        try:
            yield True
        finally:
            lock.release()


def _write_splits(folder: Path, splits: Splits) -> None:
    stored = TypeAdapter(Splits).dump_python(splits, exclude_defaults=True)
    write_text(folder / DOCUMENTS_FILE, json.dumps(stored, default=sorted))  # `sorted` turns a set into a list


def _paths_of_copies(spec: SweepSpec, folder: Path) -> dict[Path, Path]:
    """Where in the folder each copy of data from memory goes."""
    paths: dict[Path, Path] = {}
    for file in dict.fromkeys(spec.data.files):
        if file.name.endswith(COPY_SUFFIX):
            is_taken = folder / file.name in paths.values()
            paths[file] = folder / (f"{len(paths)}-{file.name}" if is_taken else file.name)
    return paths


def _read_manifest(path: Path) -> Manifest:
    if tasks := suite.members(path):
        raise InputError(f"{path} holds a sweep for each of several tasks. Name one, such as {tasks[0]}.")
    if is_sweep(path):
        try:
            stored = read_versioned(path / MANIFEST_FILE, FORMAT)
        except DamagedFile:
            raise lost_file(path / MANIFEST_FILE, "is damaged") from None
        try:
            return Manifest.from_stored(stored)
        except (KeyError, TypeError, ValueError):
            raise lost_file(path / MANIFEST_FILE, "is damaged") from None
    if (path / STUDY_FILE).is_file():
        raise lost_file(path / MANIFEST_FILE, "is missing")
    if inner := sorted(file.parent.name for file in path.glob(f"*/{MANIFEST_FILE}")):
        raise InputError(
            f"{path} holds no {MANIFEST_FILE} or {suite.INDEX_FILE}. Name one of the sweeps in it: {', '.join(inner)}."
        )
    problem = f"holds no {MANIFEST_FILE}" if path.is_dir() else "is not a folder"
    raise InputError(f"{path} {problem}. Name the folder that `aspectune sweep --out` made.")
