"""Predictions as the rows of a table: the input's own columns, then ours."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TextIO

from aspectune.data.document import NO_CATEGORY, Document, Opinion, category_scores
from aspectune.data.formats import sheets
from aspectune.data.formats.jsonl import to_record
from aspectune.data.formats.sheets import as_text, guarded
from aspectune.data.formats.writers import Pairs
from aspectune.data.tables.columns import LABELLED_BY, PREDICTED, PREDICTED_OPINION, PREDICTED_SPANS

SCORE_PREFIX = "predicted_score_"
OPINION_CONFIDENCE = "opinion_confidence"


@dataclass(frozen=True, kw_only=True)
class RowLayout:
    has_spans: bool
    has_relevance: bool = False
    has_polarity: bool = False  # of the whole text
    per_opinion: bool = False
    input_columns: Mapping[str, Any] = field(default_factory=dict)  # of all rows; for Parquet, each with its type


def input_cells(given: Document) -> Mapping[str, object]:
    return {"id": given.id, "text": given.text} if given.cells is None else given.cells


def rows_of(pairs: Pairs, layout: RowLayout) -> Iterator[list[Any]]:
    """The header, then the rows of each input and its prediction. Ours replace those of an earlier prediction."""
    header: list[str] = []
    for given, predicted in pairs:
        cells: dict[str, object] = {**dict.fromkeys(layout.input_columns), **input_cells(given)}
        if layout.has_relevance:
            cells[PREDICTED["relevant"]] = predicted.relevant
        if layout.has_polarity:
            cells[PREDICTED["polarity"]] = predicted.polarity
        if layout.per_opinion:
            opinions = predicted.opinions or [None]  # a text without one keeps its row
            rows = [cells | _one_opinion(predicted.text, opinion, layout.has_spans) for opinion in opinions]
        else:
            rows = [cells | _all_opinions(predicted, layout.has_spans)]
        if predicted.model_labelled_by:
            rows = [row | {LABELLED_BY: predicted.model_labelled_by} for row in rows]
        scores = {SCORE_PREFIX + category: score for category, score in category_scores(predicted).items()}
        if not header:
            header = list(rows[0] | scores)
            yield header
        yield from (list(map((row | scores).get, header)) for row in rows)


def _all_opinions(predicted: Document, has_spans: bool) -> dict[str, object]:
    cells: dict[str, object] = {}
    if predicted.opinions is not None:
        labels = (":".join(filter(None, (o.category, o.polarity))) for o in predicted.opinions)
        cells[PREDICTED["labels"]] = "; ".join(labels)
        cells["predicted_confidence"] = "; ".join(as_text(opinion.confidence) for opinion in predicted.opinions)
    if has_spans:
        spans = to_record(predicted)["opinions"]
        targets = (predicted.text[span["start"] : span["end"]] if "end" in span else "NULL" for span in spans)
        cells |= {"predicted_targets": "; ".join(targets), PREDICTED_SPANS: spans}
    return cells


def _one_opinion(text: str, opinion: Opinion | None, has_spans: bool) -> dict[str, object]:
    opinion = opinion or Opinion(NO_CATEGORY)
    cells: dict[str, object] = {
        PREDICTED_OPINION["category"]: None if opinion.category == NO_CATEGORY else opinion.category,
        PREDICTED_OPINION["polarity"]: opinion.polarity,
    }
    if has_spans:
        cells[PREDICTED_OPINION["target"]] = text[opinion.start : opinion.end] if opinion.end else None
        cells |= {PREDICTED_OPINION["start"]: opinion.start, PREDICTED_OPINION["end"]: opinion.end}
    return cells | {OPINION_CONFIDENCE: opinion.confidence}


def write_delimited(pairs: Pairs, layout: RowLayout, stream: TextIO, delimiter: str) -> None:
    as_guarded = ((given, _as_guarded(given, predicted)) for given, predicted in pairs)
    sheets.write_delimited(rows_of(as_guarded, layout), stream, delimiter)


def _as_guarded(given: Document, predicted: Document) -> Document:
    """The prediction for the text as its cell will hold it, so that the offsets count an apostrophe too."""
    text = guarded(predicted.text)
    has_a_cell = given.cells is None or given.text in map(as_text, given.cells.values())
    if text == predicted.text or not has_a_cell:
        return predicted
    opinions = predicted.opinions and tuple(
        replace(opinion, start=(opinion.start or 0) + 1, end=opinion.end + 1) if opinion.end else opinion
        for opinion in predicted.opinions
    )
    return replace(predicted, text=text, opinions=opinions)
