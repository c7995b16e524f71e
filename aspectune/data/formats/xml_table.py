"""Any other XML, as a table with a row for each child of the root. Attributes and elements are its keys."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from aspectune.data.formats.base import table_format
from aspectune.data.formats.json_table import table_of
from aspectune.data.formats.xml_stream import Element, records
from aspectune.data.input_file import InputFile
from aspectune.data.tables.table import Table


def recognises(file: InputFile) -> bool:
    """Without a declaration, a line of text to label may as well begin with a tag."""
    if file.purpose == "gold":
        return bool(re.match(r"<\?xml|<[A-Za-z][^<>]*>\s*<", file.first_text))
    return file.first_text.startswith("<?xml")


def read(file: InputFile) -> Table:
    elements = list(records(file))
    repeated = {tags for element in elements for tags in _repeated_in(element)}
    values = ((element, _value(element, repeated)) for element in elements)
    return table_of(file, [(own.line, value if isinstance(value, dict) else {own.tag: value}) for own, value in values])


def _repeated_in(parent: Element) -> Iterator[tuple[str, str]]:
    """A tag that repeats in one parent gives a list in each parent of that name."""
    uses = Counter(child.tag for child in parent.children)
    yield from ((parent.tag, tag) for tag, count in uses.items() if count > 1)
    for child in parent.children:
        yield from _repeated_in(child)


def _value(element: Element, repeated: set[tuple[str, str]]) -> Any:
    """An element such as `<aspects>`, which only holds a list, is that list."""
    text, tags = "".join(element.parts), {child.tag for child in element.children}
    if not element.attributes and not tags:
        return text if text.strip() else None
    names = {child.attributes["name"] for child in element.children if child.attributes.keys() == {"name"}}
    if len(names) == len(element.children) > 1:
        return {child.attributes["name"]: child.whole_text for child in element.children}  # as a database is dumped
    is_named_for_children = len(tags) == 1 and element.tag.lower().startswith(min(tags).lower()[:-1])
    if len(tags) == 1 and not element.attributes and (is_named_for_children or (element.tag, min(tags)) in repeated):
        return [_value(child, repeated) for child in element.children]
    record: dict[str, Any] = {**element.attributes, **({"text": element.whole_text} if text.strip() else {})}
    for child in element.children:
        if (element.tag, child.tag) in repeated:
            earlier = record.get(child.tag)
            record[child.tag] = [*(earlier if isinstance(earlier, list) else ()), _value(child, repeated)]
        else:
            record[child.tag] = _value(child, repeated)
    return record


FORMAT = table_format("XML", recognises, read)
