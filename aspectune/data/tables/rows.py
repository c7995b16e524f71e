"""A table's rows as documents, in any of its shapes: a row per text, a row per opinion, or a column per aspect."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any, NamedTuple

from aspectune.data.document import NO_CATEGORY, Document, Opinion
from aspectune.data.labels import is_truth, read_category, read_polarity, read_truth
from aspectune.data.tables.cells import (
    Entry,
    cell_text,
    says_not_mentioned,
    share_polarity,
    structure,
)
from aspectune.data.tables.columns import (
    ANY_LABEL,
    MAPPED,
    PREDICTED,
    PREDICTED_SPANS,
)
from aspectune.data.tables.row_spans import RowSpans
from aspectune.data.tables.table import Row, is_blank, plain_name
from aspectune.data.tables.tools import time_made
from aspectune.errors import InputError

_NEARLY_THE_SAME = 0.95


class _DocumentRows(NamedTuple):
    number: int  # of its first row, from 1
    rows: list[Row]


class RowReader(RowSpans):
    none_means_not_mentioned = True  # as the polarity of a category

    def gold_documents(self) -> list[Document]:
        documents = []
        for number, rows in self._gather():
            text = self.text(rows[0])
            try:
                documents.append(self.document(number, rows, text))
            except InputError:
                for row in rows:  # to count the bad ones
                    with self.origin.reading_row(row.line):
                        self.document(number, [row], text)
        return documents

    @cached_property
    def is_per_opinion(self) -> bool:
        """Whether each row is one opinion. The rows of a text are then one document."""
        if any(self.columns.names[index] in (PREDICTED["labels"], PREDICTED_SPANS) for index in self.roles["labels"]):
            return False
        if self.roles["category"] or self.roles["target"] or self.roles["start"]:
            return True
        return bool(self.roles["polarity"]) and self.origin.settle("single labels", lambda: self.has_single_labels)

    @cached_property
    def has_single_labels(self) -> bool:
        return len(self.roles["labels"]) == 1 and all(
            structure(self.cell(row, "labels")) is None and len(self.entries(row, self.roles["labels"][0])) < 2
            for row in self.table.rows
        )

    @cached_property
    def polarities_are_listed(self) -> bool:
        """Then a lone one belongs to the label beside it too, and not only to the text."""
        cells = ((row, index) for index in self.roles["polarity"] for row in self.table.rows)
        return self.origin.settle("listed polarities", lambda: any(len(self.entries(*cell)) > 1 for cell in cells))

    @cached_property
    def labels_may_be_polarities(self) -> bool:
        """Whether the one column of labels may hold polarities, such as "good" and "bad". It is then read as both."""
        names = [plain_name(self.columns.names[index]) for index in self.roles["labels"]]
        is_single = all(len(self.entries(row, index)) < 2 for index in self.roles["labels"] for row in self.table.rows)
        is_open = "labels" in self.origin.options.columns or any(name in ANY_LABEL for name in names)
        return len(names) == 1 and is_open and is_single and not self.roles["polarity"]

    @cached_property
    def aspects_are_ticked(self) -> bool:
        """Whether the aspects' columns say yes or no, rather than a polarity."""
        cells = {cell_text(row.cells[index]) for index in self.roles["aspects"] for row in self.table.rows}
        are_ticks = all(map(is_truth, cells - {""}))
        return self.origin.settle("ticks", lambda: are_ticks) if cells - {""} else are_ticks

    def _gather(self) -> list[_DocumentRows]:
        """The rows of each document."""
        if self.is_of_label_studio():
            return self._gather_annotations()
        if not self.is_per_opinion and MAPPED not in self.columns.names:
            return [_DocumentRows(number, [row]) for number, row in enumerate(self.table.rows, 1)]
        return self._gather_opinions()

    def is_of_label_studio(self) -> bool:
        """Whether each row is a whole annotation of a task, of which only the latest counts.

        A table with a row for each opinion may have an `annotation_id` too, and all of its rows count.
        """
        names = self.columns.names
        return "annotation_id" in names and ("lead_time" in names or not self.is_per_opinion)

    def time_made(self, row: Row) -> tuple[str, int]:
        by_name = dict(zip(self.columns.names, row.cells, strict=True))
        return time_made(by_name.get("created_at"), by_name["annotation_id"])

    def _gather_annotations(self) -> list[_DocumentRows]:
        """Label Studio writes a row for each annotation of a task."""
        annotation = self.columns.names.index("annotation_id")
        tasks: dict[object, _DocumentRows] = {}
        for number, row in enumerate(self.table.rows, 1):
            if is_blank(row.cells[annotation]):
                self.origin.repairs.add(row.line, "task without an annotation left out")
                continue
            task = cell_text(self.cell(row, "id")) or number
            if task in tasks:
                self.origin.repairs.add(row.line, "task with several annotations, read as its latest")
                if self.time_made(row) < self.time_made(tasks[task].rows[0]):
                    continue
            tasks[task] = _DocumentRows(number, [row])
        return list(tasks.values())

    def _gather_opinions(self) -> list[_DocumentRows]:
        """Rows with one text and one group are a document. Where ids repeat, they must have one id too."""
        ids = [cell_text(self.cell(row, "id")) for row in self.table.rows]
        has_shared_ids = any(uses > 1 for identifier, uses in Counter(ids).items() if identifier)
        spelt_first = self.first_spellings(ids) if has_shared_ids else {}
        gathered: dict[object, _DocumentRows] = {}
        current: _DocumentRows | None = None
        for number, (row, identifier) in enumerate(zip(self.table.rows, ids, strict=True), 1):
            text = " ".join(self.text(spelt_first.get(number, row)).split())
            if current and not text and identifier in ("", ids[current.number - 1]):  # as under a merged cell
                self.origin.repairs.add(row.line, "opinion without a text, taken for one more on the text above")
            else:
                key = (identifier if has_shared_ids else "", cell_text(self.cell(row, "group")), text or number)
                current = gathered.setdefault(key, _DocumentRows(number, []))
            current.rows.append(row)
        return list(gathered.values())

    def first_spellings(self, ids: list[str]) -> dict[int, Row]:
        """For each row whose id has had its text before, but for case and punctuation: that earlier row.

        If it differs in a few letters, and ids otherwise name one text each, nobody can tell which is meant.
        """
        by_id = defaultdict[str, dict[str, Row]](dict)
        firsts = {}
        for number, (row, identifier) in enumerate(zip(self.table.rows, ids, strict=True), 1):
            if identifier and (letters := re.sub(r"\W", "", self.text(row).casefold())):
                firsts[number] = by_id[identifier].setdefault(letters, row)
                if self.text(firsts[number]).split() != self.text(row).split():
                    self.origin.repairs.add(row.line, "text read as spelt in the first row of its id")
        with_several = [texts for texts in by_id.values() if len(texts) > 1]
        for texts in with_several if 4 * len(with_several) < len(by_id) else ():
            (one, first), (other, second), *_ = texts.items()
            if SequenceMatcher(None, one[:1000], other[:1000], autojunk=False).ratio() > _NEARLY_THE_SAME:
                problem = (
                    f"this id has nearly the same text on line {first.line}. Make the two alike, or the ids differ."
                )
                raise self.origin.error(second.line, problem)
        return firsts

    def document(self, number: int, rows: list[Row], text: str) -> Document:
        origin, first = self.origin, rows[0]
        opinions: list[Opinion] = []
        polarities = set()
        for row in rows:
            if row.line in origin.damaged_rows:
                raise origin.damaged_rows[row.line]
            labels, polarity = self.labels_of(row)
            written = dict.fromkeys([polarity, *(entry.polarity for entry in labels)])
            spelt = {value: read_polarity(origin, row.line, value) for value in written}
            polarities.add(spelt[polarity])
            for entry in labels:
                category = read_category(origin, row.line, entry.category or NO_CATEGORY)
                span = self.span(row, text, entry, [opinion for opinion in opinions if opinion.category == category])
                opinions.append(Opinion(category, spelt[entry.polarity], *span))
        has_opinions = any(self.roles[role] for role in ("labels", "category", "target", "aspects"))
        has_opinions = has_opinions or self.has_offsets_alone
        return Document(
            id=self.identifier(number, first),
            text=text,
            relevant=read_truth(origin, first.line, "the relevance", cell_text(self.cell(first, "relevant"))),
            polarity=polarities.pop() if len(polarities) == 1 else None,
            opinions=tuple(opinions) if has_opinions else None,
            group=cell_text(self.cell(first, "group")) or None,
            model_labelled_by=self.model_labelled_by(rows),
            location=origin.location(first.line),
        )

    def text_to_label(self, number: int, row: Row, cells: dict[str, object]) -> Document:
        return Document(
            id=self.identifier(number, row),
            text=self.text(row),
            group=cell_text(self.cell(row, "group")) or None,
            cells=cells,
            model_labelled_by=self.model_labelled_by([row]),
            location=self.origin.location(row.line),
        )

    def identifier(self, number: int, row: Row) -> str | int:
        cell = self.cell(row, "id")
        return cell if type(cell) is int else cell_text(cell) or number

    def model_labelled_by(self, rows: list[Row]) -> str | None:
        """The model that is named in any of the rows."""
        column = self.columns.labelled_by
        return None if column is None else next(filter(None, (cell_text(row.cells[column]) for row in rows)), None)

    def labels_of(self, row: Row) -> tuple[list[Entry], str | None]:
        """A row's opinions, and its polarity as a whole."""
        labels = list(self.checked_entries(row, [*self.roles["labels"], *self.roles["category"]]))
        polarities = [entry.polarity or entry.category for entry in self.checked_entries(row, self.roles["polarity"])]
        if any(str(self.cell(row, role) or "").strip().lower() == "none" for role in ("labels", "polarity")):
            self.origin.repairs.add(row.line, "'none' read as no label; rename it if it is one")
        span: dict[str, Any] = {role: cell_text(self.cell(row, role)) for role in ("start", "end", "target")}
        if span["target"] or span["end"] not in ("", "0"):
            labels = [entry._replace(**span) for entry in labels or [Entry(None)]]

        if self.none_means_not_mentioned:
            is_row_absent = self.is_per_opinion and says_not_mentioned(self.cell(row, "polarity"))
            labels = [entry for entry in labels if entry.target or not (entry.is_absent or is_row_absent)]
        of_whole_text = [entry for entry in labels if entry.category is None and not entry.end and not entry.target]
        labels = _joined_by_span([entry for entry in labels if entry not in of_whole_text])
        if not polarities and len(of_whole_text) > 1 and all(entry.polarity for entry in labels):
            # These are opinions on implicit targets. They give the text a polarity only if they all agree.
            do_agree = len({entry.polarity for entry in of_whole_text}) == 1
            of_whole_text = of_whole_text[:1] if do_agree else []
        polarities = polarities or [entry.polarity for entry in of_whole_text]
        is_lone_name = len(labels) == 1 and not (polarities or labels[0].polarity or labels[0].end)
        if len(polarities) > 1 or (polarities and (self.is_per_opinion or self.polarities_are_listed)):
            labels = self._with_polarities(row, labels, polarities)
        elif is_lone_name and self.labels_may_be_polarities:
            polarities = [labels[0].category]
        return [*labels, *self._aspect_columns(row)], polarities[0] if len(set(polarities)) == 1 else None

    def _with_polarities(self, row: Row, labels: list[Entry], polarities: list[str | None]) -> list[Entry]:
        """Give one polarity to all labels, or one to each."""
        if len(polarities) == 1:
            polarities = polarities * len(labels)
        if len(polarities) != len(labels):
            problem = f"{len(polarities)} polarities stand beside {len(labels)} categories"
            raise self.origin.error(row.line, f"{problem}. Give each category one, as in food:positive.")
        pairs = zip(labels, polarities, strict=True)
        return [entry._replace(polarity=entry.polarity or polarity) for entry, polarity in pairs]

    def _aspect_columns(self, row: Row) -> Iterator[Entry]:
        for column in self.roles["aspects"]:
            aspect, value = self.columns.names[column], cell_text(row.cells[column])
            if value and not self.aspects_are_ticked:
                yield Entry(aspect, value)
            elif value and read_truth(self.origin, row.line, aspect, value):
                yield Entry(aspect)


def _joined_by_span(labels: list[Entry]) -> list[Entry]:
    """Join the two labels in which a tool may give a span's category and its polarity."""
    by_span = defaultdict[object, list[Entry]](list)
    for number, entry in enumerate(labels):
        by_span[(str(entry.start), str(entry.end)) if entry.end else number].append(entry)
    return [entry for together in by_span.values() for entry in share_polarity(together)]
