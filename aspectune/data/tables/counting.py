"""How a table's offsets count: characters or words, from 0 or from 1, with or without their end."""

import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from aspectune.data.spans import cuts_a_spaced_word, fits

_NUMBER = re.compile(r"(?<![\d.])(?:(?<![\d-])-)?\d{1,9}")
_FEWEST_WITHOUT_WORDS = 5


class Offsets(NamedTuple):
    text: str
    start: int
    end: int
    target: str


class Counting(NamedTuple):
    counts_words: bool = False
    first: int = 0
    includes_end: bool = False

    def __str__(self) -> str:
        unit = "words" if self.counts_words else "characters"
        return f"{unit} from {self.first}" + (", and include their end" if self.includes_end else "")

    def in_characters(self, text: str, start: int, end: int) -> tuple[int, int]:
        """As Python counts. Words that the text lacks give an empty span at its end."""
        start, end = start - self.first, end - self.first + self.includes_end
        if not self.counts_words:
            return start, end
        words = [match.span() for match in re.finditer(r"\S+", text)]
        return (words[start][0], words[end - 1][1]) if 0 <= start < end <= len(words) else (len(text), len(text))

    def share_that_fit(self, all_offsets: Sequence[Offsets]) -> float:
        return sum(map(self._fits, all_offsets)) / (len(all_offsets) or 1)

    def _fits(self, offsets: Offsets) -> bool:
        text, target = offsets.text, "".join(offsets.target.casefold().split())
        start, end = self.in_characters(*offsets[:3])
        return "".join(text[start:end].casefold().split()) == target if target else fits(text, start, end, "")


USUAL = Counting()
_ALL = [Counting(*choices) for choices in product((False, True), (0, 1), (False, True))]


def best_counting(all_offsets: Sequence[Offsets]) -> Counting:
    """The usual one, unless another fits clearly more. Without targets, only cut words speak against it."""
    telling = [one for one in all_offsets if one.target]
    if not telling and len(all_offsets) >= _FEWEST_WITHOUT_WORDS:
        cut = sum(cuts_a_spaced_word(*one[:3]) or one.start == one.end for one in all_offsets)
        fitting = (counting for counting in _ALL if counting.share_that_fit(all_offsets) == 1)
        return next(fitting, USUAL) if 2 * cut > len(all_offsets) else USUAL
    if not telling or USUAL.share_that_fit(telling) >= 0.5:
        return USUAL
    best = max(_ALL, key=lambda counting: counting.share_that_fit(telling))
    return best if best.share_that_fit(telling) > 0.5 else USUAL


def numbers_in(value: object) -> list[int]:
    """Those of packed offsets, such as `4:10`, `4--10` or `[4, 10]`."""
    return [int(number) for number in _NUMBER.findall(str(value)[:10_000])]
