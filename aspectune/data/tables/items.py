"""A cell with structure as its items. An item is one opinion, whose parts are not yet told apart."""

import re
from collections.abc import Iterator
from typing import Any

from aspectune.data.bio import TAG, tagged_spans
from aspectune.data.tables.cells import cell_text, structure
from aspectune.data.tables.contents import flat_list, is_number, is_rating
from aspectune.data.tables.table import USUAL_NAMES, plain_name
from aspectune.errors import brief

Item = dict[str, Any] | tuple[Any, ...]

KEY_NAMES = {  # of an item's parts, the likeliest first
    "category": "category, aspect category, aspect, label, labels, choices, categories, aspect name, topic, tag",
    "polarity": "polarity, sentiment, sentiment polarity, sentiment label, aspect sentiment, aspect polarity",
    "target": "term, aspect term, target, opinion target, target entity, target term, entity, text, span, mention",
    "start": "start, start offset, from, begin, start idx, start index, char start, start char",
    "end": "end, end offset, to, end idx, end index, char end, end char",
}
USUAL_KEYS = {part: names.split(", ") for part, names in KEY_NAMES.items()}

_RECORD_KEYS = {name for names in USUAL_KEYS.values() for name in names}
_GROUP = re.compile(r"\{([^{}]*)\}|\(([^()]*)\)|\[([^\[\]]*)\]")
_BETWEEN_GROUPS = re.compile(r"[\s,;|]*")
_PART = re.compile(r"""\s*(?:'([^']*)'|"([^"]*)"|([^,]*))\s*(?:,|$)""")
_DEEPEST = 4
_LONGEST_WRITTEN = 20_000


def items_in(cell: object, text: str) -> list[Item] | None:
    """None for a cell of plain names, or a list of them. Raises `ValueError`, with what was found."""
    if tags := _tags_in(cell):
        return _tagged_items(tags, text)
    held = structure(cell)
    if held is None and isinstance(cell, str):
        return _written_groups(cell.strip())
    if isinstance(held, dict):
        return list(_mapping_items(held, depth=0))
    if held is None or flat_list(held) is not None:
        return None
    return [_with_words_named(item, text) for item in _list_items(held, depth=0)]


def _tags_in(cell: object) -> list[str] | None:
    """BIO tags, with one for each word of the text."""
    tags = flat_list(cell) or (cell.split() if isinstance(cell, str) else [])
    are_tags = len(tags) > 1 and all(isinstance(tag, str) and TAG.fullmatch(tag) for tag in tags)
    return list(map(str, tags)) if are_tags and any(tag == "O" or len(str(tag)) > 1 for tag in tags) else None


def _tagged_items(tags: list[str], text: str) -> list[Item]:
    words = [match.span() for match in re.finditer(r"\S+", text)]
    if len(words) != len(tags):
        raise ValueError(f"{len(tags)} tags for {len(words)} words. If a column has the words, pass --column text=NAME")
    offsets = ((label, words[first][0], words[stop - 1][1]) for label, first, stop in tagged_spans(tags))
    return [{"label": label, "start": start, "end": end, "text": text[start:end]} for label, start, end in offsets]


def _written_groups(cell: str) -> list[Item] | None:
    """Groups that no program would parse, such as `{FOOD#Positive};{LID#Negative};` or `[(food, positive)]`."""
    if not cell.startswith(("{", "(", "[")) or len(cell) > _LONGEST_WRITTEN:
        return None
    inner = cell[1:-1].strip()
    if cell[0] + cell[-1] in ("[]", "()", "{}") and inner.startswith(("{", "(", "[")):
        cell = inner
    groups = [match[match.lastindex or 0] for match in _GROUP.finditer(cell)]
    is_list_of_names = len(groups) == 1 and cell[0] == "[" and cell != inner
    if is_list_of_names or not _BETWEEN_GROUPS.fullmatch(_GROUP.sub("", cell)):
        return None
    items = [tuple(filter(None, map("".join, _PART.findall(group.strip())))) for group in groups]
    if cell[0] == "(" and all(len(item) == 1 for item in items) and len(items) == 1:
        return None  # a name in brackets, such as "(term)"
    return [part for item in items for part in _named_or_whole(item)]


