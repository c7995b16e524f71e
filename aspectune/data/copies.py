"""When two texts are the same. The split, the folds and every check for overlap go by this."""

import unicodedata

import regex

_UNSEEN = regex.compile(r"[\s\p{Cf}]+")


def copy_key(text: str) -> str:
    """What all copies of a text share, whatever their letter case, spacing, or form of accents."""
    key: str = _UNSEEN.sub("", unicodedata.normalize("NFKC", text).casefold())
    return key
