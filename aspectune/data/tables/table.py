"""Named columns of cells, and finding the header among a sheet's first rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from aspectune.data import limits
from aspectune.data.origin import Origin

HEADER_ROWS = 30  # how far down a header is looked for
ROWS_IN_A_BLOCK = 8192

NAMES = {  # the usual names of each role's column, the likeliest first
    "text": "text, review text, sentence, review, comment, content, review body, body, feedback, tweet, message, "
    "full text, texts, reviews, sentences, comments, document, kommentar, bewertung, texte, texto",
    "id": "id, sentence id, text id, doc id, document id, review id, comment id, tweet id",
    "group": "group, review id, rid",
    "relevant": "relevant, relevance, is relevant",
    "polarity": "polarity, sentiment, polarities, sentiments, sentiment label, overall sentiment, aspect sentiment, "
    "aspect polarity",
    "labels": "opinions, labels, label, aspects, categories, aspect categories, tags, topics, class, classes, cats, "
    "entities, spans",
    "category": "category, aspect category, aspect, topic",
    "target": "target, aspect term, term, opinion target, span",
    "start": "start, from, start offset, begin",
    "end": "end, to, end offset",
}
USUAL_NAMES = {role: names.split(", ") for role, names in NAMES.items()}
_ALL_USUAL = {name for names in USUAL_NAMES.values() for name in names}


Item = TypeVar("Item")


class Row(NamedTuple):
    line: int
    cells: Sequence[Any]


@dataclass(frozen=True)
class Table:
    header: Row  # of distinct names
    rows: list[Row]  # each as wide as the header
    later_blocks: Iterable["Table"] = ()  # only of texts to label. They can be read once, and may have other columns

    def beginning_with(self, names: Sequence[str]) -> "Table":
        """The same rows with these columns first, which are empty where it lacks them."""
        own = list(self.header.cells)
        order = [*names, *(name for name in own if name not in names)]
        if order == own:
            return self
        by_name = (dict(zip(own, row.cells, strict=True)) for row in self.rows)
        rows = [Row(row.line, list(map(cells.get, order))) for row, cells in zip(self.rows, by_name, strict=True)]
        return Table(Row(self.header.line, order), rows)


def in_blocks(origin: Origin, items: Iterable[Item]) -> tuple[list[Item], Iterator[list[Item]]]:
    """The first block and the others. Texts to label may be millions; any other table is one block."""
    rest, size = iter(items), ROWS_IN_A_BLOCK if origin.purpose == "texts" else None
    return list(islice(rest, size)), iter(lambda: list(islice(rest, size)), [])


def plain_name(name: object) -> str:
    """A column's name for comparing: `Review_Text` and `reviewText` are both "review text"."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(name)[:200]).casefold().split())


def is_blank(cell: object) -> bool:
    return cell is None or cell != cell or (isinstance(cell, str) and not cell.strip())  # NaN differs from itself


def known_names(origin: Origin, cells: Iterable[object]) -> int:
    """How many of these cells are the names of columns that have a role."""
    named = {plain_name(name) for names in origin.options.columns.values() for name in names}
    return len({plain_name(cell) for cell in cells} & (_ALL_USUAL | named))


def width(row: Row) -> int:
    """How many of its cells are filled."""
    return sum(not is_blank(cell) for cell in row.cells)


def find_header(origin: Origin, rows: Sequence[Row]) -> int:
    """The index of the header. Titles and notes above it are narrower, and seldom hold a column's usual name.

    Below whole rows of data, a lone "feedback" is somebody's answer.
    """
    usual = Counter(width(row) for row in rows[:200] if width(row)).most_common(1)[0][0]
    known = {index: known_names(origin, row.cells) for index, row in enumerate(rows[:HEADER_ROWS]) if width(row)}

    def is_wide(row: Row) -> bool:
        lacks_first_name = is_blank(row.cells[0])  # pandas names no index
        return width(row) >= (usual - 1 if lacks_first_name else usual)

    wide = [index for index, count in known.items() if count > 1 or is_wide(rows[index])]
    found = max(wide[:5] or list(known) or [0], key=lambda index: known.get(index, 0))
    above = [str(cell).strip() for index in wide[1:] if index < found for cell in rows[index].cells]
    is_an_answer = known.get(found) == 1 and any(cell.endswith((".", "!", "。")) or cell.isdecimal() for cell in above)
    return wide[0] if is_an_answer and not origin.takes_any_row_for_a_header else found


def with_header(origin: Origin, all_rows: Iterable[Row]) -> Table:
    """Find the header among a sheet's rows, and leave out what is no data."""
    rows, later = in_blocks(origin, (row for row in all_rows if width(row) or list(row.cells) == [""]))
    if not any(map(width, rows)):
        raise origin.error(1, "the file is empty. Name one with a header and rows.")
    if _has_no_header(origin, rows):
        rows.insert(0, Row(rows[0].line, [f"#{number + 1}" for number in range(max(len(row.cells) for row in rows))]))
    start = find_header(origin, rows)
    for title in rows[:start]:
        origin.repairs.add(title.line, "row above the header left out")
    header = rows[start]
    later_blocks = (_below(origin, header, block) for block in later)
    return replace(_below(origin, header, rows[start + 1 :]), later_blocks=later_blocks)


def _below(origin: Origin, header: Row, rows: list[Row]) -> Table:
    count = max(len(row.cells) for row in (header, *rows))
    require_shape(origin, len(rows) + 1, count)
    names = [" ".join(str(cell).split()) if not is_blank(cell) else "" for cell in header.cells]
    body = []
    for row in rows:
        if list(row.cells) == list(header.cells) and len(names) > 1:
            origin.repairs.add(row.line, "repeated header left out")
        elif width(row) or width(header) == 1:  # an empty text in a table of texts alone
            body.append(Row(row.line, [*row.cells, *[None] * (count - len(row.cells))]))
    names += [""] * (count - len(names))
    kept = [n for n, name in enumerate(names) if name or any(not is_blank(row.cells[n]) for row in body)]
    if len(kept) < count:
        body = [Row(row.line, [row.cells[n] for n in kept]) for row in body]
    return Table(Row(header.line, _distinct([names[n] or f"column {n + 1}" for n in kept])), body)


def _has_no_header(origin: Origin, rows: Sequence[Row]) -> bool:
    """Whether the user names a column by its number, such as #2."""
    numbers = {name for names in origin.options.columns.values() for name in names if re.fullmatch(r"#\d+", name)}
    return bool(numbers) and not any(cell in numbers for row in rows[:HEADER_ROWS] for cell in map(str, row.cells))


def require_shape(origin: Origin, rows: int, columns: int) -> None:
    if columns > limits.COLUMNS or rows * columns > limits.CELLS:
        raise origin.error(
            1, f"over {limits.COLUMNS:,} columns or {limits.CELLS:,} cells. Keep only those that are needed."
        )


def _distinct(names: list[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        distinct[f"{name} (column {number})" if name in distinct else name] = None
    return list(distinct)
