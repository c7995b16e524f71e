"""Aspectune's own format: one JSON object a line, for training data and for predictions."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from aspectune.data.document import Document, Opinion, category_scores
from aspectune.data.formats.base import Format
from aspectune.data.input_file import InputFile
from aspectune.data.labels import read_category, read_polarity, read_truth, whole_characters
from aspectune.data.origin import Origin
from aspectune.data.tables.contents import Quotes
from aspectune.data.tables.items import USUAL_KEYS
from aspectune.data.tables.opinion_columns import ASPECT_NAME, CATEGORY_NAME, TARGET_NAME
from aspectune.data.tables.paths import has_path_into_a_list
from aspectune.data.tables.table import USUAL_NAMES, plain_name
from aspectune.errors import InputError, brief

KEYS = ("id", "text", "relevant", "polarity", "opinions", "group", "model_labelled_by")
SCORES = "scores"
_LABEL_KEYS = ("relevant", "polarity", "opinions", "model_labelled_by")
_OPINION_KEYS = ("category", "polarity", "start", "end", "confidence")
_SAMPLED_LINES = 20
_FOREIGN_LABEL_KEYS = {name for role in ("labels", "category", "polarity") for name in USUAL_NAMES[role]} - set(KEYS)
_FOREIGN_KEYS = {
    "category": USUAL_KEYS["category"],
    "polarity": USUAL_KEYS["polarity"],
    "start": [*USUAL_KEYS["start"], *USUAL_KEYS["target"]],
}
# Other programs' line readers split at these, though JSON allows them in a string.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def to_record(document: Document) -> dict[str, Any]:
    record = _present(document, KEYS)
    if document.opinions is not None:
        record["opinions"] = [_present(opinion, _OPINION_KEYS) for opinion in document.opinions]
    if document.probabilities is not None:
        record[SCORES] = category_scores(document)
    return record


def to_line(document: Document, columns: Mapping[str, object] | None = None) -> str:
    """With the input's `columns` after our keys. One that has the name of such a key becomes `input_NAME`."""
    record = to_record(document)
    for name, cell in (columns or {}).items():
        is_there = name in ("id", "text") and str(cell) == str(record[name])
        if is_there:
            continue
        if name == "group" and type(cell) in (str, int):
            record[name] = cell
            continue
        key = name
        while key in (*KEYS, SCORES) or (key != name and key in (columns or {})):
            key = f"input_{key}"
        record.setdefault("opinions", None)  # by which a reader tells our labels from the input's
        record[key] = _as_json(cell)
    return whole_characters(json.dumps(record, ensure_ascii=False)).translate(_LINE_BREAKS)


def _as_json(cell: Any) -> object:
    if isinstance(cell, float) and not math.isfinite(cell):
        return None
    if isinstance(cell, str | int | float | None):
        return cell
    if isinstance(cell, dict):
        return {key: _as_json(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple):
        return list(map(_as_json, cell))
    return cell.isoformat() if hasattr(cell, "isoformat") else str(cell)


def _present(item: Document | Opinion, keys: tuple[str, ...]) -> dict[str, Any]:
    values = {key: getattr(item, key) for key in keys}
    return {key: value for key, value in values.items() if value is not None}


def recognises(file: InputFile) -> bool:
    """Whether the first lines are objects with a text and our keys for labels. Other objects are rows of a table."""
    if file.is_copy:
        return True
    if has_path_into_a_list(file.options.columns):
        return False
    is_foreign = (has_foreign_opinions, has_target_key, _quotes_its_texts, _has_other_labels)
    return has_our_keys(file) and not any(test(file) for test in is_foreign)


def _has_other_labels(file: InputFile) -> bool:
    """Whether a key that is not ours is named for categories, or holds a list of objects."""
    foreign = [(key, value) for record in _first_records(file) for key, value in record.items() if key not in KEYS]
    return "opinions" not in _first_keys(file) and any(
        CATEGORY_NAME.search(name := plain_name(key)) or ASPECT_NAME.search(name) or str(value).startswith(("[{", "[["))
        for key, value in foreign
    )


def _first_records(file: InputFile) -> list[dict[str, Any]]:
    records = []
    for line in file.first_text.split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES]:
        try:
            records.append(json.loads(line))
        except (ValueError, RecursionError):
            break
    return [record for record in records if isinstance(record, dict)]


def _first_keys(file: InputFile) -> set[str]:
    return {key for record in _first_records(file) for key in record}


def has_our_keys(file: InputFile) -> bool:
    if not looks_like_objects(file.first_text):
        return False
    keys = _first_keys(file)
    if not keys:  # the first line is no whole object, or is longer than what was looked at
        has_foreign_labels = re.search(r'"(labels?|entities|annotations)":', file.first_text)
        return bool(re.match(r'\{[^\n]*"text"', file.first_text)) and not has_foreign_labels
    if "text" not in keys:
        return False
    if "opinions" in keys:
        return True
    if file.options.columns:
        return False
    foreign_keys = keys - set(KEYS)
    has_our_labels = file.purpose == "gold" and bool(keys & {"polarity", "relevant"})
    return not foreign_keys or (has_our_labels and _FOREIGN_LABEL_KEYS.isdisjoint(map(plain_name, foreign_keys)))


def has_target_key(file: InputFile) -> bool:
    keys = _first_keys(file)
    return "opinions" not in keys and any(TARGET_NAME.search(plain_name(key)) for key in keys)


