"""JSON objects with any keys, in an array or one after another: doccano's exports, Label Studio's, and pandas'."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from aspectune.data.formats.base import table_format
from aspectune.data.formats.jsonl import looks_like_objects
from aspectune.data.input_file import InputFile
from aspectune.data.labels import is_polarity, is_truth
from aspectune.data.tables.table import (
    USUAL_NAMES,
    Row,
    Table,
    in_blocks,
    known_names,
    plain_name,
    require_shape,
    with_header,
)
from aspectune.data.tables.tools import time_made
from aspectune.errors import brief

_LABEL_NAMES = {name for role in ("labels", "category", "polarity") for name in USUAL_NAMES[role]}  # but no annotation
_ROWS = re.compile(r'\[\s*\[\s*["\d]')
_BETWEEN = re.compile(r"[\s,]*")


def _after_separators(content: str, position: int) -> int:
    separators = _BETWEEN.match(content, position)
    return separators.end() if separators else position


def objects(file: InputFile) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each with its line. As long as a line is one object, no more than that line is held."""
    if file.first_text.startswith("[") and not file.is_fenced_json:
        yield from _objects_in(file, "".join(file.chunks()), first_line=1)
        return
    lines, whole_lines = file.lines(), 0
    for number, line in lines:
        record = None
        with suppress(ValueError, RecursionError):
            record = json.loads(line)
        if isinstance(record, dict):
            whole_lines += 1
            yield number, record
        elif whole_lines > 1 and len(line.strip()) > 1 and not file.first_text.startswith("["):
            with file.reading_row(number):
                yield from _objects_in(file, line, first_line=number)
        elif line.strip():
            yield from _objects_in(file, "\n".join([line, *(later for _, later in lines)]), first_line=number)


def _objects_in(file: InputFile, content: str, first_line: int) -> Iterator[tuple[int, dict[str, Any]]]:
    content, decoder = content.rstrip(), json.JSONDecoder()
    is_array = file.first_text.startswith("[")
    position, end = 0, len(content)
    if is_array:
        position, end = content.index("[") + 1, len(content.removesuffix("]"))
    line, counted = first_line, 0
    position = _after_separators(content, position)
    while position < end:
        line, counted = line + content.count("\n", counted, position), position
        try:
            record, position = decoder.raw_decode(content, position)
        except json.JSONDecodeError as error:
            problem = f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
            raise file.error(first_line + error.lineno - 1, f"{problem}. Mend it.") from None
        except (ValueError, RecursionError):
            raise file.error(line, "the JSON is nested too deeply or has too long a number. Flatten it.") from None
        if is_array and isinstance(record, list):  # a row without names
            record = {f"#{number}": cell for number, cell in enumerate(record, 1)}
        if not isinstance(record, dict):
            raise file.error(line, f'found {brief(record)}. Write objects such as {{"text": "..."}}.')
        yield line, record
        position = _after_separators(content, position)
    if is_array and (position != end or not content.endswith("]")):
        raise file.error(line, "the JSON array is not closed, so the file may be cut off. Export it again.")


def read(file: InputFile) -> Table:
    if _ROWS.match(file.first_text):
        return with_header(file, (Row(line, list(cells.values())) for line, cells in objects(file)))
    first, later = in_blocks(file, objects(file))
    return replace(table_of(file, first), later_blocks=(table_of(file, block) for block in later))


def table_of(file: InputFile, numbered_objects: Iterable[tuple[int, dict[str, Any]]]) -> Table:
    records = []
    for line, record in numbered_objects:
        if isinstance(record.get("data"), dict) and "text" not in record:
            try:
                record = _label_studio(file, line, record)
            except (AttributeError, KeyError, TypeError):
                raise file.error(line, "this is not a task as Label Studio writes it. Export it again.") from None
        records.append((line, record))
    if len(records) == 1 and all(isinstance(column, dict) for column in records[0][1].values()):  # pandas' default
        line, columns = records[0]
        indices = dict.fromkeys(index for column in columns.values() for index in column)
        are_ids = all(map(str.isdecimal, columns)) and not all(map(str.isdecimal, indices))
        if are_ids or known_names(file, indices) > known_names(file, columns):
            records = [(line, record) for record in columns.values()]
        else:
            records = [(line, {name: column.get(index) for name, column in columns.items()}) for index in indices]
    names = list(dict.fromkeys(key for _, record in records for key in record))
    require_shape(file, len(records), len(names))
    return Table(Row(1, names), [Row(line, [record.get(name) for name in names]) for line, record in records])


def _label_studio(file: InputFile, line: int, task: dict[str, Any]) -> dict[str, Any]:
    """A task of the full export as the JSON-MIN export has it, but with all that is said of a span in one place."""
    made = [a for a in task.get("annotations") or task.get("completions") or () if not a.get("was_cancelled")]
    if len(made) > 1:
        file.repairs.add(line, "task with several annotations, read as its ground truth or else its latest")
    made.sort(key=lambda annotation: time_made(annotation.get("created_at"), annotation.get("id")))
    given = {f"data.{key}" if plain_name(key) in _LABEL_NAMES else key: value for key, value in task["data"].items()}
    record = {**given, "id": task.get("id"), "annotation_id": line if made else None}
    last = made[-1] if made else {}
    chosen: Any = next((annotation for annotation in made if annotation.get("ground_truth")), last)
    spans: dict[tuple[int, int], dict[str, Any]] = {}
    for result in chosen.get("result") or ():
        value = result.get("value") or {}
        names = [*value.get("labels", ()), *value.get("choices", ()), *map("#".join, value.get("taxonomy", ()))]
        if names and "start" in value:
            unlabelled = {**value, "labels": [], "choices": [], "taxonomy": []}
            span = spans.setdefault((value["start"], value["end"]), unlabelled)
            if not any(map(is_polarity, names)) and not all(map(is_polarity, span["labels"])):
                file.warn(
                    line,
                    f"{brief(result['from_name'])} gives spans a second category. Remove it if it is none.",
                )
            span["labels"] += names
        elif len(names) == 1 and (is_polarity(names[0]) or is_truth(names[0])):
            record[result["from_name"]] = names[0]
        elif names:
            record[result["from_name"]] = {"choices": names}
    return record | ({"spans": list(spans.values())} if spans else {})


def _recognises(file: InputFile) -> bool:
    return looks_like_objects(file.first_text) or (file.purpose == "gold" and bool(_ROWS.match(file.first_text)))


FORMAT = table_format("JSON", _recognises, read)
