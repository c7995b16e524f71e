"""Which part of a column's items is the category, the polarity, the target or an offset."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from aspectune.data.origin import Origin
from aspectune.data.tables.cells import cell_text
from aspectune.data.tables.contents import Quotes, are_mostly, is_number, is_rating, term_text
from aspectune.data.tables.items import USUAL_KEYS, Item
from aspectune.data.tables.table import plain_name
from aspectune.errors import brief

Key = str | int  # in a mapping, or the index in a tuple
Parts = dict[str, list[Key]]  # for each of USUAL_KEYS, where it may stand
Values = dict[Key, list[tuple[Any, str]]]  # what stands there, each with its text

_MEANINGLESS_KEYS = {"id", "score", "confidence", "token start", "token end", "answer", "taxonomy", "source"}
_UNSURE_CATEGORY_KEYS = ("aspect", "aspect name")
_OFTEN = 0.5  # of the values in their texts, by which a term stands out beside a category


@dataclass(frozen=True)
class ItemColumn:
    """A column of items, for messages."""

    origin: Origin
    line: int
    name: str
    holds: Literal["terms", "categories"] | None  # if the user or its name says so

    def warn(self, message: str) -> None:
        self.origin.warn(self.line, f"in {brief(self.name)}, {message}")


class Fields:
    """The layout of a column's mappings, and of its tuples of each length."""

    def __init__(self, column: ItemColumn, items_and_texts: Iterable[tuple[Item, str]]) -> None:
        by_shape = defaultdict[int | None, Values](lambda: defaultdict(list))
        for item, text in items_and_texts:
            values = by_shape[_shape(item)]
            for key, value in _by_key(item).items():
                values[key].append((value, text))
        self._parts = {
            length: column.origin.settle(
                (column.name, length or frozenset(values)),
                partial(_parts_of_tuples if length else _parts_of_mappings, column, values),
            )
            for length, values in by_shape.items()
        }

    def spelt_out(self, item: Item) -> dict[str, Any] | None:
        """The item with the keys that `cells.entries` reads. None if it says nothing."""
        parts, values = self._parts[_shape(item)], _by_key(item)

        def said(part: str) -> list[Any]:
            return [values[key] for key in parts.get(part, ()) if values.get(key) not in (None, "", [])]

        names = [name for name in said("category") if isinstance(name, list | dict) or term_text(name)]
        opinion = {part: next(iter(said(part)), None) for part in ("polarity", "target", "start", "end")}
        opinion["category"] = names if isinstance(item, tuple) and len(names) > 1 else next(iter(names), None)
        if not term_text(opinion["target"]):
            has_placeholder = opinion["target"] is not None and not str(opinion["target"]).isspace()
            opinion |= dict.fromkeys(("target", "start", "end") if has_placeholder else ["target"])
        elif not isinstance(opinion["target"], str):
            opinion["target"] = term_text(opinion["target"])
        says_something = names or opinion["target"] or opinion["end"] or cell_text(opinion["polarity"])
        return opinion if says_something and values.get("answer") != "reject" else None


def _shape(item: Item) -> int | None:
    return len(item) if isinstance(item, tuple) else None


def _by_key(item: Item) -> dict[Any, Any]:
    return dict(enumerate(item)) if isinstance(item, tuple) else item


def _are_ratings(values: list[tuple[Any, str]]) -> bool:
    said = [text for value, _ in values if (text := cell_text(value))]
    return are_mostly(is_rating, said)


def _parts_of_mappings(column: ItemColumn, values: Values) -> Parts:
    by_name = {plain_name(key): key for key in values}
    parts = {part: [by_name[name] for name in names if name in by_name] for part, names in USUAL_KEYS.items()}
    unknown = [key for key in values if not any(key in keys for keys in parts.values())]
    if not parts["polarity"]:
        others = [*parts["category"][1:], *unknown]
        parts["polarity"] = [key for key in others if _are_ratings(values[key])][:1]
    parts["category"] = [key for key in parts["category"] if key not in parts["polarity"]]
    for key in parts["category"]:
        if plain_name(key) in _UNSURE_CATEGORY_KEYS and not parts["target"]:
            quotes = Quotes(values[key])
            is_beside_category = len(parts["category"]) > 1 and quotes.share > _OFTEN
            if is_beside_category or (quotes.mostly and parts["start"]) or are_terms(column, quotes):
                parts |= {"target": [key], "category": [other for other in parts["category"] if other != key]}
    is_always_said = {key for key, uses in values.items() if all(value not in (None, "", []) for value, _ in uses)}
    hidden = [key for keys in parts.values() for key in keys[1:] if keys[0] in is_always_said and key in is_always_said]
    for key in [*unknown, *hidden]:
        if key not in parts["polarity"][:1] and plain_name(key) not in _MEANINGLESS_KEYS:
            column.warn(f"the key {brief(key)} is not used.")
    return parts


def _parts_of_tuples(column: ItemColumn, values: Values) -> Parts:
    """Offsets are numbers, a polarity is a usual word or else a number, and a term stands in its text."""
    example = brief(tuple(uses[0][0] for uses in values.values()))
    numbers = [key for key, uses in values.items() if _are_numbers(uses)]
    words = [key for key in values if key not in numbers]
    offsets = numbers[:2] if len(numbers) > 1 else []
    codes = [key for key in numbers if key not in offsets]
    polarity = [
        *sorted((key for key in words if _are_ratings(values[key])), key=lambda key: Quotes(values[key]).share),
        *codes,
    ][:1]
    quotes = {key: Quotes(values[key]) for key in words if key not in polarity}
    terms = _terms_among(column, quotes)
    categories = [key for key in quotes if key not in terms]
    if len(categories) > 1 and not polarity and not offsets:
        raise ValueError(f"tuples such as {example}, in which no polarity is known")
    if len(categories) > 1:
        column.warn(f"tuples such as {example} give several categories, as none of their names stands in the texts.")
    for key in [*terms[1:], *(code for code in codes if code not in polarity)]:
        column.warn(
            f"item {int(key) + 1} of tuples such as {example} is not used. No task learns opinion words or scores."
        )
    return {"category": categories, "polarity": polarity, "target": terms[:1], "start": offsets[:1], "end": offsets[1:]}


def _are_numbers(values: list[tuple[Any, str]]) -> bool:
    said = [text for value, _ in values if (text := cell_text(value))]
    return bool(said) and all(map(is_number, said))


def _terms_among(column: ItemColumn, quotes: dict[Key, Quotes]) -> list[Key]:
    """The indices of words from the text: the target first, and then any opinion words."""
    if len(quotes) == 1:
        return [key for key, quoted in quotes.items() if are_terms(column, quoted)]
    terms = [key for key, quoted in quotes.items() if quoted.share > _OFTEN or not quoted.count]
    least_quoted = min(terms, key=lambda key: quotes[key].share if quotes[key].count else 1, default=None)
    if least_quoted is not None and len(terms) == len(quotes) and (len(terms) > 2 or not quotes[least_quoted].mostly):
        terms.remove(least_quoted)  # a category, whose name happens to stand in many texts
    return terms


def are_terms(column: ItemColumn, quotes: Quotes) -> bool:
    """Whether lone names are terms from the texts, rather than categories."""
    return column.holds == "terms" if column.holds else quotes.are_surely_terms
