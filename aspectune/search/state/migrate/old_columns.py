"""What formats 1 to 3 took a table's columns for."""

from contextlib import suppress

from aspectune.data.origin import Origin
from aspectune.data.tables import columns
from aspectune.data.tables.columns import Columns
from aspectune.data.tables.contents import is_polar
from aspectune.data.tables.draft import Draft
from aspectune.data.tables.polarity_columns import OVERALL_NAME, aspects_in_other_words, holds_signed_codes
from aspectune.data.tables.table import Row, Table, plain_name
from aspectune.errors import InputError


def columns_of_format_3(origin: Origin, table: Table) -> Columns:
    """The name `word` meant nothing, and a column of signed codes did not stand in the way of those of 0 and 1."""
    names = list(map(str, table.header.cells))
    is_word_given = any(plain_name(name) == "word" for given in origin.options.columns.values() for name in given)
    header = Row(
        table.header.line, ["x" if plain_name(name) == "word" and not is_word_given else name for name in names]
    )
    with suppress(InputError):
        return Columns(names, columns.choose(origin, Table(header, table.rows)).roles)
    is_signed = [holds_signed_codes(table, index) for index in range(len(names))]
    rows = [Row(line, [None if is_signed[n] else cell for n, cell in enumerate(cells)]) for line, cells in table.rows]
    return Columns(names, columns.choose(origin, Table(header, rows)).roles)


def columns_before_format_3(origin: Origin, table: Table, sweep_format: int) -> Columns:
    """They went by names more than by contents. Format 1 knew no review ids, and took any lone target for a label."""
    draft = columns.by_word_and_name(origin, table)
    if not origin.options.columns.get("text"):
        draft.roles["text"] = [columns.text_column(draft)]
    if sweep_format > 1:
        columns.find_review_id(draft)
    columns.settle_offsets_and_annotations(draft)
    if columns.has_lone_target(draft):
        (target,) = draft.roles["target"]
        if sweep_format == 1 or not columns.quotes_its_text(draft, target):
            draft.move(target, "labels")
    columns.settle_label(draft)
    _find_aspects(draft)
    return Columns(list(map(str, table.header.cells)), draft.roles)


def _find_aspects(draft: Draft) -> None:
    polar = [index for index in draft.free() if is_polar(draft.table, index, in_any_language=False)]
    has_opinions = draft.has("labels", "category", "target")
    if draft.has_given_opinions or draft.is_given("aspects"):
        if draft.is_open("polarity") and not draft.has("aspects"):
            draft.roles["polarity"] = polar[:1]
    elif len(polar) == 1 and (has_opinions or OVERALL_NAME.search(draft.plain_name(polar[0]))):
        if draft.is_open("polarity"):
            draft.roles["polarity"] = polar
    elif polar and not draft.has("labels", "target") and not (draft.has("category") and draft.has("polarity")):
        draft.roles["aspects"], draft.roles["category"] = polar, []
    elif not has_opinions and not draft.is_given("polarity"):
        others = [index for index in draft.free() if not draft.plain_name(index).startswith(("verified", "recommend"))]
        draft.roles["aspects"] = aspects_in_other_words(draft, others)
