"""What only a whole column of labels tells: that it holds signs or scores, or that its names end in polarities."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

from aspectune.data.document import Document, Opinion
from aspectune.data.labels import is_polarity_in_any_language, read_polarity
from aspectune.data.origin import Origin
from aspectune.data.tables.cells import cell_text, parse_label
from aspectune.data.tables.contents import FEW_VALUES, SAMPLE
from aspectune.data.tables.table import Row, Table

_SCORE = re.compile(r"[+-]?(0(\.\d+)?|1(\.0+)?)")
_SIGNS = {"+": "positive", "-": "negative", "–": "negative", "0": "neutral", "o": "neutral"}


def with_signs_spelt(origin: Origin, table: Table) -> Table:
    """Where a table has "+" for positive, its "-" is negative, and not an empty cell."""
    marks = [
        {cell_text(row.cells[n]) or str(row.cells[n] or "").strip() for row in table.rows[:SAMPLE]}
        for n in range(len(table.header.cells))
    ]
    signed = {n for n, used in enumerate(marks) if used & set("+-–") and used <= {*_SIGNS, ""}}
    if not any("+" in marks[n] for n in signed):
        return table
    origin.repairs.add(table.header.line, "table of +, - and 0 read as positive, negative and neutral")
    rows = [
        Row(line, [_SIGNS.get(str(cell).strip(), cell) if n in signed else cell for n, cell in enumerate(cells)])
        for line, cells in table.rows
    ]
    return Table(table.header, rows)


def with_polarities_split_off(origin: Origin, gold: list[Document]) -> list[Document]:
    """Such as `food#正面`, or a ticked column `FOOD_Negative`."""
    opinions = [opinion for document in gold for opinion in document.opinions or ()]
    parts = {opinion.category: _name_and_end(opinion.category) for opinion in opinions}
    ends = ["" if opinion.polarity else parts[opinion.category][1] for opinion in opinions]
    if not all(ends) or 2 * sum(map(is_polarity_in_any_language, ends)) <= len(ends):
        return gold
    spelt = {end: read_polarity(origin, 1, end) for end in set(ends)}
    return _changed(
        gold, lambda one: replace(one, category=parts[one.category][0], polarity=spelt[parts[one.category][1]])
    )


def _name_and_end(category: str) -> tuple[str, str]:
    entry, (name, mark, end) = parse_label(category), category.rpartition("#")
    if entry.category and entry.polarity:
        return entry.category, entry.polarity
    return (name.strip(), end.strip()) if mark and name.strip() else (category, "")


def are_signed_scores(values: Collection[str]) -> bool:
    """Many numbers from -1 to 1, on both sides of 0."""
    signs = {value.startswith("-") for value in values}
    return len(set(values)) > FEW_VALUES and all(map(_SCORE.fullmatch, values)) and len(signs) == 2


def with_scores_as_signs(origin: Origin, gold: list[Document]) -> list[Document]:
    of_opinions = [opinion.polarity for document in gold for opinion in document.opinions or ()]
    scores = set(filter(None, [*of_opinions, *(document.polarity for document in gold)]))
    if not origin.settle("scores", lambda: are_signed_scores(scores)) or not all(map(_SCORE.fullmatch, scores)):
        return gold
    origin.repairs.add(1, "table of scores from -1 to 1, read as negative, neutral and positive by their sign")
    signs = {score: "negative" if score.startswith("-") else "positive" for score in scores}
    signs |= {score: "neutral" for score in scores if not score.strip("+-0.")}
    gold = [replace(document, polarity=signs.get(document.polarity or "")) for document in gold]
    return _changed(gold, lambda opinion: replace(opinion, polarity=signs.get(opinion.polarity or "")))


def _changed(gold: list[Document], change: Callable[[Opinion], Opinion]) -> list[Document]:
    return [replace(one, opinions=one.opinions and tuple(map(change, one.opinions))) for one in gold]
