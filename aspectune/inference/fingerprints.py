"""Short hashes of a model's training texts, by which `evaluate` knows a text that the model has learnt."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from aspectune.data.document import Document
from aspectune.data.spelling import folded
from aspectune.files import write_text

_FILE = "trained_texts.json"


def fingerprint(text: str) -> str:
    """A hash that is the same for texts that differ only in letter case or spacing."""
    return hashlib.blake2b(folded(text).encode(errors="replace"), digest_size=6).hexdigest()


def fingerprints(documents: Iterable[Document]) -> set[str]:
    return {fingerprint(document.text) for document in documents if document.text.strip()}


def save_fingerprints(folder: Path, hashes: set[str]) -> None:
    write_text(folder / _FILE, json.dumps(sorted(hashes)))


def load_fingerprints(folder: Path) -> set[str]:
    """A model's hashes. An older model has none, and an owner may delete them."""
    path = folder / _FILE
    return set(json.loads(path.read_text(encoding="utf-8"))) if path.is_file() else set()
