"""Offsets of opinion targets, checked against the text they point into."""

import re
from collections.abc import Container, Mapping

from aspectune.data.origin import Origin
from aspectune.errors import brief

Span = tuple[int, int] | tuple[None, None]
NO_SPAN = (None, None)
TARGET_MARK = "$T$"
INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"  # a soft hyphen, spaces without width, and marks of direction
_GAP = " * "
_INSIDE_A_SPACED_WORD = re.compile(r"((?=\w)[\0-\u04ff\u1e00-\u1eff]){2}")  # Latin, Greek and Cyrillic
_MOST_OVERSHOOT = 3  # characters, such as a line end that was cut from the text after labelling


def read_span(origin: Origin, line: int, text: str, attributes: Mapping[str, str]) -> Span:
    """The span that an `Opinion` element means. Two segments are joined, gap included."""
    start, end, start2, end2 = (_offset(origin, line, name, attributes) for name in ("from", "to", "from2", "to2"))
    target = attributes.get("target", "" if end else "NULL").strip()
    if target == "NULL" and text[start:end] != "NULL":
        if start or end:
            origin.repairs.add(line, "NULL target with offsets, read as having no span")
        return NO_SPAN
    if end2:
        origin.repairs.add(line, "target in two segments, joined into one span")
        start, end = min(start, start2), max(end, end2)

    if origin.mends_offsets_by_words and not end2:
        if not target:
            start, end = _mended_without_target(origin, line, text, start, end)
        elif 0 <= start < end <= len(text) and text[start:end] != target and _are_alike(text[start:end], target):
            origin.repairs.add(line, "target differs from the text in white space, offsets kept")
            stretch = text[start:end]
            return end - len(stretch.lstrip()), start + len(stretch.rstrip())

    in_range = 0 <= start < end <= len(text)
    if in_range and (not target or end2 or text[start:end] == target):
        return start, end
    if target:
        pieces = target.split(_GAP)
        if in_range and _covers(text[start:end], pieces):
            if len(pieces) == 1:
                origin.repairs.add(line, "target differs from the text in case, offsets kept")
            return start, end
        if in_range and len(pieces) > 1 and text[start:end].lower().startswith(pieces[0].lower()):
            origin.repairs.add(line, "offsets cover only the first part of a target with a gap, kept as they are")
            return start, end
        start16, end16 = _from_utf16(text, start), _from_utf16(text, end)
        if start16 < end16 and _covers(text[start16:end16], pieces):
            origin.repairs.add(line, "offsets counted in UTF-16, converted to code points")
            return start16, end16
        if nearest := _nearest(text, pieces, start):
            origin.repairs.add(line, "offsets miss their target, moved to its nearest occurrence")
            return nearest
    if in_range:
        origin.repairs.add(line, "target not found in the text, offsets kept")
        return start, end
    origin.repairs.add(line, "offsets unusable and target not found, opinion kept without a span")
    return NO_SPAN


def _mended_without_target(origin: Origin, line: int, text: str, start: int, end: int) -> tuple[int, int]:
    """Nothing but the edges of words can tell whether offsets count emoji twice, as a browser does."""
    converted = _from_utf16(text, start), _from_utf16(text, end)
    is_in_utf16_range = 0 <= start < end <= len(text.encode("utf-16-le")) // 2
    if is_in_utf16_range and converted != (start, end):
        fits, fits_converted = _covers_whole_words(text, start, end), _covers_whole_words(text, *converted)
        if not fits and (fits_converted or end > len(text)):
            origin.repairs.add(line, "offsets counted in UTF-16, converted to code points")
            return converted
        if fits == fits_converted:
            origin.repairs.add(line, "offsets after an emoji kept, which is wrong if they count in UTF-16")
    elif origin.purpose == "gold" and end <= len(text) and cuts_a_spaced_word(text, start, end):
        origin.repairs.add(line, "offsets cut a word, kept as they are")
    if start < len(text) < end <= len(text) + _MOST_OVERSHOOT:
        origin.repairs.add(line, "span ends just past the text, clipped to it")
        return start, len(text)
    return start, end


