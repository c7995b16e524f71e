"""Short hashes of a model's training texts, by which a text that the model has learnt is known.

Anyone who has them can confirm that a text was trained on. So they stay in the user's own folders.
"""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from aspectune.data.copies import copy_key
from aspectune.data.document import Document
from aspectune.data.spelling import folded
from aspectune.files import write_text

FINGERPRINTS_FILE = "trained_texts.json"


def fingerprints(documents: Iterable[Document]) -> set[str]:
    return {_hash(copy_key(document.text)) for document in documents if not document.is_blank}


def save_fingerprints(folder: Path, hashes: set[str]) -> None:
    write_text(folder / FINGERPRINTS_FILE, json.dumps(sorted(hashes)))


def load_fingerprints(folder: Path) -> set[str]:
    """A model's hashes. An export has none, and an owner may delete them."""
    path = folder / FINGERPRINTS_FILE
    return set(json.loads(path.read_text(encoding="utf-8"))) if path.is_file() else set()


def is_among(document: Document, hashes: set[str]) -> bool:
    """Older models hold the hashes of texts that kept their spaces."""
    return _hash(copy_key(document.text)) in hashes or _hash(folded(document.text)) in hashes


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
