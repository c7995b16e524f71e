"""All labelled texts as a spreadsheet that can be mended, and read as training data again."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from aspectune.data.document import NO_CATEGORY, Document, Opinion
from aspectune.data.formats import sheets
from aspectune.data.formats.jsonl import to_record
from aspectune.data.read import read_labelled
from aspectune.data.tables.columns import PREDICTED
from aspectune.errors import InputError
from aspectune.tasks.opinions.kinds import without_copied_labels

log = logging.getLogger(__name__)

Cells = dict[str, object]


class Entry(NamedTuple):
    gold: Document
    predicted: list[str]
    doubt: float | None  # None without a held-out prediction


def write_entries(entries: Sequence[Entry], path: Path, suffix: str) -> None:
    """A row for each opinion is the easiest to mend, but cannot hold a text's polarity beside another of an opinion."""
    gold = [entry.gold for entry in entries]
    for cells_of in (_by_opinion, _by_text):
        rows = [_row(entry, cells) for entry in entries for cells in cells_of(entry.gold)]
        names = [name for name in rows[0] if any(row[name] not in (None, []) for row in rows)]
        sheets.write_sheet([names, *([row[name] for name in names] for row in rows)], path, suffix, "labels")
        with suppress(InputError):
            if _meaning(read_labelled(path, log_reading=False).documents) == _meaning(gold):
                return
    log.warning("the sheet does not read back as the very same labels. Mend your own file instead, by the column id")


def _row(entry: Entry, labels: Cells) -> Cells:
    gold = entry.gold
    return {
        "id": gold.id,
        "group": gold.group,
        "doubt": entry.doubt,
        "text": gold.text,
        PREDICTED["labels"]: "; ".join(entry.predicted),
        "relevant": gold.relevant,
        **labels,
    }


def _by_opinion(gold: Document) -> Iterator[Cells]:
    for opinion in gold.opinions or [Opinion(NO_CATEGORY)]:
        yield {
            "category": None if opinion.category == NO_CATEGORY else opinion.category,
            "polarity": opinion.polarity or gold.polarity,
            "target": gold.text[opinion.start : opinion.end] if opinion.end else None,
            "start": opinion.start,
            "end": opinion.end,
        }


def _by_text(gold: Document) -> Iterator[Cells]:
    opinions = to_record(gold).get("opinions", [])
    for opinion in (opinion for opinion in opinions if "end" in opinion):
        opinion["target"] = gold.text[opinion["start"] : opinion["end"]]
    yield {"polarity": gold.polarity, "opinions": opinions}


def _meaning(documents: Sequence[Document]) -> list[object]:
    return [
        (document.text.split(), document.relevant, document.polarity, _opinions_in_words(document))
        for document in without_copied_labels(documents)
    ]


def _opinions_in_words(document: Document) -> set[tuple[str, str | None, str]]:
    opinions = document.opinions or ()
    return {(one.category, one.polarity, "".join(document.text[one.start : one.end or 0].split())) for one in opinions}
