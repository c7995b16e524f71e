"""Short hashes of a model's training texts, by which a text that the model has learnt is known.

Anyone who has them can confirm that a text was trained on. So they stay in the user's own folders.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

from aspectune.data.copies import copy_key
from aspectune.data.document import Document
from aspectune.data.spelling import folded
from aspectune.files import write_text

FINGERPRINTS_FILE = "trained_texts.json"
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")
_TELLING_LENGTH = 30  # a shorter sentence may be in two reviews by chance


def fingerprints(documents: Iterable[Document]) -> set[str]:
    """Of each text and of its longer sentences, so that a review and its sentences know each other."""
    hashes = set()
    for document in documents:
        if not document.is_blank:
            sentences = (key for key in _sentence_keys(document) if len(key) >= _TELLING_LENGTH)
            hashes |= set(map(_hash, (copy_key(document.text), *sentences)))
    return hashes


def save_fingerprints(folder: Path, hashes: set[str]) -> None:
    write_text(folder / FINGERPRINTS_FILE, json.dumps(sorted(hashes)))


def load_fingerprints(folder: Path) -> set[str]:
    """A model's hashes. An export has none, and an owner may delete them."""
    path = folder / FINGERPRINTS_FILE
    return set(json.loads(path.read_text(encoding="utf-8"))) if path.is_file() else set()


def is_among(document: Document, hashes: set[str]) -> bool:
    """Whether the text is known, or most of it. Older models hold the hashes of texts that kept their spaces."""
    if _hash(copy_key(document.text)) in hashes or _hash(folded(document.text)) in hashes:
        return True
    keys = _sentence_keys(document)
    return 2 * sum(len(key) for key in keys if _hash(key) in hashes) > sum(map(len, keys))


def _sentence_keys(document: Document) -> list[str]:
    return list(map(copy_key, _BETWEEN_SENTENCES.split(document.text)))


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
