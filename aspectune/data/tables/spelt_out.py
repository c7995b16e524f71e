"""A table rewritten so that each cell of labels says plainly what its parts are."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from aspectune.data.origin import Origin
from aspectune.data.tables import contents
from aspectune.data.tables.cells import cell_text
from aspectune.data.tables.columns import PREDICTED, PREDICTED_SPANS, Columns
from aspectune.data.tables.contents import are_mostly, flat_list, is_rating, text_in
from aspectune.data.tables.fields import Fields, ItemColumn
from aspectune.data.tables.items import Item, items_in
from aspectune.data.tables.opinion_columns import TARGET_NAME
from aspectune.data.tables.rewriting import Rewriting
from aspectune.data.tables.table import Table, plain_name
from aspectune.data.tables.target_cells import spell_out_targets
from aspectune.errors import InputError, brief

_CODE = r"-?\d{1,3}(?:\.\d*)?"
_VECTOR = re.compile(rf"[\[(]?\s*{_CODE}(?:[\s,;|]+{_CODE})+\s*[\])]?")
_BITS = re.compile("[01]{3,}")


def spelt_out(origin: Origin, table: Table, columns: Columns) -> tuple[Table, Columns]:
    rewriting = Rewriting(origin, table, columns)
    _join_tokens(rewriting)
    for index in [*columns.roles.get("labels", ()), *columns.roles.get("category", ())]:
        if columns.names[index] not in (*PREDICTED.values(), PREDICTED_SPANS):
            _refuse_vectors(rewriting, index)
            _spell_out_items(rewriting, index)
    spell_out_targets(rewriting)
    return rewriting.result()


def _join_tokens(rewriting: Rewriting) -> None:
    """Only where every text is a list of words, as a lone text may look like one."""
    cells = rewriting.cells_of("text")
    filled = list(filter(cell_text, cells[: contents.SAMPLE]))
    if filled and all(map(flat_list, filled)):
        rewriting.replace("text", list(map(text_in, cells)))


def _refuse_vectors(rewriting: Rewriting, index: int) -> None:
    """A list of labels' numbers repeats none, and has more than 0 and 1."""
    written = [" ".join(map(str, flat_list(cell) or [cell])) for cell in contents.filled(rewriting.given, index)]
    are_bits = are_mostly(_BITS.fullmatch, written) and len(set(map(len, written))) == 1
    if are_bits and any(text.startswith("0") for text in written):
        written = [" ".join(text) for text in written]
    if not are_mostly(_VECTOR.fullmatch, written):
        return
    vectors = [list(map(float, re.findall(_CODE, text))) for text in written]
    has_repeats = any(len(set(vector)) < len(vector) for vector in vectors)
    if has_repeats or all(set(vector) <= {0, 1} for vector in vectors):
        raise rewriting.origin.unclear(
            rewriting.given.header.line,
            f"{brief(rewriting.names[index])} holds a vector of 0 and 1 or of other codes, such as "
            f"{brief(written[0])}, which does not name its labels. Give each aspect a column; docs/data.md shows how.",
        )


def _spell_out_items(rewriting: Rewriting, index: int) -> None:
    cells, texts = rewriting.column(index), rewriting.texts()
    by_row = list(_items_by_row(rewriting, index, cells))
    if all(items is None for items in by_row):
        rewriting.replaced |= {index: cells} if any(isinstance(cell, InputError) for cell in cells) else {}
        return
    name, line = rewriting.names[index], rewriting.given.header.line
    items_and_texts = ((item, text) for items, text in zip(by_row, texts, strict=True) for item in items or ())
    try:
        fields = Fields(
            ItemColumn(rewriting.origin, line, name, _said_to_hold(rewriting.origin, name)), items_and_texts
        )
    except ValueError as content:
        raise _unreadable(rewriting, line, index, content) from None
    rewriting.replaced[index] = [
        cell if items is None else list(filter(None, map(fields.spelt_out, items)))
        for cell, items in zip(cells, by_row, strict=True)
    ]


def _items_by_row(rewriting: Rewriting, index: int, cells: list[Any]) -> Iterator[list[Item] | None]:
    """A cell that cannot be read is replaced by its error, which is raised when its row is read."""
    texts = rewriting.texts()
    are_lone_tuples = _are_lone_tuples(cells, texts)
    for number, (line, cell, text) in enumerate(zip(rewriting.lines, cells, texts, strict=True)):
        try:
            yield [tuple(parts)] if are_lone_tuples and (parts := flat_list(cell)) else items_in(cell, text)
        except ValueError as content:
            cells[number] = _unreadable(rewriting, line, index, content)
            yield None


def _are_lone_tuples(cells: list[Any], texts: list[str]) -> bool:
    """Whether each flat list is one opinion, such as `["soup", "food", "positive"]`, and no list of labels."""
    lists = zip(map(flat_list, cells[: contents.SAMPLE]), texts, strict=False)
    pairs = [(parts, text) for parts, text in lists if parts]
    lengths = {len(parts) for parts, _ in pairs}
    if len(lengths) != 1 or min(lengths) < 3:
        return False
    by_index = [[(parts[index], text) for parts, text in pairs] for index in range(min(lengths))]
    polar = [values for values in by_index if all(is_rating(cell_text(value)) for value, _ in values)]
    return len(polar) == 1 and any(contents.Quotes(values).mostly for values in by_index)


def _said_to_hold(origin: Origin, name: str) -> Literal["terms", "categories"] | None:
    """By the user's word, or else by the column's name."""
    plain = plain_name(name)
    given = {role for role, names in origin.options.columns.items() if plain in map(plain_name, names)}
    if "target" in given:
        return "terms"
    if "category" in given or "categor" in plain:
        return "categories"
    return "terms" if TARGET_NAME.search(plain) and plain != "target" else None


def _unreadable(rewriting: Rewriting, line: int, index: int, content: ValueError) -> InputError:
    problem = f"{brief(rewriting.names[index])} holds {content}"
    return rewriting.origin.unclear(line, f"{problem}. Write labels such as food:positive.")
