"""What a column holds, going by its first filled cells."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from aspectune.data.labels import is_polarity, is_polarity_in_any_language
from aspectune.data.spans import TARGET_MARK
from aspectune.data.tables.cells import cell_text, structure
from aspectune.data.tables.table import Table, is_blank

SAMPLE = 2000
MOSTLY = 0.8
FEW_VALUES = 7

_NO_TERM = re.compile(r"[\[<(]?(no[ _-]?(aspect)?[ _-]?(term|target|category|aspect)|implicit|null|none)[\]>)]?", re.I)
_RATINGS = {"good", "bad", "ok", "okay", "great", "poor", "excellent", "terrible", "fair", "gut", "schlecht"}


def filled(table: Table, index: int) -> list[object]:
    return list(islice((row.cells[index] for row in table.rows if not is_blank(row.cells[index])), SAMPLE))


def words(table: Table, index: int) -> list[str]:
    return [text.lower() for text in map(cell_text, filled(table, index)) if text]


def has_gaps(table: Table, index: int) -> bool:
    return not all(cell_text(row.cells[index]) for row in table.rows[:SAMPLE])


def word_count(table: Table, index: int) -> int:
    cells = (row.cells[index] for row in table.rows[:SAMPLE])
    return sum(len(cell.split()) for cell in cells if isinstance(cell, str) and structure(cell) is None)


def are_mostly(test: Callable[[str], object], values: Sequence[str]) -> bool:
    return sum(bool(test(value)) for value in values) > MOSTLY * len(values)


def is_number(text: str) -> bool:
    return text.lstrip("+-\N{MINUS SIGN}").replace(".", "", 1).isdecimal()


def is_numeric(table: Table, index: int, if_empty: bool = False) -> bool:
    values = words(table, index)
    return are_mostly(is_number, values) if values else if_empty


def is_rating(value: str) -> bool:
    return is_polarity_in_any_language(value) or value.lower() in _RATINGS


def is_polar(table: Table, index: int, *, in_any_language: bool = True) -> bool:
    values, test = words(table, index), is_polarity_in_any_language if in_any_language else is_polarity
    return any(map(test, values)) and (len(set(values)) <= FEW_VALUES or are_mostly(test, values))


def lists_polarities(table: Table, index: int) -> bool:
    """Whether its cells hold several polarities, as a list or with a mark between them."""
    cells = [listed_values(cell) for cell in filled(table, index)]
    values = [text for cell in cells for text in map(cell_text, cell) if text]
    return not is_polar(table, index) and are_mostly(is_polarity_in_any_language, values)


def has_target_marks(table: Table, text: int) -> bool:
    return are_mostly(lambda cell: TARGET_MARK in cell, [str(cell) for cell in filled(table, text)])


def listed_values(cell: object) -> list[object]:
    listed = flat_list(cell)
    return list(re.split("[;|,]", cell_text(cell))) if listed is None else listed


def term_text(value: object) -> str:
    """A term or a category, which is empty where a placeholder says that there is none."""
    text = " ".join(map(str, value)) if isinstance(value, list | tuple) else cell_text(value)
    return "" if _NO_TERM.fullmatch(text) else text


def flat_list(cell: object) -> list[object] | None:
    """The values of a cell that is a list of plain values."""
    held = structure(cell)
    is_flat = isinstance(held, list | tuple) and not any(isinstance(value, list | tuple | dict) for value in held)
    return list(held) if is_flat else None


def text_in(cell: object) -> str:
    """A text, which may be written as a list of its words."""
    tokens = flat_list(cell)
    if tokens and all(isinstance(token, str) for token in tokens):
        return " ".join(map(str, tokens))
    return cell if isinstance(cell, str) else cell_text(cell)


class Quotes:
    """How far some values are words from the texts that they stand beside."""

    def __init__(self, values_and_texts: Iterable[tuple[object, str]]) -> None:
        named = ((term_text(value), text) for value, text in values_and_texts)
        pairs = [(value.casefold(), text.casefold()) for value, text in islice(named, SAMPLE) if value and text]
        self.count = len(pairs)
        self.distinct = len({value for value, _ in pairs})
        self.share = sum(_is_quoted(value, text) for value, text in pairs) / (self.count or 1)

    @property
    def mostly(self) -> bool:
        return self.share > MOSTLY

    @property
    def are_surely_terms(self) -> bool:
        """A category such as "food" may stand in its texts too, but there are few of them."""
        return self.mostly and self.distinct > FEW_VALUES and self.distinct > min(self.count / 5, 100)


def _is_quoted(value: str, text: str) -> bool:
    if is_number(value) or is_polarity(value):
        return False
    if len(value) < 3 and value.isascii():
        return value in re.split(r"\W+", text)
    return "".join(value.split()) in "".join(text.split())


def quotes(table: Table, index: int, text: int) -> Quotes:
    """Of a column, whose cells may be lists."""
    rows = (row for row in table.rows if not is_blank(row.cells[index]))
    return Quotes(
        (value, text_in(row.cells[text])) for row in islice(rows, SAMPLE) for value in listed_values(row.cells[index])
    )
