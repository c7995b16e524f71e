"""`review`: the labels that are most likely wrong, going by the sweep's held-out predictions."""

from dataclasses import dataclass
from pathlib import Path

from aspectune.data.formats import sheets
from aspectune.errors import InputError
from aspectune.files import new_file, require_new_file
from aspectune.result import Result
from aspectune.search.finishing.stored_held_out import read_held_out
from aspectune.search.review.doubt import doubt_of, labels_in_words
from aspectune.search.review.sheet import Entry, write_entries
from aspectune.search.state.folder import SweepFolder


@dataclass(frozen=True, eq=False, kw_only=True)
class ReviewedText(Result):
    id: str | int
    text: str
    labelled: list[str]
    predicted: list[str]
    doubt: float  # from 0 to 1; an order, and no probability
    location: str  # its file and line


@dataclass(frozen=True, eq=False, kw_only=True)
class Review(Result):
    texts: list[ReviewedText]  # those with a held-out prediction, from the likeliest to be wrong
    labelled: int  # all the sweep's texts of train and dev
    out: Path | None


def review_sweep(folder: SweepFolder, out: Path | None) -> Review:
    if out:
        require_new_file(out, sheets.SUFFIXES)
    held_out = read_held_out(folder)
    if not held_out.gold:
        raise InputError(f"{folder.path} has kept no held-out predictions. Run `aspectune auto` on its data.")
    annotations, pairs = held_out.data.task.annotations, zip(held_out.gold, held_out.predicted, strict=True)
    entries = [
        Entry(gold, labels_in_words(guess), round(doubt_of(annotations, gold, guess), 4)) for gold, guess in pairs
    ]
    entries.sort(key=lambda entry: -(entry.doubt or 0))
    if out:
        answered = set(map(id, held_out.gold))
        others = [Entry(gold, [], None) for gold in held_out.data.labelled if id(gold) not in answered]
        with new_file(out) as partial:
            write_entries([*entries, *others], partial, out.suffix.lower())
    texts = [
        ReviewedText(
            id=gold.id,
            text=gold.text,
            labelled=labels_in_words(gold),
            predicted=predicted,
            doubt=doubt or 0.0,
            location=gold.location,
        )
        for gold, predicted, doubt in entries
    ]
    return Review(texts=texts, labelled=len(held_out.data.labelled), out=out)