def _quotes_its_texts(file: InputFile) -> bool:
    """Whether a key that is not ours holds words from the text, which the rules for tables may take for a target."""
    values_and_texts = (
        (value, record["text"])
        for record in _first_records(file)
        for key, value in record.items()
        if key not in KEYS and isinstance(record.get("text"), str) and value != record["text"]
    )
    return "opinions" not in _first_keys(file) and Quotes(values_and_texts).share > 0


def has_foreign_opinions(file: InputFile) -> bool:
    """Whether they are tuples, or have other tools' keys where ours are missing."""
    lists = (record["opinions"] for record in _first_records(file) if isinstance(record.get("opinions"), list))
    return any(_is_foreign(opinion) for opinions in lists for opinion in opinions)


def _is_foreign(opinion: object) -> bool:
    if isinstance(opinion, dict):
        return any(our_key not in opinion and _has_key_for(opinion, our_key) for our_key in _FOREIGN_KEYS)
    return isinstance(opinion, list)


def _has_key_for(opinion: dict[str, Any], our_key: str) -> bool:
    return any(plain_name(key) in _FOREIGN_KEYS[our_key] for key in opinion)


def looks_like_objects(text: str) -> bool:
    """Comments may come first, though they are then refused."""
    return bool(re.match(r"(?:(?:#|//).*\n\s*+)*+(?:\[\s*\{|\{\s*[\"'}])", text))


def read(file: InputFile) -> Iterator[Document]:
    for number, line in file.lines():
        if not line.strip():
            continue
        with file.reading_row(number):
            yield from_record(_parsed(file, number, line), file, number)


def _parsed(file: InputFile, number: int, line: str) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        problem = (
            f"{error.msg.removesuffix(' at')} at column {error.colno}"
            if isinstance(error, json.JSONDecodeError)
            else error
        )
        raise file.error(number, f"not valid JSON: {problem}. Write one whole object on each line.") from None


def from_record(record: object, origin: Origin, line: int) -> Document:
    """The document that a parsed line describes, with every value checked."""
    return _RecordReader(origin, line).document(record)


FORMAT = Format("JSON Lines", recognises, read)


@dataclass
class _RecordReader:
    origin: Origin
    number: int

    def error(self, message: str) -> InputError:
        return self.origin.error(self.number, message)

    def document(self, parsed: object) -> Document:
        may_have_columns = self.origin.purpose != "gold" or self.origin.is_weak
        record = self.record(parsed, None if may_have_columns else (*KEYS, SCORES), '{"text": "..."}')
        text = self.field(record, "text", str, "a string")
        if text is None and "text" in record:
            raise self.error('"text" is null. Put the review there, or remove the line.')
        if text is None:
            raise self.error(f'no "text" among the keys {brief(list(record))}. Put the review under "text".')
        identifier = self.field(record, "id", (str, int), "a string or a whole number")
        group = self.field(record, "group", (str, int), "a string or a whole number")
        opinions = self.field(record, "opinions", list, "a list")
        identifier = self.number if identifier is None else identifier
        is_predicted = "opinions" in record and isinstance(record.get(SCORES), dict)
        columns = {
            key: record[key] for key in record if key not in _LABEL_KEYS and not (key == SCORES and is_predicted)
        }
        has_columns = self.origin.purpose.startswith("texts") and columns.keys() - {"id", "text"}
        return Document(
            id=identifier,
            text=text,
            cells={"id": identifier, **columns, "text": text} if has_columns else None,
            relevant=read_truth(self.origin, self.number, '"relevant"', record.get("relevant")),
            polarity=self.polarity(record),
            opinions=None if opinions is None else tuple(self.opinion(item, text) for item in opinions),
            group=None if group is None else str(group),
            model_labelled_by=self.field(record, "model_labelled_by", str, "a model's name") or None,
            location=self.origin.location(self.number),
        )

    def opinion(self, item: object, text: str) -> Opinion:
        record = self.record(item, _OPINION_KEYS, '{"category": "food", "polarity": "positive"}')
        start, end = (self.field(record, key, int, "a whole number") for key in ("start", "end"))
        if (start, end) != (None, None) and (None in (start, end) or not 0 <= start < end <= len(text)):
            raise self.error(
                f"the span {start} to {end} does not lie in the text of {len(text)} characters. "
                "Count code points from 0, or leave out both offsets."
            )
        category = read_category(self.origin, self.number, self.field(record, "category", str, "a string"))
        confidence = self.field(record, "confidence", (int, float), "a number")
        return Opinion(category, self.polarity(record), start, end, confidence)

    def polarity(self, record: dict[str, Any]) -> str | None:
        value = self.field(record, "polarity", (str, int), "a string or a whole number")
        return read_polarity(self.origin, self.number, None if value is None else str(value))

    def record(self, value: object, keys: tuple[str, ...] | None, example: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise self.error(f"found {brief(value)}. Write an object such as {example}.")
        for key in value:
            if keys and key not in keys:
                self.origin.repairs.add(self.number, f"unknown key {brief(key)} ignored")
        return value

    def field(self, record: dict[str, Any], key: str, kind: type | tuple[type, ...], expected: str) -> Any:
        value = record.get(key)
        if isinstance(value, float) and value.is_integer() and key != "confidence":
            value = int(value)  # pandas writes whole numbers so in a column with gaps
        if value is not None and (isinstance(value, bool) or not isinstance(value, kind)):
            raise self.error(f'"{key}" is {brief(value)}. Write {expected}.')
        if isinstance(value, str) and whole_characters(value) != value:
            self.origin.repairs.add(self.number, "half of a character replaced by U+FFFD")
            return whole_characters(value)
        return value