def fits(text: str, start: int, end: int, target: str) -> bool:
    """Whether offsets fall on their target; or, without one, on whole words."""
    return text[start:end] == target if target else _covers_whole_words(text, start, end)


def moved(span: Span, source: str, text: str) -> Span:
    """The span of `text` that a span of `source` stands for. The two differ in spaces or marks, or in their start."""
    start, end = span
    if source == text or start is None or end is None:
        return span
    shared = r"\S" if "".join(source.split()).endswith("".join(text.split())) else r"\w"
    in_source, in_text = ([mark.start() for mark in re.finditer(shared, version)] for version in (source, text))
    from_the_end = zip(reversed(in_source), reversed(in_text), strict=False)
    covered = [new for old, new in from_the_end if start <= old < end]
    return (covered[-1], covered[0] + 1) if covered else NO_SPAN


def _covers_whole_words(text: str, start: int, end: int) -> bool:
    stretch = text[start:end]
    cuts_a_word = any(edge and re.fullmatch(r"\w\w", text[edge - 1 : edge + 1]) for edge in (start, end))
    return end <= len(text) and bool(stretch) and stretch == stretch.strip() and not cuts_a_word


def cuts_a_spaced_word(text: str, start: int, end: int) -> bool:
    return any(edge and _INSIDE_A_SPACED_WORD.fullmatch(text[edge - 1 : edge + 1]) for edge in (start, end))


def _are_alike(stretch: str, target: str) -> bool:
    return "".join(stretch.split()) == "".join(target.split())


def locate(origin: Origin, line: int, text: str, target: str, taken: Container[int | None]) -> Span:
    """The span of a target that is given without offsets: its first occurrence that is free, as a word if it is one."""
    pattern = r"\s+".join(map(re.escape, target.split()))
    for whole in (rf"(?<!\w){pattern}(?!\w)", pattern):
        if spans := [match.span() for match in re.finditer(whole, text, re.IGNORECASE)]:
            if len(spans) > 1:
                origin.repairs.add(line, "target without offsets occurs more than once, taken at its first free place")
            return next((span for span in spans if span[0] not in taken), spans[0])
    origin.repairs.add(line, "target not found in the text, opinion kept without a span")
    return NO_SPAN


def with_target_filled_in(marked: str, target: str) -> tuple[str, Span]:
    """A text that has `TARGET_MARK` in its target's place, and the span of the first."""
    start = marked.index(TARGET_MARK)
    return marked.replace(TARGET_MARK, target), (start, start + len(target))


def span_of_words(origin: Origin, line: int, text: str, first: int, stop: int) -> Span:
    """The span from word `first` up to word `stop`, where spaces separate the words and they count from 0."""
    words = [match.span() for match in re.finditer(r"\S+", text)]
    if not 0 <= first < stop <= len(words):
        problem = f"the target is words {first} to {stop - 1}, and the text has {len(words)} words"
        raise origin.error(line, f"{problem}. Count them from 0, with spaces between them.")
    return words[first][0], words[stop - 1][1]


def _offset(origin: Origin, line: int, name: str, attributes: Mapping[str, str]) -> int:
    value = attributes.get(name, "").strip() or "0"
    try:
        return int(value.removesuffix(".0"))  # as pandas writes a column with gaps
    except ValueError:
        raise origin.error(line, f"the offset {name}={brief(value)} is not a whole number. Fix it.") from None


def _covers(stretch: str, pieces: list[str]) -> bool:
    stretch, first, last = stretch.lower(), pieces[0].lower(), pieces[-1].lower()
    return stretch == first if len(pieces) == 1 else stretch.startswith(first) and stretch.endswith(last)


def _from_utf16(text: str, offset: int) -> int:
    return len(text.encode("utf-16-le")[: 2 * max(offset, 0)].decode("utf-16-le", errors="ignore"))


def _nearest(text: str, pieces: list[str], start: int) -> tuple[int, int] | None:
    first, *others = (re.compile(re.escape(piece), re.IGNORECASE) for piece in pieces)
    for match in sorted(first.finditer(text), key=lambda match: abs(match.start() - start)):
        end = match.end()
        for piece in others:
            following = piece.search(text, end)
            if not following:
                break
            end = following.end()
        else:
            return match.start(), end
    return None
