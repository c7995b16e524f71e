"""The words with which a pair model is asked about a category."""

from aspectune.tasks.values import LabelSchema


def default_phrase(category: str) -> str:
    """The category in plain words: `FOOD#STYLE_OPTIONS` is "food, style options"."""
    name = category.lower() if category.isupper() else category
    return name.replace("#", ", ").replace("_", " ")


def phrase_for(category: str, schema: LabelSchema) -> str:
    """The user's own phrase, or else the default."""
    return schema.phrases.get(category) or default_phrase(category)
