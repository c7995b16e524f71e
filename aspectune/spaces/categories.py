"""The categories that a user lists, each with a description or without."""

from aspectune.data import limits
from aspectune.data.spelling import folded
from aspectune.errors import brief
from aspectune.spaces import yaml_entries
from aspectune.spaces.entries import Entry, from_python

_ADVICE = "Write a line `NAME: its description` for each category, or `- NAME`."


def read_categories(given: object) -> dict[str, str | None]:
    """From a YAML file's path, a list of names, or a mapping. None gives none."""
    return {} if given is None else parse_categories(from_python(given, "categories", "--categories"))


def parse_categories(entry: Entry) -> dict[str, str | None]:
    if isinstance(entry.value, str):
        entry = yaml_entries.from_file(entry.as_path())
    if not isinstance(entry.value, dict | list) or not entry.value:
        raise entry.error(f"it lists no categories. {_ADVICE}")
    if len(entry.value) > limits.LABELS:
        raise entry.error(f"it lists over {limits.LABELS:,} categories. Keep those that you need.")
    descriptions: dict[str, str | None] = {}
    seen = set()
    for item in entry.value if isinstance(entry.value, list) else [entry]:
        for name, described in _named(item).items():
            if not name.strip() or not isinstance(described.value, str | None):
                raise described.error(f"{brief(name)} has {brief(described.plain())} for a description. {_ADVICE}")
            if folded(name) in seen:
                raise described.error(f"the category {brief(name)} is given twice. Keep one.")
            seen.add(folded(name))
            descriptions[name.strip()] = " ".join((described.value or "").split()) or None
    return descriptions


def _named(item: Entry) -> dict[str, Entry]:
    """Each name in a mapping, or in an item of a list, with the entry of its description."""
    if isinstance(item.value, dict):
        return dict(item.value)
    if not isinstance(item.value, str):
        raise item.error(f"{brief(item.plain())} is no name of a category. {_ADVICE}")
    return {item.value: Entry(None, item.key, item.location)}
