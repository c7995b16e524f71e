"""The words that stand for a category: in a pair, and where a head reads its name."""

from collections.abc import Iterable, Mapping

from aspectune.errors import InputError, brief
from aspectune.tasks.values import LabelSchema

Descriptions = Mapping[str, str | None]
"""Categories, each with the user's own words for it, if there are any."""


def default_phrase(category: str) -> str:
    """The category in plain words: `FOOD#STYLE_OPTIONS` is "food, style options"."""
    name = category.lower() if category.isupper() else category
    return name.replace("#", ", ").replace("_", " ")


def phrase_for(category: str, schema: LabelSchema) -> str:
    """The user's own phrase, or else the default."""
    return schema.phrases.get(category) or default_phrase(category)


def descriptions_of(categories: Iterable[str] | Descriptions) -> Descriptions:
    """From an argument in Python."""
    descriptions = categories if isinstance(categories, Mapping) else dict.fromkeys(categories)
    are_texts = all(isinstance(name, str) and isinstance(descriptions[name] or "", str) for name in descriptions)
    if isinstance(categories, str) or not are_texts or not all(map(str.strip, descriptions)):
        raise InputError(f"categories is {brief(categories)}. Pass a list of names, or {{category: description}}.")
    return descriptions
