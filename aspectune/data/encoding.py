"""Telling a text file's encoding."""

import re
from itertools import islice

import chardet

_WESTERN = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_WORD_BEYOND_ASCII = r"[A-Za-z]{0,20}[^\0-\x7f][^\0-@]{0,20}"
_ENOUGH_WORDS = 5  # beyond ASCII; with fewer, chardet's choice among all encodings is little better than chance
_WORDS_SAMPLED, _WORDS_SHOWN = 1000, 3


def detect_encoding(content: bytes) -> str:
    """UTF-8 with a damaged byte is still UTF-8, so that reading it fails there, and garbles nothing."""
    if _is_mostly_utf8(content):
        return "utf-8-sig"
    words = islice(re.finditer(_WORD_BEYOND_ASCII.encode(), content), _WORDS_SAMPLED)
    if len({word[0] for word in words}) < _ENOUGH_WORDS:
        return western_encoding(content)
    found = chardet.detect(content, max_bytes=len(content), prefer_superset=True, compat_names=False)
    return found["encoding"] or "utf-8"


def western_encoding(content: bytes) -> str:
    """Unicode, or else Windows-1252, or what an XML file declares in its place."""
    found = chardet.detect(content, include_encodings=_WESTERN, max_bytes=len(content) + 1, compat_names=False)
    declared = re.match(rb"<\?xml[^>]*encoding=[\"'](?!(?i:utf))([\w-]+)", content)
    return declared[1].decode() if declared and found["encoding"] == "cp1252" else found["encoding"] or "utf-8"


def telling_words(text: str) -> list[re.Match[str]]:
    """A few words that would show a wrong encoding. Each has another character beyond ASCII."""
    words, seen = [], set[str]()
    for word in islice(re.finditer(_WORD_BEYOND_ASCII, text), _WORDS_SAMPLED):
        if new := {character for character in word[0] if not character.isascii()} - seen:
            words.append(word)
            seen |= new
    return words[:_WORDS_SHOWN]


def _is_mostly_utf8(content: bytes) -> bool:
    """In any other encoding, few of the bytes beyond ASCII happen to form a character. UTF-16 has zero bytes."""
    whole = content.decode("utf-8", "ignore")
    damaged_count = len(content.decode("utf-8", "replace")) - len(whole)
    beyond_ascii_count = len(whole) - len(whole.encode("ascii", "ignore"))
    by_chance = content.count("ß".encode("cp1252"))  # which forms one with any quote or dash after it
    return b"\0" not in content and damaged_count <= beyond_ascii_count - by_chance