def _named_or_whole(parts: tuple[str, ...]) -> list[Item]:
    """`{food: positive, price: negative}` is two opinions, and `{food, positive}` is one."""
    is_mapping = all(":" in part for part in parts)
    return [{"label": part} for part in parts] if is_mapping or len(parts) == 1 else [parts]


def _list_items(values: Any, depth: int) -> Iterator[Item]:
    for value in values:
        if isinstance(value, dict):
            yield from _mapping_items(value, depth + 1)
        elif not isinstance(value, list | tuple):
            yield {"label": value}
        elif value and all(isinstance(part, list | tuple | dict) for part in value) and depth < _DEEPEST:
            yield from _list_items(value, depth + 1)
        elif value:
            yield _flattened(value)


def _flattened(parts: Any) -> tuple[Any, ...]:
    """A tuple may hold its span in a list of its own, as in `["food", ["soup", 4, 8], "positive"]`."""
    inner_lists = [flat_list(part) for part in parts if isinstance(part, list | tuple | dict)]
    numbers = [inner for inner in inner_lists if inner and all(type(value) is int for value in inner)]
    if len(numbers) > 1 and isinstance(parts[0], list | tuple):
        return tuple(parts)  # word numbers, as in ASTE
    if None in inner_lists or len(numbers) > 1 or any(len(inner) != 2 for inner in numbers):
        raise ValueError(f"{brief(parts)}, whose parts cannot be told apart")
    return tuple(value for part in parts for value in (part if isinstance(part, list | tuple) else [part]))


def _with_words_named(item: Item, text: str) -> Item:
    """ASTE's `([0, 1], [3], "POS")` has the numbers of the target's words, and those of the opinion words."""
    if isinstance(item, dict) or not isinstance(item[0], list | tuple):
        return item
    words, numbers = [match.span() for match in re.finditer(r"\S+", text)], item[0]
    if not numbers or not all(type(number) is int and 0 <= number < len(words) for number in numbers):
        raise ValueError(f"{brief(item)}, whose first item does not count the text's {len(words)} words from 0")
    start, end = words[min(numbers)][0], words[max(numbers)][1]
    return {"term": text[start:end], "start": start, "end": end, "opinion words": item[1], "polarity": item[-1]}


def _mapping_items(mapping: dict[Any, Any], depth: int) -> Iterator[Item]:
    if depth > _DEEPEST:
        raise ValueError("lists that nest too deeply")
    record = {str(key): value for key, value in mapping.items()}
    if _RECORD_KEYS.isdisjoint(map(plain_name, record)) or _is_wrapper(record):
        for key, value in record.items():
            yield from _items_under(key, value, depth)
    elif len(record) > 1 and all(isinstance(values, list) for values in record.values()):  # as Hugging Face writes
        if len(set(map(len, record.values()))) > 1:
            raise ValueError(f"{brief(mapping)}, whose lists differ in length")
        yield from (dict(zip(record, values, strict=True)) for values in zip(*record.values(), strict=True))
    else:
        yield record


def _is_wrapper(record: dict[str, Any]) -> bool:
    """Whether it only gives a name to a list of records."""
    (values, *others) = record.values()
    return not others and isinstance(values, list) and any(isinstance(value, dict) for value in values)


def _items_under(key: str, value: Any, depth: int) -> Iterator[Item]:
    """The key is an aspect, as in `{"food": "positive"}`; or a polarity, as in `{"positive": ["food"]}`."""
    for one in value if isinstance(value, list | tuple) else [value]:
        if isinstance(one, dict):
            named = {} if plain_name(key) in USUAL_NAMES["labels"] else {"aspect": key}
            yield from _mapping_items(named | one, depth + 1)
        elif isinstance(one, list | tuple):
            yield (key, *_flattened(one))
        elif isinstance(one, bool):
            yield from [{"aspect": key}] if one else []
        elif is_rating(key) and cell_text(one) and not is_number(cell_text(one)):
            yield {"aspect": one, "polarity": key}
        elif cell_text(one):
            yield {"aspect": key, "polarity": one}
