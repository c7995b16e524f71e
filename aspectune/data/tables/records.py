"""JSON objects with any keys, in an array or one after another: doccano's exports, Label Studio's, and pandas'."""

import json
import re
from collections.abc import Iterator
from typing import Any

from aspectune.data.labels import is_polarity, is_truth
from aspectune.data.source import Source
from aspectune.data.tables.table import USUAL, Row, Table, require_shape, simple
from aspectune.errors import brief

_LABEL_NAMES = {name for role in ("labels", "category", "polarity") for name in USUAL[role]}  # but no annotation
_BETWEEN = re.compile(r"[\s,]*")


def _objects(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    content, decoder = "".join(source.chunks()).rstrip(), json.JSONDecoder()
    is_array = content.lstrip().startswith("[")
    position, end = (content.index("[") + 1, len(content) - content.endswith("]")) if is_array else (0, len(content))
    line, counted = 1, 0
    while (position := _BETWEEN.match(content, position).end()) < end:  # type: ignore[union-attr]
        line, counted = line + content.count("\n", counted, position), position
        try:
            record, position = decoder.raw_decode(content, position)
        except json.JSONDecodeError as error:
            raise source.error(error.lineno, f"not valid JSON: {error.msg} at column {error.colno}. Mend it.") from None
        except (ValueError, RecursionError):
            raise source.error(line, "the JSON is nested too deeply or has too long a number. Flatten it.") from None
        if not isinstance(record, dict):
            raise source.error(line, f'found {brief(record)}. Write objects such as {{"text": "..."}}.')
        yield line, record
    if (is_array and position != end) or (is_array and not content.endswith("]")):
        raise source.error(line, "the JSON array is not closed, so the file may be cut off. Export it again.")


def read(source: Source) -> Table:
    records = []
    for line, record in _objects(source):
        if isinstance(record.get("data"), dict) and "text" not in record:
            try:
                record = _label_studio(source, line, record)
            except (AttributeError, KeyError, TypeError):
                raise source.error(line, "this is not a task as Label Studio writes it. Export it again.") from None
        records.append((line, record))
    if len(records) == 1 and all(isinstance(column, dict) for column in records[0][1].values()):  # pandas' default
        line, columns = records[0]
        indices = dict.fromkeys(index for column in columns.values() for index in column)
        records = [(line, {name: column.get(index) for name, column in columns.items()}) for index in indices]
    names = list(dict.fromkeys(key for _, record in records for key in record))
    require_shape(source, len(records), len(names))
    return Table(Row(1, names), [Row(line, [record.get(name) for name in names]) for line, record in records])


def _label_studio(source: Source, line: int, task: dict[str, Any]) -> dict[str, Any]:
    """A task of the full export as the JSON-MIN export has it, but with all that is said of a span in one place."""
    made = [a for a in task.get("annotations") or task.get("completions") or () if not a.get("was_cancelled")]
    if len(made) > 1:
        source.repair(line, "task with several annotations, read as its ground truth or else its last")
    given = {f"data.{key}" if simple(key) in _LABEL_NAMES else key: value for key, value in task["data"].items()}
    record = {**given, "id": task.get("id"), "annotation_id": line if made else None}
    chosen: Any = next((annotation for annotation in made if annotation.get("ground_truth")), made[-1] if made else {})
    spans: dict[tuple[int, int], dict[str, Any]] = {}
    for result in chosen.get("result") or ():
        value = result.get("value") or {}
        names = [*value.get("labels", ()), *value.get("choices", ()), *map("#".join, value.get("taxonomy", ()))]
        if names and "start" in value:
            spans.setdefault((value["start"], value["end"]), {**value, "labels": [], "choices": [], "taxonomy": []})[
                "labels"
            ] += names
        elif names:
            record[result["from_name"]] = (
                names[0] if len(names) == 1 and (is_polarity(names[0]) or is_truth(names[0])) else {"choices": names}
            )
    return record | ({"spans": list(spans.values())} if spans else {})
