"""The encoders that are chosen from when the user names none."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_PASSAGES, _PASSAGE_CHARACTERS = 40, 300
_CLEAR_MAJORITY = 0.8


class Listed(NamedTuple):
    name: str
    parameters: float
    body_parameters: float  # without the embedding tables
    layers: int


_MULTILINGUAL_MINILM = Listed("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 118e6, 21e6, 12)

SHORTLISTS: dict[str, tuple[Listed, ...]] = {  # each from the quickest to the best
    "English": (
        Listed("sentence-transformers/all-MiniLM-L6-v2", 23e6, 11e6, 6),
        Listed("sentence-transformers/all-MiniLM-L12-v2", 33e6, 21e6, 12),
        Listed("FacebookAI/roberta-base", 125e6, 85e6, 12),
        Listed("FacebookAI/roberta-large", 355e6, 303e6, 24),
    ),
    "German": (
        _MULTILINGUAL_MINILM,
        Listed("distilbert/distilbert-base-german-cased", 67e6, 43e6, 6),
        Listed("deepset/gbert-base", 110e6, 85e6, 12),
        Listed("deepset/gbert-large", 336e6, 303e6, 24),
    ),
    "other or mixed languages": (
        _MULTILINGUAL_MINILM,
        Listed("FacebookAI/xlm-roberta-base", 278e6, 85e6, 12),
        Listed("FacebookAI/xlm-roberta-large", 560e6, 303e6, 24),
    ),
}


def language_of(texts: Sequence[str]) -> str | None:
    """Its ISO code, or None if they are mixed. Neighbours are taken together, as a short text is often mistaken."""
    import py3langid  # slow to import

    starts = range(0, len(texts), max(1, len(texts) // _PASSAGES))
    passages = (" ".join(texts[start : start + 4])[:_PASSAGE_CHARACTERS] for start in starts)
    ((code, count),) = Counter(py3langid.classify(passage)[0] for passage in passages).most_common(1)
    return str(code) if count >= _CLEAR_MAJORITY * len(starts) else None


def shortlist_name(language: str | None) -> str:
    """The key in `SHORTLISTS`."""
    return {"en": "English", "de": "German"}.get(language or "", "other or mixed languages")
