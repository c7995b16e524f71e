"""A table whose texts stand in lists, such as the sentences of reviews, as a table with a row for each text."""

from dataclasses import replace

from aspectune.data.origin import Origin
from aspectune.data.tables.cells import structure
from aspectune.data.tables.paths import EACH, parse_path
from aspectune.data.tables.survey import Survey
from aspectune.data.tables.table import USUAL_NAMES, Row, Table, plain_name, require_shape


def with_a_row_per_text(origin: Origin, table: Table) -> Table:
    """An item's keys become columns, and the paths in `origin.options` then begin with those."""
    text = next(iter(origin.options.columns.get("text", ())), None) or _obvious_path(origin, table)
    if text is None or EACH not in text or text in table.header.cells:
        return table
    columns = origin.options.columns | {"text": (text,)}
    while (scope := text[: text.find(EACH) + len(EACH)]) and text.startswith(f"{scope}."):
        if (inner := _unnested(origin, table, scope)) is None:
            break
        columns = {role: tuple(name.removeprefix(f"{scope}.") for name in names) for role, names in columns.items()}
        table, (text,) = inner, columns["text"]
    origin.options = replace(origin.options, columns=columns)
    return table


def _obvious_path(origin: Origin, table: Table) -> str | None:
    """The one list with texts, if the rows have none of their own, or if the opinions stand beside those."""
    if not any(isinstance(cell, list | dict) for row in table.rows[:20] for cell in row.cells):
        return None
    survey = Survey(table)
    texts = survey.likely_texts()
    filled = [text for text in texts if not text.scope and 2 * len(text.cells) > len(survey.rows)]
    is_wrapper = len(table.rows) == 1 and any(len(text.cells) > 1 for text in texts)
    own = [
        text for text in texts if plain_name(text.path) in USUAL_NAMES["text"] or (text in filled and not is_wrapper)
    ]
    nested = [text for text in texts if text.scope and text.has_text_name and (text.holds_sentences or not own)]
    if own:
        scopes = {field.scope for field in survey.fields if field.is_polar} if origin.purpose == "gold" else set()
        nested = [text for text in nested if any(scope.startswith(f"{text.scope}.") for scope in scopes)]
    deepest = [text for text in nested if text.scope.count(EACH) == max(other.scope.count(EACH) for other in nested)]
    return deepest[0].path if len({text.scope for text in deepest}) == 1 else None


def _unnested(origin: Origin, table: Table, scope: str) -> Table | None:
    """The outer row's plain values are kept as `outer NAME`, and the row is its texts' group."""
    names = list(map(str, table.header.cells))
    if (path := parse_path(scope, names)) is None:
        return None
    records, has_groups = [], sum(bool(path.values(row)) for row in table.rows) > 1
    for number, row in enumerate(table.rows, 1):
        outer = {f"outer {name}": cell for name, cell in zip(names, row.cells, strict=True) if structure(cell) is None}
        group = {"group": number} if has_groups else {}
        for item in map(structure, path.values(row).values()):
            if isinstance(item, dict):
                is_grouped = any(plain_name(key) in USUAL_NAMES["group"] for key in item)
                records.append((row.line, item | ({} if is_grouped else group) | outer))
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    require_shape(origin, len(records), len(keys))
    rows = [Row(line, [record.get(key) for key in keys]) for line, record in records]
    return Table(Row(table.header.line, keys), rows) if rows else None
