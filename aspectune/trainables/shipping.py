"""Encoders travel to the workers through Ray, so a node needs neither the hub nor the driver's files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
from filelock import FileLock

from aspectune.files import new_folder
from aspectune.models.encoder import Encoder

CHUNK_BYTES = 32 * 2**20

Parcel = dict[str, list[Any]]  # references to each file's chunks


def pack(encoder: Encoder) -> Parcel:
    parcel: Parcel = {}
    for path in encoder.files():
        with path.open("rb") as stream:
            chunks = parcel[path.name] = []
            while chunk := stream.read(CHUNK_BYTES):
                chunks.append(ray.put(chunk))
    return parcel


def unpack(encoder: Encoder, parcel: Parcel, folder: Path) -> Encoder:
    """The first worker on a node writes the files, and the others find them there."""
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            with new_folder(folder) as scratch:
                for name, chunks in parcel.items():
                    with (scratch / name).open("wb") as stream:
                        for chunk in chunks:
                            stream.write(ray.get(chunk))
    return replace(encoder, folder=folder)
