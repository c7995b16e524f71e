"""The steps from a table to its documents: the user's mapping, guesses for the other roles, rows, and doubts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count

from aspectune.data.advice import obvious_options
from aspectune.data.document import Document
from aspectune.data.origin import Origin, Unclear
from aspectune.data.read_options import TEXT_ROLES, ReadOptions
from aspectune.data.tables.cells import cell_text, structure
from aspectune.data.tables.columns import Columns, NoHeader, choose, holds_predictions, require_labels
from aspectune.data.tables.contents import flat_list, is_number, words
from aspectune.data.tables.doubts import doubt_of_text, doubts_of
from aspectune.data.tables.draft import OPINION_ROLES, column_flag
from aspectune.data.tables.mapping import mapped
from aspectune.data.tables.nested_texts import with_a_row_per_text
from aspectune.data.tables.outcome import Outcome
from aspectune.data.tables.plausible import require_plausible_labels, without_notes
from aspectune.data.tables.polarity_columns import subject_of
from aspectune.data.tables.rows import RowReader
from aspectune.data.tables.spelt_out import spelt_out
from aspectune.data.tables.survey import Survey
from aspectune.data.tables.table import Row, Table
from aspectune.data.tables.tools import with_answers_applied
from aspectune.data.tables.whole_column import with_polarities_split_off, with_scores_as_signs, with_signs_spelt
from aspectune.errors import InputError, brief

_ROWS_TRIED = 400
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
_QUOTED_TUPLE = re.compile(r"\(.*,.*\)", re.DOTALL)


def documents(origin: Origin, table: Table) -> Iterator[Document]:
    given = origin.options
    try:
        if origin.purpose == "gold":
            origin.table = _with_tuples_unquoted(_without_totals(origin, with_answers_applied(origin, table)))
            origin.share_decisions(origin.table.header.cells)
            yield from _gold(origin, origin.table)
        else:
            yield from _texts(origin, table) if origin.purpose == "texts" else _one_for_each_row(origin, table)
    finally:
        origin.options = given


def _gold(origin: Origin, table: Table) -> list[Document]:
    if 2 * len(origin.damaged_rows) >= len(table.rows) > 0:
        raise next(iter(origin.damaged_rows.values()))
    is_ours, is_first = holds_predictions(origin, table), "columns" not in origin.decisions
    if not is_ours:
        table = mapped(origin, with_a_row_per_text(origin, table))
    table = with_signs_spelt(origin, table)
    columns = _columns(origin, table)
    if table.rows and not is_ours:
        require_labels(origin, table, columns)
    reader = RowReader(origin, *spelt_out(origin, table, columns))
    gold = reader.gold_documents()
    if not is_ours and any(isinstance(reader.cell(row, "labels"), list) for row in reader.table.rows):
        gold = without_notes(origin, gold)
    origin.require_few_bad_rows(len(gold))
    if reader.is_per_opinion and len(gold) < len(table.rows):
        origin.column_roles += f". Its {len(table.rows)} rows are opinions on {len(gold)} texts"
    gold = with_scores_as_signs(origin, with_polarities_split_off(origin, gold))
    require_plausible_labels(origin, gold, reader.columns)
    if gold and is_first and not is_ours and (doubts := list(doubts_of(Outcome(table, columns, reader, gold)))):
        said = {role: names for doubt in doubts for role, names in (doubt.confirmation or {}).items()}
        confirmation = {"columns": said} if all(doubt.confirmation for doubt in doubts) else None
        raise Unclear(f"{origin.location(table.header.line)}: {doubts[0].problem}", confirmation)
    return gold


def _without_totals(origin: Origin, table: Table) -> Table:
    """A spreadsheet may sum up its ticks in a last row."""
    filled = [text for row in table.rows[-1:] for text in map(cell_text, row.cells) if text]
    if len(filled) < 2 or not _TOTAL.fullmatch(filled[0]) or not all(map(is_number, filled[1:])):
        return table
    origin.repairs.add(table.rows[-1].line, "row of totals left out")
    return Table(table.header, table.rows[:-1])


def _with_tuples_unquoted(table: Table) -> Table:
    """Some programs write a list of tuples as a list of strings: `["(food, positive)"]`."""

    def unquoted(cell: object) -> object:
        parts = flat_list(cell) if str(cell).startswith(("['(", '["(')) else None
        are_tuples = parts and all(_QUOTED_TUPLE.fullmatch(str(part)) for part in parts)
        return f"[{', '.join(map(str, structure(cell)))}]" if are_tuples else cell

    return Table(table.header, [Row(line, list(map(unquoted, cells))) for line, cells in table.rows])


def _columns(origin: Origin, table: Table) -> Columns:
    """Those of an earlier file with this header, and any aspects that only this one mentions."""
    names = list(map(str, table.header.cells))
    earlier = origin.decisions.get("columns")
    if earlier and sorted(earlier.names) == sorted(names):
        roles = {role: [names.index(earlier.names[index]) for index in own] for role, own in earlier.roles.items()}
        columns = Columns(names, roles)
        with suppress(InputError):
            own = choose(origin, table).roles.get("aspects", ()) if roles.get("aspects") else ()
            roles["aspects"] = [*roles.get("aspects", ()), *sorted(set(own) & set(columns.unused))]
    else:
        columns = origin.decisions["columns"] = _with_other_roles_kept(origin, table, choose(origin, table))
    origin.column_roles = columns.described(origin.column_roles)
    return columns


def _with_other_roles_kept(origin: Origin, table: Table, columns: Columns) -> Columns:
    """A flag for one role leaves the others as they would be without it."""
    given = origin.options.columns
    if given.keys() <= set(TEXT_ROLES):
        return columns
    if "aspects" not in given and len(aspects := columns.roles.get("aspects", [])) == 1:
        subjects = {subject_of(columns.names[index]) for index in (*aspects, *columns.roles["polarity"])}
        columns.roles["aspects"] = aspects if len(subjects) > 1 else []  # such as another rater's polarity
    try:
        without = choose(Origin(origin.name, origin.options.for_texts(), origin.purpose), table).roles
    except InputError:
        return columns
    has_opinions = any(columns.roles.get(role) for role in OPINION_ROLES)
    for role, indices in without.items():
        is_open = role not in given and not columns.roles.get(role) and not (role in OPINION_ROLES and has_opinions)
        if is_open and (kept := [index for index in indices if index in columns.unused]):
            columns.roles[role] = kept
    return columns


def _one_for_each_row(origin: Origin, table: Table) -> Iterator[Document]:
    """Predictions, or texts with the aspects to ask about. Each keeps its cells."""
    plain = table
    if not holds_predictions(origin, table):
        origin.options = _obvious_as_gold(origin, Table(table.header, table.rows[:_ROWS_TRIED]))
        table = with_a_row_per_text(origin, table)
        plain = mapped(origin, table)
    plain = with_signs_spelt(origin, plain)
    columns = _columns(origin, plain)
    reader = RowReader(origin, *spelt_out(origin, plain, columns))
    if origin.purpose == "predictions" and columns.labelled_by is not None:
        yield from reader.gold_documents()
        return
    text = ""
    for number, (row, given) in enumerate(zip(reader.table.rows, table.rows, strict=True), 1):
        goes_on = (
            origin.purpose == "texts with aspects" and reader.is_per_opinion and cell_text(reader.cell(row, "category"))
        )
        text = reader.text(row) or (text if goes_on else "")  # as under a merged cell
        yield replace(reader.document(number, [row], text), cells=_by_name(table, given))


def _obvious_as_gold(origin: Origin, table: Table) -> ReadOptions:
    """The options by which these rows would be read if they were to be learnt."""
    as_gold = Origin(origin.name, origin.options)
    try:
        list(documents(as_gold, table))
    except InputError as error:
        with suppress(InputError):
            return obvious_options(as_gold, error, lambda tried: list(documents(Origin(origin.name, tried), table)))
    return origin.options


def _texts(origin: Origin, first: Table) -> Iterator[Document]:
    """The first block settles the columns for all."""
    given, columns, numbers = origin.options, None, count(1)
    for whole_block in chain([first], first.later_blocks):
        origin.options = given
        block = with_a_row_per_text(origin, whole_block)
        table = mapped(origin, block)
        columns = columns or _columns_of_texts(origin, table)
        if (name := columns.names[columns.roles["text"][0]]) not in table.header.cells:
            raise origin.error(block.rows[0].line, f"the texts are no longer under {brief(name)}. Use one key for all.")
        is_mapped, table = table is not block, table.beginning_with(columns.names)
        shown = block if is_mapped else table
        reader = RowReader(origin, *spelt_out(origin, table, Columns(list(table.header.cells), columns.roles)))
        for row, as_given in zip(reader.table.rows, shown.rows, strict=True):
            yield reader.text_to_label(next(numbers), row, _by_name(shown, as_given))


def _columns_of_texts(origin: Origin, table: Table) -> Columns:
    try:
        columns = choose(origin, table)
        text = columns.names[columns.roles["text"][0]]
        if "text" not in origin.options.columns and (doubt := doubt_of_text(Survey(table, text))):
            raise Unclear(f"{origin.location(table.header.line)}: {doubt.problem}")
    except NoHeader as error:
        longest = max(range(len(table.header.cells)), key=lambda column: sum(map(len, words(table, column))))
        flags = {f"#{longest + 1}": "which counts the columns", str(table.header.cells[longest])[:100]: "for a header"}
        lines = [f"{column_flag('text', name)}  ({meaning})" for name, meaning in flags.items()]
        raise InputError("\n  ".join([f"{error} Pass one of:", *lines])) from None
    except Unclear as error:
        offers = [
            f"{column_flag('text', field.path)}  ({len(words(table, min(field.columns)))} texts, "
            f"such as {brief(next(iter(field.cells.values())), 40)})"
            for field in Survey(table).likely_texts()[:3]
        ]
        raise InputError(
            "\n  ".join([f"{error} Pass {'one of:' if offers else '--column text=NAME'}", *offers])
        ) from None
    origin.column_roles = columns.described()
    return columns


def _by_name(table: Table, row: Row) -> dict[str, object]:
    return dict(zip(map(str, table.header.cells), row.cells, strict=True))
