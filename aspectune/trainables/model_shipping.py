"""How a model's files travel to a node, through Ray's object store."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ray
from filelock import FileLock
from ray import cloudpickle

from aspectune.files import new_folder

CHUNK_BYTES = 32 * 2**20

Chunks = dict[str, list[Any]]  # for each file's name, Ray's references to its chunks


def pack_model(folder: Path) -> bytes:
    """Put a saved model's files into Ray, where they stay until the command ends."""
    packed: bytes = cloudpickle.dumps(put_files(filter(Path.is_file, folder.iterdir())))
    return packed


def unpack_model(packed: bytes, folder: Path) -> None:
    """Write it into a new folder, unless another worker on this node has."""
    get_files(cloudpickle.loads(packed), folder)


def put_files(paths: Iterable[Path]) -> Chunks:
    files = {}
    for path in paths:
        with path.open("rb") as stream:
            files[path.name] = [ray.put(stream.read(CHUNK_BYTES)) for _ in range(0, path.stat().st_size, CHUNK_BYTES)]
    return files


def get_files(files: Chunks, folder: Path) -> None:
    with FileLock(f"{folder}.lock"):
        if folder.exists():
            return
        with new_folder(folder) as scratch:
            for name, chunks in files.items():
                with (scratch / name).open("wb") as stream:
                    stream.writelines(map(ray.get, chunks))
