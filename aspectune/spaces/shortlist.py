"""The encoders that are chosen from when the user names none."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_PASSAGES, _PASSAGE_CHARACTERS = 40, 300
_CLEAR_MAJORITY = 0.8
ENOUGH_STEPS = 320  # a few hundred texts need more epochs than the default to get there


class Listed(NamedTuple):
    name: str
    parameters: float
    body_parameters: float  # without the embedding tables
    usual_epochs: int
    least_steps: int = 0  # with fewer, it is worse than the next smaller one


_MULTILINGUAL_MINILM = Listed("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 118e6, 21e6, 6)

SHORTLISTS: dict[str, tuple[Listed, ...]] = {  # each from the quickest to the best
    "English": (
        Listed("sentence-transformers/all-MiniLM-L6-v2", 23e6, 11e6, 6),
        Listed("sentence-transformers/all-MiniLM-L12-v2", 33e6, 21e6, 6),
        Listed("FacebookAI/roberta-base", 125e6, 85e6, 4),
        Listed("FacebookAI/roberta-large", 355e6, 303e6, 3, ENOUGH_STEPS),
    ),
    "German": (
        _MULTILINGUAL_MINILM,
        Listed("distilbert/distilbert-base-german-cased", 67e6, 43e6, 4),
        Listed("deepset/gbert-base", 110e6, 85e6, 4),
        Listed("deepset/gbert-large", 336e6, 303e6, 3, ENOUGH_STEPS),
    ),
    "other or mixed languages": (
        _MULTILINGUAL_MINILM,
        Listed("FacebookAI/xlm-roberta-base", 278e6, 85e6, 4),
        Listed("FacebookAI/xlm-roberta-large", 560e6, 303e6, 3, ENOUGH_STEPS),
    ),
}


def language_of(texts: Sequence[str]) -> str:
    """The key in `SHORTLISTS`. Neighbouring texts are taken together, as a short one alone is often mistaken."""
    import py3langid  # slow to import

    starts = range(0, len(texts), max(1, len(texts) // _PASSAGES))
    passages = (" ".join(texts[start : start + 4])[:_PASSAGE_CHARACTERS] for start in starts)
    ((code, count),) = Counter(py3langid.classify(passage)[0] for passage in passages).most_common(1)
    names = {"en": "English", "de": "German"}
    return names[code] if code in names and count >= _CLEAR_MAJORITY * len(starts) else "other or mixed languages"
