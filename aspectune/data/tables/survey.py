"""Every field of a table, nested ones too, with what its name and its first values suggest."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cached_property
from itertools import islice
from typing import Any

from aspectune.data.tables.cells import cell_text, structure
from aspectune.data.tables.contents import (
    MOSTLY,
    Quotes,
    are_mostly,
    flat_list,
    is_number,
    is_rating,
    listed_values,
    term_text,
    text_in,
)
from aspectune.data.tables.paths import EACH, Place, parse_path, paths_in
from aspectune.data.tables.table import USUAL_NAMES, Row, Table, plain_name

_ROWS, _MOST_FIELDS = 400, 300
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[\u0e00-\u0eff\u1780-\u17ff]{1,5}|[^\W\d_][^\s]*")
_WORDS_OF_A_SENTENCE = 4.5
_LONGEST_BY_CHANCE = 20  # characters of a text that two people may write, such as "Good app"
_TEXT_NAME = re.compile(r"\b(te[xk][st]\w*|sentence|review|comment|content|tokens?|words|headline|tweet)s?\b")
_NO_TEXT_NAME = re.compile(r"reply|response|answer|antwort|output|prompt|instruction|reason|\bids?\b")
_DERIVED_NAME = re.compile(r"clean|translat|process|token|title|summary|subject")
_LABEL_NAMES = {name for role in ("category", "polarity", "target", "labels") for name in USUAL_NAMES[role]}


def per_word(cell: object) -> list[str]:
    """The values of a list, or those between spaces."""
    return [str(value) for value in flat_list(cell) or cell_text(cell).split()]


class Field:
    def __init__(self, survey: "Survey", path: str) -> None:
        self.survey, self.path = survey, path
        self.parsed = parse_path(path, survey.names)
        self.is_nested = bool(self.parsed and self.parsed.steps)
        self.scope = "*" if self.parsed and self.parsed.is_plural else ""  # the list whose items have this field
        if self.is_nested and self.scope:
            self.scope = path[: max(path.rfind(EACH), path.rfind(".*")) + len(EACH)]
        self.name = plain_name(re.sub(r"\[\d+\]", "", path.removeprefix(self.scope)))

    @cached_property
    def columns(self) -> set[int]:
        return set(self.parsed.columns.values()) if self.parsed else set()

    @cached_property
    def cells(self) -> dict[Place, Any]:
        """Those that are filled. A place begins with the number of its row."""
        by_row = map(self.parsed.values, self.survey.rows) if self.parsed else ()
        found = (((number, *place), cell) for number, cells in enumerate(by_row) for place, cell in cells.items())
        return {place: cell for place, cell in found if cell_text(cell) not in ("", "[]", "{}")}

    @cached_property
    def parts(self) -> list[tuple[Place, str]]:
        """A list in a column is several values, and a list further down is the words of one."""
        lists = ((place, [cell] if self.scope else listed_values(cell)) for place, cell in self.cells.items())
        return [(place, text) for place, values in lists for text in map(term_text, values) if text.strip("_")]

    @cached_property
    def values(self) -> list[str]:
        return [value.strip().casefold() for _, value in self.parts]

    @cached_property
    def distinct(self) -> int:
        return len(set(self.values))

    @cached_property
    def is_numeric(self) -> bool:
        return are_mostly(lambda value: is_number(value) or not re.search(r"[^\W\d_]", value), self.values)

    @cached_property
    def is_polar(self) -> bool:
        return are_mostly(is_rating, self.values)

    @cached_property
    def is_structured(self) -> bool:
        """Whether it has fields of its own."""
        return any(field.is_nested and field.columns == self.columns for field in self.survey.fields if field != self)

    @cached_property
    def mean_words(self) -> float:
        counts = [len(_WORD.findall(text_in(cell)[:2000])) for cell in self.cells.values()]
        return sum(counts) / (len(counts) or 1)

    @cached_property
    def holds_sentences(self) -> bool:
        is_plain = self.is_nested or not self.is_structured
        is_list = any(map(structure, self.cells.values())) and not _TEXT_NAME.search(self.name)
        are_labels = any(";" in str(cell) or "|" in str(cell) for cell in self.cells.values()) and self.is_repetitive
        return is_plain and not is_list and self.mean_words >= _WORDS_OF_A_SENTENCE and not are_labels

    @property
    def is_repetitive(self) -> bool:
        return self.distinct <= max(2 * len(self.values) / 3, 3)

    @property
    def has_text_name(self) -> bool:
        is_named = self.name in USUAL_NAMES["text"] or _TEXT_NAME.search(self.name)
        return bool(is_named) and not _NO_TEXT_NAME.search(self.name)

    @property
    def may_be_replies(self) -> bool:
        """By its name, or as most begin alike."""
        beginnings = Counter(word for cell in self.cells.values() for word in str(cell).split()[:1])
        return bool(_NO_TEXT_NAME.search(self.name)) or 2 * max(beginnings.values(), default=0) > len(self.cells) > 9

    @cached_property
    def has_a_value_per_word(self) -> bool:
        counts = [(len(per_word(cell)), len(self.survey.text_at(place).split())) for place, cell in self.cells.items()]
        return not self.scope and sum(values == words > 2 for values, words in counts) > MOSTLY * len(counts)

    @property
    def is_derived(self) -> bool:
        return bool(_DERIVED_NAME.search(self.name))

    @cached_property
    def quotes(self) -> Quotes:
        return Quotes((value, self.survey.text_at(place)) for place, value in self.parts)

    @cached_property
    def differs_within_a_text(self) -> bool:
        """Whether it tells apart the rows that share a text."""
        repeated = self.survey.rows_of_repeated_texts
        differing = sum(len({str(self.cells.get((number,))) for number in rows}) > 1 for rows in repeated)
        return 2 * differing > len(repeated)


class Survey:
    def __init__(self, table: Table, text: str | None = None) -> None:
        """`text` is the path to the texts, once it is known. A nested one is added as a column."""
        names = list(map(str, table.header.cells))
        if text and text not in names and (path := parse_path(text, names)):
            rows = [Row(row.line, [*row.cells, path.values(row).get(())]) for row in table.rows[:_ROWS]]
            table = Table(Row(table.header.line, [*names, text]), rows)
        elif text and text not in names:
            text = next((name for name in names if plain_name(name) == plain_name(text)), None)
        self.table, self.text = table, text
        self.names, self.rows = list(map(str, table.header.cells)), table.rows[:_ROWS]
        column = None if text is None else self.names.index(text)
        self._texts = ["" if column is None else text_in(row.cells[column]) for row in self.rows]

    def text_at(self, place: Place) -> str:
        return self._texts[int(place[0])]

    @cached_property
    def fields(self) -> list[Field]:
        """All but the text. Columns that differ only in a number are also one field together."""
        named = [(index, name) for index, name in enumerate(self.names) if name != self.text]
        inner = (path for index, name in named for row in self.rows for path in paths_in(row.cells[index], name))
        families = [re.sub(r"\d+", "*", name, count=1) for _, name in named]
        numbered = [family for family in families if "*" in family and families.count(family) > 1]
        paths = dict.fromkeys([*(name for _, name in named), *numbered, *inner])
        paths.pop(str(self.text), None)
        return [Field(self, path) for path in islice(paths, len(named) + _MOST_FIELDS)]

    def fields_of(self, scope: str) -> list[Field]:
        """Those of a list's items and of the lists around it; or, for "", those outside any list."""
        return [
            field for field in self.fields if field.scope == scope or (field.scope and scope.startswith(field.scope))
        ]

    def fields_beside(self, paths: Collection[str]) -> list[Field]:
        """The other filled fields of the lists that the paths lead into."""
        scopes = {field.scope for field in self.fields if field.path in paths and field.is_nested}
        beside = [field for field in self.fields if field.scope in scopes and field.cells]
        return [field for field in beside if not any(path.startswith(field.path) for path in paths)]

    @cached_property
    def rows_of_repeated_texts(self) -> list[list[int]]:
        """None, if repeats are too rare to be by design."""
        by_text = defaultdict(list)
        for number, text in enumerate(self._texts):
            by_text[text].append(number)
        repeated = [rows for text, rows in by_text.items() if text and len(rows) > 1]
        long = [rows for rows in repeated if len(self._texts[rows[0]]) > _LONGEST_BY_CHANCE]
        return repeated if 20 * len(long) >= len(by_text) or 2 * len(repeated) > len(by_text) else []

    def likely_texts(self) -> list[Field]:
        """The likeliest first."""
        worded = [field for field in self.fields if field.scope != "*" and field.mean_words]
        worded = [
            field for field in worded if field.has_text_name or not (field.is_polar or field.name in _LABEL_NAMES)
        ]
        plain = [field for field in worded if field.is_nested or not field.is_structured]
        likely = [field for field in plain if field.holds_sentences or (field.has_text_name and field.mean_words > 1)]

        def merit(field: Field) -> tuple[float, ...]:
            is_filled = 2 * len(field.cells) > len(self.rows)
            against = (_NO_TEXT_NAME.search(field.name), field.is_derived, field.scope)
            return is_filled, field.has_text_name, *(not sign for sign in against), field.mean_words

        return sorted(likely or plain, key=merit, reverse=True)
