"""A column of targets that holds lists or placeholders, or whose targets `$T$` or SetFit's `ordinal` has placed."""

import re
from typing import Any

from aspectune.data.spans import NO_SPAN, TARGET_MARK, Span, with_target_filled_in
from aspectune.data.tables import contents
from aspectune.data.tables.cells import cell_text, structure
from aspectune.data.tables.contents import are_mostly, flat_list, term_text
from aspectune.data.tables.rewriting import Rewriting
from aspectune.data.tables.table import plain_name
from aspectune.errors import InputError, brief

_SIDE_BY_SIDE = ("target", "category", "polarity", "start", "end")


def spell_out_targets(rewriting: Rewriting) -> None:
    target = rewriting.index_of("target")
    if target is not None and _holds_lists(rewriting, target):
        _zip_lists(rewriting)
    elif target is not None:
        _remove_placeholders(rewriting)
        _add_offsets(rewriting)


def _holds_lists(rewriting: Rewriting, target: int) -> bool:
    table, polarity = rewriting.given, rewriting.index_of("polarity")
    filled = list(map(str, contents.filled(table, target)))
    if are_mostly(lambda cell: flat_list(cell) is not None, filled):
        return True
    if polarity is not None and contents.lists_polarities(table, polarity):
        return True
    pairs = zip(map(cell_text, rewriting.column(target)[: contents.SAMPLE]), rewriting.texts(), strict=False)
    joined = [cell for cell, text in pairs if re.search("[;|,]", cell) and cell not in text]
    return 10 * len(joined) > len(filled)


def _zip_lists(rewriting: Rewriting) -> None:
    """Lists that stand side by side, such as terms and their polarities, become one list of opinions."""
    table, roles = rewriting.given, rewriting.roles
    for index in [index for index in roles.get("labels", ()) if index not in rewriting.replaced]:
        is_polar = contents.is_polar(table, index) or contents.lists_polarities(table, index)
        role = "polarity" if is_polar else "category"
        if not roles.get(role):
            roles["labels"].remove(index)
            roles[role] = [index]
    columns = {role: rewriting.cells_of(role) for role in _SIDE_BY_SIDE if roles.get(role)}
    by_row = zip(rewriting.lines, rewriting.texts(), *columns.values(), strict=True)
    opinions = [_zipped(rewriting, line, text, dict(zip(columns, cells, strict=True))) for line, text, *cells in by_row]
    roles |= {role: [] for role in _SIDE_BY_SIDE}
    rewriting.add("labels", opinions)


def _zipped(rewriting: Rewriting, line: int, text: str, cells: dict[str, Any]) -> list[dict[str, Any]] | InputError:
    """A lone category or polarity that is no list goes with each term."""
    lists = {role: values_in(cell, text, rewriting.origin.options.separator) for role, cell in cells.items()}
    count = max(map(len, lists.values()))
    for role in ("category", "polarity"):
        if len(lists.get(role, ())) == 1 and structure(cells[role]) is None:
            lists[role] *= count
    if any(len(values) not in (0, count) for values in lists.values()):
        lengths = (
            f"{len(items)} in {brief(rewriting.names[rewriting.roles[role][0]])}" for role, items in lists.items()
        )
        problem = f"lists of different lengths stand side by side: {', '.join(lengths)}"
        return rewriting.origin.error(line, f"{problem}. Mend the row.")
    opinions = []
    for position in range(count):
        opinion = {role: values[position] for role, values in lists.items() if values}
        opinion |= {role: term_text(opinion.get(role)) or None for role in ("target", "category")}
        if opinion["target"]:
            opinions.append(opinion)
        elif opinion["category"]:
            opinions.append(opinion | {"start": None, "end": None})
        elif cell_text(opinion.get("polarity")):
            rewriting.origin.repairs.add(line, "polarity without a term or a category left out")
    return opinions


def values_in(cell: Any, text: str, separator: str | None) -> list[Any]:
    held, written = structure(cell), cell_text(cell)
    if isinstance(held, list | tuple):
        return list(held)
    if not written or written in text:
        return [written] if written else []
    mark = separator or next((mark for mark in ";|" if mark in written), ",")
    return [part.strip() for part in written.strip("[]").rstrip(mark).split(mark)]


def _remove_placeholders(rewriting: Rewriting) -> None:
    cells = rewriting.cells_of("target")
    pairs = zip(cells, rewriting.texts(), strict=True)
    is_placeholder = [bool(cell_text(cell)) and not term_text(cell) and str(cell) not in text for cell, text in pairs]
    for role in ("target", "start", "end"):
        if any(is_placeholder) and rewriting.index_of(role) is not None:
            marked = zip(rewriting.cells_of(role), is_placeholder, strict=True)
            rewriting.replace(role, [None if is_void else cell for cell, is_void in marked])


def _add_offsets(rewriting: Rewriting) -> None:
    has_marks = contents.has_target_marks(rewriting.given, rewriting.roles["text"][0])
    ordinal = next((index for index, name in enumerate(rewriting.names) if plain_name(name) == "ordinal"), None)
    if not has_marks and (ordinal is None or rewriting.roles.get("start")):
        return
    ordinals = [None] * len(rewriting.lines) if ordinal is None else rewriting.column(ordinal)
    by_row = zip(rewriting.lines, rewriting.texts(), rewriting.cells_of("target"), ordinals, strict=True)
    placed = [_placed(rewriting, line, text, cell_text(target), cell_text(cell)) for line, text, target, cell in by_row]
    rewriting.replace("text", [text for text, _ in placed])
    rewriting.roles |= {"start": [], "end": []}
    rewriting.add("start", [start for _, (start, _) in placed])
    rewriting.add("end", [end for _, (_, end) in placed])


def _placed(rewriting: Rewriting, line: int, text: str, target: str, ordinal: str) -> tuple[str, Span]:
    if target and TARGET_MARK in text:
        return with_target_filled_in(text, target)
    if target and ordinal:
        for number, match in enumerate(re.finditer(f"(?={re.escape(target)})", text)):
            if str(number) == ordinal:
                return text, (match.start(), match.start() + len(target))
        rewriting.origin.repairs.add(line, "'ordinal' names no occurrence of the target, and is not used")
    return text, NO_SPAN
