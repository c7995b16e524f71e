"""A table's rows as documents, in any of its shapes: a row per text, a row per opinion, or a column per aspect."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from aspectune.data.document import NO_CATEGORY, Document, Opinion
from aspectune.data.jsonl import whole_characters
from aspectune.data.labels import is_truth, read_category, read_polarity, read_truth
from aspectune.data.source import Source
from aspectune.data.spans import NO_SPAN, Span, locate, read_span
from aspectune.data.tables.cells import Entry, entries, paired, separator_in, structure, word
from aspectune.data.tables.columns import ANY_LABEL, PREDICTED, choose, require_labels
from aspectune.data.tables.table import Row, Table, is_blank, simple
from aspectune.errors import brief

_SAMPLE = 2000
_SIGNS = {"+": "positive", "-": "negative", "–": "negative", "0": "neutral", "o": "neutral"}


def documents(source: Source, table: Table) -> Iterator[Document]:
    reader = _Reader(source, table if source.use == "texts" else _with_signs_spelt(source, table))
    if source.use == "gold":
        require_labels(source, table, reader.columns)
        gathered = reader.gathered()
        if reader.is_per_opinion and len(gathered) < len(table.rows):
            source.layout += f". Its {len(table.rows)} rows are opinions on {len(gathered)} texts"
        yield from (reader.document(number, rows, reader.text(rows[0])) for number, rows in gathered)
        return
    text = ""
    for number, (row, given) in enumerate(zip(reader.table.rows, table.rows, strict=True), 1):
        goes_on = source.use == "texts with aspects" and reader.is_per_opinion and word(reader.cell(row, "category"))
        text = reader.text(row) or (text if goes_on else "")  # as under a merged cell
        yield replace(
            reader.document(number, [row], text), cells=dict(zip(reader.columns.names, given.cells, strict=True))
        )


def _with_signs_spelt(source: Source, table: Table) -> Table:
    """Where a table has "+" for positive, its "-" is negative, and not an empty cell."""
    marks = [
        {word(row.cells[n]) or str(row.cells[n] or "").strip() for row in table.rows[:_SAMPLE]}
        for n in range(len(table.header.cells))
    ]
    signed = {n for n, found in enumerate(marks) if found & set("+-–") and found <= {*_SIGNS, ""}}
    if not any("+" in marks[n] for n in signed):
        return table
    source.repair(table.header.line, "table of +, - and 0 read as positive, negative and neutral")
    rows = [
        Row(line, [_SIGNS.get(str(cell).strip(), cell) if n in signed else cell for n, cell in enumerate(cells)])
        for line, cells in table.rows
    ]
    return Table(table.header, rows)


class _Reader:
    def __init__(self, source: Source, table: Table) -> None:
        self.source, self.table = source, table
        self.columns = choose(source, table)
        self.roles = defaultdict(list, self.columns.roles)
        source.layout = str(self.columns)

    def cell(self, row: Row, role: str) -> Any:
        return row.cells[self.roles[role][0]] if self.roles[role] else None

    def text(self, row: Row) -> str:
        cell = self.cell(row, "text")
        if isinstance(cell, list | dict):
            raise self.source.error(
                row.line, f"the text is {brief(cell)}. Name a column of texts with --column text=NAME."
            )
        return whole_characters(cell) if isinstance(cell, str) else "" if is_blank(cell) else word(cell)

    def entries(self, row: Row, index: int) -> list[Entry]:
        try:
            return entries(row.cells[index], self.separators[index])
        except ValueError as found:
            advice = "Write labels such as food:positive, or name another column with --column labels=NAME."
            raise self.source.error(row.line, f"{self.columns.names[index]!r} holds {found}. {advice}") from None

    @cached_property
    def separators(self) -> dict[int, str | None]:
        def found(role: str, index: int) -> str | None:
            if self.columns.names[index] == PREDICTED["labels"]:
                return ";"
            cells = (row.cells[index] for row in self.table.rows)
            return self.source.reading.separator or separator_in(cells, is_list=role != "category")

        return {index: found(role, index) for role in ("labels", "category", "polarity") for index in self.roles[role]}

    @cached_property
    def is_per_opinion(self) -> bool:
        """Then the rows of one text are one document, and a row's polarity is that of its opinion."""
        if self.source.use == "predictions" and PREDICTED["labels"] in self.columns.names:
            return False
        if self.roles["category"] or self.roles["target"] or self.roles["start"]:
            return True
        return bool(self.roles["polarity"]) and self.has_single_labels

    @cached_property
    def has_single_labels(self) -> bool:
        return len(self.roles["labels"]) == 1 and all(
            structure(self.cell(row, "labels")) is None and len(self.entries(row, self.roles["labels"][0])) < 2
            for row in self.table.rows
        )

    @cached_property
    def labels_may_be_polarities(self) -> bool:
        """Such as "good" and "bad" under `label`. They are read as both, and the task takes its pick."""
        names = [simple(self.columns.names[index]) for index in self.roles["labels"]]
        is_single = all(len(self.entries(row, index)) < 2 for index in self.roles["labels"] for row in self.table.rows)
        is_open = "labels" in self.source.reading.columns or any(name in ANY_LABEL for name in names)
        return len(names) == 1 and is_open and is_single and not self.roles["polarity"]

    @cached_property
    def ticked(self) -> bool:
        """Whether the aspects' columns say yes or no, rather than a polarity."""
        cells = {word(row.cells[index]) for index in self.roles["aspects"] for row in self.table.rows}
        return all(map(is_truth, cells - {""}))

    def gathered(self) -> list[tuple[int, list[Row]]]:
        """Each document's rows, with the number of its first."""
        names, source, rows = self.columns.names, self.source, self.table.rows
        annotation = names.index("annotation_id") if "annotation_id" in names else None  # Label Studio's
        ids = [word(self.cell(row, "id")) for row in rows]
        has_shared_ids = any(count > 1 for name, count in Counter(ids).items() if name)
        found: dict[object, tuple[int, list[Row]]] = {}
        key: object = None
        for number, (row, name) in enumerate(zip(rows, ids, strict=True), 1):
            text = " ".join(self.text(row).split())
            if annotation is not None:
                if is_blank(row.cells[annotation]):
                    source.repair(row.line, "task without an annotation left out")
                    continue
                if (key := name or number) in found:
                    source.repair(row.line, "task with several annotations, read as its last")
                found[key] = number, [row]
                continue
            if not self.is_per_opinion:
                key = number
            elif text or key is None or (name and name != ids[found[key][0] - 1]):
                key = (name if has_shared_ids else "", word(self.cell(row, "group")), text or number)
            else:  # as under a merged cell
                source.repair(row.line, "opinion without a text, taken for one more on the text above")
            found.setdefault(key, (number, []))[1].append(row)
        return list(found.values())

    def document(self, number: int, rows: list[Row], text: str) -> Document:
        source, first = self.source, rows[0]
        opinions: list[Opinion] = []
        polarities = set()
        for row in rows:
            found, polarity = self.said(row)
            polarities.add(read_polarity(source, row.line, polarity))
            for entry in found:
                category = read_category(source, row.line, whole_characters(entry.category or NO_CATEGORY))
                span = self.span(row, text, entry, [o for o in opinions if o.category == category])
                opinions.append(Opinion(category, read_polarity(source, row.line, entry.polarity), *span))
        has_opinions = any(self.roles[role] for role in ("labels", "category", "target", "aspects"))
        identifier = self.cell(first, "id")
        return Document(
            id=identifier if type(identifier) is int else word(identifier) or number,
            text=text,
            relevant=read_truth(source, first.line, "the relevance", word(self.cell(first, "relevant"))),
            polarity=polarities.pop() if len(polarities) == 1 else None,
            opinions=tuple(opinions) if has_opinions else None,
            group=word(self.cell(first, "group")) or None,
            place=source.place(first.line),
        )

    def said(self, row: Row) -> tuple[list[Entry], str | None]:
        """A row's opinions, and its polarity as a whole."""
        found = [entry for role in ("labels", "category") for n in self.roles[role] for entry in self.entries(row, n)]
        given = [e.polarity or e.category for n in self.roles["polarity"] for e in self.entries(row, n)]
        if any(str(self.cell(row, role) or "").strip().lower() == "none" for role in ("labels", "polarity")):
            self.source.repair(row.line, "'none' read as no label; rename it if it is one")
        span = {role: word(self.cell(row, role)) for role in ("start", "end", "target")}
        if span["target"] or span["end"] not in ("", "0"):
            found = [entry._replace(**span) for entry in found or [Entry(None)]]
        on_text = [entry for entry in found if entry.category is None and not entry.end and not entry.target]
        found = self.joined([entry for entry in found if entry not in on_text])
        given = given or [entry.polarity for entry in on_text]
        if len(given) > 1 or (given and self.is_per_opinion):
            if len(given) not in (1, len(found)):
                problem = f"{len(given)} polarities stand beside {len(found)} categories"
                raise self.source.error(row.line, f"{problem}. Give each category one, as in food:positive.")
            each = given * len(found) if len(given) == 1 else given
            found = [entry._replace(polarity=entry.polarity or own) for entry, own in zip(found, each, strict=True)]
        elif len(found) == 1 and not (given or found[0].polarity or found[0].end) and self.labels_may_be_polarities:
            given = [found[0].category]
        for index in self.roles["aspects"]:
            name, value = self.columns.names[index], word(row.cells[index])
            if value and (not self.ticked or read_truth(self.source, row.line, name, value)):
                found.append(Entry(name, None if self.ticked else value))
        return found, given[0] if len(set(given)) == 1 else None

    def joined(self, found: list[Entry]) -> list[Entry]:
        """A tool may give a span's category and its polarity as two labels on the same words."""
        by_span = defaultdict[object, list[Entry]](list)
        for number, entry in enumerate(found):
            by_span[(str(entry.start), str(entry.end)) if entry.end else number].append(entry)
        return [entry for together in by_span.values() for entry in paired(together)]

    def span(self, row: Row, text: str, entry: Entry, earlier: list[Opinion]) -> Span:
        start, end, target = word(entry.start), word(entry.end), word(entry.target) and entry.target
        if end not in ("", "0"):
            return read_span(self.source, row.line, text, {"from": start, "to": end, "target": target})
        return locate(self.source, row.line, text, target, {o.start for o in earlier}) if target else NO_SPAN
